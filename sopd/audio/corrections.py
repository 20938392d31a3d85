"""Undoes two faults of recording equipment: a channel of opposite polarity, and a DC offset.

Each is corrected only once it is clearly there, so other audio passes through unchanged. The
evidence comes from blocks at fixed positions, so the output does not depend on how the input is
cut. A finding applies to the audio after it, so only a stream's first blocks are held back.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sopd.base.records import Floats

_EVIDENCE_SECONDS = 0.256
"""Held back at a stream's start. The speech detector waits for as much anyway."""
_LEAST_OFFSET = 0.001
"""An offset under this, which is -60 dBFS, is left alone."""
_OPPOSITE = -0.8
"""A channel is inverted when its correlation with the loudest channel falls under this."""
_CORRELATION_SECONDS = 5
"""The time constant of that correlation, which is long so that no single vowel decides it."""


class _Correction[S](ABC):
    """Applies a setting to audio, and revises the setting after each whole block."""

    def __init__(self, rate: int, first_blocks: int, setting: S) -> None:
        self._block = round(rate * _EVIDENCE_SECONDS / first_blocks)
        self._held_blocks = first_blocks
        self._setting = setting
        self._unjudged: Floats | None = None

    @abstractmethod
    def _revisions(self, blocks: Floats) -> Iterator[tuple[int, S]]:
        """Yield the index of each block after which the setting changes, and the new setting."""

    @abstractmethod
    def _apply(self, samples: Floats, setting: S) -> Floats:
        """Return corrected mono samples."""

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        """Return the corrected audio. With `last`, nothing is held back."""
        audio = samples if self._unjudged is None else np.concatenate([self._unjudged, samples])
        count, held = len(audio) // self._block, self._held_blocks
        if count < held and not last:
            self._unjudged = audio.copy()
            return np.empty(0, np.float32)
        whole = count * self._block
        blocks = audio[:whole].reshape(count, self._block, *audio.shape[1:])
        settings = {0 if held else len(audio) - len(samples): self._setting}
        for index, setting in self._revisions(blocks) if count else ():
            settings[0 if index < held else (index + 1) * self._block] = self._setting = setting
        self._unjudged = audio[whole:].copy() if whole < len(audio) else None
        self._held_blocks = 0
        spans = pairwise([*settings, len(audio)])
        pieces = [self._apply(audio[start:end], settings[start]) for start, end in spans]
        return np.concatenate(pieces) if pieces[1:] else pieces[0]


class OffsetRemover(_Correction[float]):
    """Subtracts a constant from mono audio.

    The means of short blocks of sound swing to both sides of zero. When eight in a row are all on
    one side of the constant, and by a margin, their median becomes the new constant.
    """

    _RUN = 8

    def __init__(self, rate: int) -> None:
        super().__init__(rate, self._RUN, 0.0)
        self._run: list[float] = []

    def _revisions(self, blocks: Floats) -> Iterator[tuple[int, float]]:
        offset, run = self._setting, self._run
        for index, total in enumerate(blocks.sum(axis=1).tolist()):
            excess = total / self._block - offset
            is_clear = abs(excess) > _LEAST_OFFSET
            if run and (not is_clear or excess * run[0] < 0):
                run.clear()
            if is_clear:
                run.append(excess)
            if len(run) == self._RUN:
                offset += float(np.median(run))
                run.clear()
                yield index, offset

    def _apply(self, samples: Floats, setting: float) -> Floats:
        return samples - np.float32(setting) if setting else samples


class Mixer(_Correction[Floats]):
    """Averages the channels, and inverts any that would cancel the loudest."""

    def __init__(self, rate: int, channels: int) -> None:
        super().__init__(rate, 2, np.ones(channels))
        self._step = rate // 4000  # A correlation needs few of the samples.
        self._decay = 1 - self._block / rate / _CORRELATION_SECONDS
        self._covariance = np.zeros((channels, channels))

    def _revisions(self, blocks: Floats) -> Iterator[tuple[int, Floats]]:
        centred = blocks[:, :: self._step].transpose(0, 2, 1).astype(np.float64, order="C")
        centred -= centred.mean(axis=2, keepdims=True)
        signs = self._setting
        for index, block in enumerate(centred):
            self._covariance = self._decay * self._covariance + block @ block.T
            power = self._covariance.diagonal()
            loudest = power.argmax()
            agreement = self._covariance[loudest] * signs * signs[loudest]
            if agreement.min() < 0:
                opposed = agreement < _OPPOSITE * np.sqrt(power * power[loudest])
                if opposed.any():
                    signs = np.where(opposed, -signs, signs)
                    signs = signs * signs[0]
                    yield index, signs

    def _apply(self, samples: Floats, setting: Floats) -> Floats:
        mono: Floats = samples[:, 0].copy()
        # Ten times as fast as `mean`, which loops over the frames.
        for channel, sign in zip(samples.T[1:], setting[1:], strict=True):
            (np.add if sign > 0 else np.subtract)(mono, channel, out=mono)
        mono /= len(setting)
        return mono
