"""Reads a plain 16-bit WAV, which needs no decoder.

FFmpeg gives the same samples, but opening a short clip with it adds a quarter to the cost of
embedding that clip.
"""

import os
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from sopd.base.records import Chunk

_MOST_SAMPLES = 2**22


@dataclass(frozen=True)
class PlainWav:
    _file: wave.Wave_read

    def chunks(self, stream: str, seconds: float) -> Iterator[Chunk]:
        """Yield chunks of at most so many seconds, and then an empty one that ends the stream."""
        rate, channels = self._file.getframerate(), self._file.getnchannels()
        length = max(1, min(round(seconds * rate), _MOST_SAMPLES // channels))
        offset, is_over = 0, False
        while not is_over:
            pcm = np.frombuffer(self._file.readframes(length), np.int16).reshape(-1, channels)
            is_over = not len(pcm)
            yield Chunk(stream, pcm * np.float32(2**-15), rate, offset, is_over)
            offset += len(pcm)


def open_plain_wav(file: BinaryIO) -> PlainWav | None:
    """Return None unless the file is a 16-bit WAV that ends exactly where its header says."""
    try:
        wav = wave.Wave_read(file)
    except wave.Error, EOFError, RuntimeError:
        return None
    start, length = file.tell(), 2 * wav.getnchannels() * wav.getnframes()
    file.seek(4)
    riff_end, size = 8 + int.from_bytes(file.read(4), "little"), file.seek(0, os.SEEK_END)
    file.seek(start)
    return PlainWav(wav) if wav.getsampwidth() == 2 and start + length == riff_end == size else None
