"""Reads audio files a block at a time, so that their length does not matter."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

from sopd.audio.resampling import Resampler
from sopd.errors import SopdError
from sopd.records import Chunk, Floats

SUFFIXES = {".aif", ".aiff", ".au", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"}
"""What counts as audio when a folder is searched. A file given by name may have any suffix."""


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Or soundfile seeks after every read, which corrupts the next samples of an MP3."""
        return False


def read_chunks(path: Path, stream: str, seconds: float = 4.0) -> Iterator[Chunk]:
    """A file as one whole stream."""
    with _opened(path) as file:
        frames, offset, end = max(1, round(seconds * file.samplerate)), 0, False
        # NumPy scales 16-bit samples five times as fast as libsndfile.
        kind, scale = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
        while not end:
            samples = file.read(frames, dtype=kind, always_2d=True) * np.float32(scale)
            end = len(samples) < frames
            yield Chunk(stream, samples, file.samplerate, offset, end)
            offset += len(samples)


def check_readable(path: Path) -> None:
    with _opened(path):
        pass


@contextmanager
def _opened(path: Path) -> Iterator[_Sequential]:
    try:
        # By descriptor, so that the format is told from the content and never from the name.
        with path.open("rb", buffering=0) as raw, _Sequential(raw.fileno(), closefd=False) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise SopdError(
            f"cannot read {path} as audio: {error.error_string} "
            "sopd reads WAV, FLAC, MP3, Ogg, Opus and AIFF"
        ) from None


def read_audio(path: str | Path) -> Floats:
    """A whole file as mono samples at 16 kHz."""
    return joined(read_chunks(Path(path), str(path), seconds=60))


def joined(chunks: Iterator[Chunk]) -> Floats:
    first = next(chunks)
    resampler = Resampler(first.rate)
    pieces = [resampler.feed(chunk.samples) for chunk in chain([first], chunks)]
    return np.concatenate([*pieces, resampler.flush()])
