"""Reads audio files a chunk at a time, so that their length does not matter."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sopd.audio.plain_wav import PlainWav, open_plain_wav
from sopd.audio.resampling import Resampler
from sopd.base.errors import SopdError
from sopd.base.records import SAMPLE_RATE, Chunk, Floats

if TYPE_CHECKING:
    from sopd.audio.containers import Track

log = logging.getLogger(__name__)

AUDIO_SUFFIXES = {
    *(".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".awb", ".caf", ".flac"),
    *(".m4a", ".m4b", ".mka", ".mp2", ".mp3", ".oga", ".ogg", ".opus", ".sph", ".spx", ".w64"),
    *(".wav", ".weba", ".wma", ".wv"),
}
VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"),
    *(".mpg", ".mts", ".mxf", ".ogv", ".vob", ".webm", ".wmv"),
}
SUFFIXES = AUDIO_SUFFIXES | VIDEO_SUFFIXES
"""Names that are taken for recordings. A recording under any other name is read as well."""


def read_chunks(path: Path, stream: str, seconds: float = 4.0) -> Iterator[Chunk]:
    """Yield a file as one whole stream. The offset jumps over audio that is damaged or absent."""
    with _opened(path) as track:
        yield from track.chunks(stream, seconds)


def check_readable(path: Path) -> None:
    """Raise `SopdError` unless a file opens and has an audio track."""
    with _opened(path):
        pass


def read_audio(path: str | Path) -> Floats:
    """Return a whole file as mono samples at 16 kHz, with silence in place of any gap."""
    pieces = list(resampled(warn_of_damage(read_chunks(Path(path), str(path), seconds=60))))
    samples = np.zeros(pieces[-1][0] + len(pieces[-1][1]), np.float32)
    for start, piece in pieces:
        samples[start : start + len(piece)] = piece[: len(samples) - start]
    return samples


def resampled(chunks: Iterable[Chunk]) -> Iterator[tuple[int, Floats]]:
    """Yield a file's chunks as pieces of mono at 16 kHz, each with its first sample's position."""
    resampler, position, expected = None, 0, None
    for chunk in chunks:
        offset = chunk.offset or 0
        if not resampler or offset != expected:
            if resampler:
                yield position, resampler.flush()
            resampler, position = Resampler(chunk.rate), round(offset * SAMPLE_RATE / chunk.rate)
        yield position, (piece := resampler.feed(chunk.samples))
        position, expected = position + len(piece), offset + len(chunk.samples)
    if resampler:
        yield position, resampler.flush()


def warn_of_damage(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Pass a file's chunks on, and log how much was damaged, where no `gap` event will say so."""
    lost = expected = 0
    for chunk in chunks:
        offset = chunk.offset or 0
        lost += offset - expected if chunk.damaged else 0
        expected = offset + len(chunk.samples)
        if chunk.end and lost:
            log.warning("%.2f s of %s are damaged, and left out", lost / chunk.rate, chunk.stream)
        yield chunk


@contextmanager
def _opened(path: Path) -> Iterator[PlainWav | Track]:
    # Python opens it, because FFmpeg would take a name such as `concat:a|b` for a protocol.
    with path.open("rb") as file:
        if not file.peek(1):
            raise SopdError(f"{path} is empty")
        try:
            if plain := open_plain_wav(file):
                yield plain
            else:
                from sopd.audio.containers import decoding

                with decoding(file) as track:
                    yield track
        except SopdError as error:
            raise type(error)(f"cannot read {path} as audio: {error}") from None
