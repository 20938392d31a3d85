"""One stream's clock and state, from raw samples to windows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from sopd.audio.resampling import Resampler
from sopd.audio.windows import Detect, Segmenter, Segments, to_samples
from sopd.base.records import SAMPLE_RATE, Floats, Window
from sopd.config.keys import Config


class AudioStream:
    def __init__(self, name: str, rate: int, config: Config, detect: Detect) -> None:
        self.name, self.rate = name, rate
        self._config = config
        self._detect = detect
        self._latest: Floats = np.zeros(1, np.float32)
        self._held: list[Floats] = []
        self._segmenter = Segmenter(name, config, detect)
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
    def speech_since(self) -> float | None:
        since = self._segmenter.speech_since
        return None if since is None else since / SAMPLE_RATE

    @property
    def speech_until(self) -> float:
        return self._segmenter.speech_until / SAMPLE_RATE

    @property
    def level(self) -> float:
        """The level of the latest samples in dBFS, and no lower than -100."""
        held, wanted = self._held[:], self.rate // 10
        latest = (np.concatenate(held) if sum(map(len, held)) >= wanted else self._latest)[-wanted:]
        power = np.nan_to_num(latest, posinf=0, neginf=0).var(axis=0, dtype=float).mean()
        return 10 * math.log10(max(power, 1e-10))

    def configure(self, config: Config, detect: Detect) -> None:
        """Use other settings and another detector from the next pause on."""
        if config is not self._config:
            self._config, self._detect = config, detect
            self._segmenter.configure(config, detect)

    def hold(self, samples: Floats) -> bool:
        """Put samples on the clock, and return whether it is time to call `decide`."""
        if not len(samples):
            return False
        if self._held and samples.shape[1:] != self._held[0].shape[1:]:
            self._hand_over()
        self.frames += len(samples)
        # Short chunks cost less together, and nothing can happen before the detector's next run.
        is_due = self.seconds * SAMPLE_RATE + 1 >= self._segmenter.next_decision()
        self._held.append(samples if is_due else samples.copy())
        return is_due

    def prefetch(self) -> None:
        """Let the detector start on what `decide` will ask of it."""
        self._hand_over()
        self._segmenter.prefetch()

    def decide(self) -> Segments:
        yield from self._segmenter.decide()
        for piece in self._resampled():
            yield from self._segmenter.feed(piece)

    def _hand_over(self) -> None:
        for piece in self._resampled():
            self._segmenter.append(piece)

    def _resampled(self) -> Iterator[Floats]:
        """Take the chunks that are held, and yield them as mono at 16 kHz."""
        chunks, self._held = self._held, []
        if not chunks:
            return
        samples = chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
        self._latest = samples[-self.rate // 10 :].copy()
        piece = 10 * self.rate  # Bounds the copies made of a long array.
        for start in range(0, len(samples), piece):
            yield self._resampler.feed(samples[start : start + piece])

    def flush(self) -> Segments:
        yield from self.decide()
        for found in chain(self._segmenter.feed(self._resampler.flush()), self._segmenter.flush()):
            # Resampling may round the end up, past the last frame.
            if isinstance(found, Window):
                yield replace(found, end=min(found.end, self.seconds))
            else:
                yield replace(found, at=min(found.at, self.seconds))

    def restart_at(self, frame: int) -> None:
        """Forget what was heard and set the clock, so that no window spans a gap."""
        self.frames = frame
        self._held = []
        self._resampler = Resampler(self.rate)
        start = to_samples(self.seconds)
        self._segmenter = self._segmenter.restarted(self._config, self._detect, start)
