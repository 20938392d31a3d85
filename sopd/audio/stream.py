"""One stream's clock and state, from raw samples to windows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from sopd.audio.resampling import Resampler
from sopd.audio.windows import Detect, Segmenter, Window, to_samples
from sopd.config.keys import Config
from sopd.records import SAMPLE_RATE, Chunk, Floats


class Stream:
    def __init__(self, rate: int, config: Config, detect: Detect) -> None:
        self.rate = rate
        self._config = config
        self._detect = detect
        self._latest: Floats = np.empty(0, np.float32)
        self.restart_at(0)

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    @property
    def undecided_since(self) -> float:
        return self._segmenter.undecided_since / SAMPLE_RATE

    @property
    def is_speech(self) -> bool:
        return self._segmenter.is_speech

    @property
    def level(self) -> float:
        """Of the latest samples, in dB under full scale, and no lower than -100."""
        latest = self._latest[-SAMPLE_RATE // 10 :].astype(float)
        return 10 * math.log10(max(float(latest @ latest) / max(1, len(latest)), 1e-10))

    def feed(self, samples: Floats) -> Iterator[Window]:
        self.frames += len(samples)
        piece = 10 * self.rate  # Bounds the copies made of a long array.
        for start in range(0, len(samples), piece):
            mono = self._resampler.feed(samples[start : start + piece])
            self._latest = mono if len(mono) else self._latest
            yield from self._segmenter.feed(mono)

    def flush(self) -> Iterator[Window]:
        for window in chain(self._segmenter.feed(self._resampler.flush()), self._segmenter.flush()):
            # Resampling may round the end up, past the last frame.
            yield replace(window, end=min(window.end, self.seconds))

    def restart_at(self, frame: int) -> None:
        """Forget what was heard and set the clock, so that no window spans a gap."""
        self.frames = frame
        self._resampler = Resampler(self.rate)
        self._segmenter = Segmenter(self._config, self._detect, to_samples(self.seconds))


def windows_of(chunks: Iterable[Chunk], config: Config, detect: Detect) -> Iterator[Window]:
    """The windows of one whole, unbroken stream."""
    stream = None
    for chunk in chunks:
        stream = stream or Stream(chunk.rate, config, detect)
        yield from stream.feed(chunk.samples)
    if stream:
        yield from stream.flush()
