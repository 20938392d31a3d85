"""Measures of the room and the channel. Each is NaN where it cannot be measured."""

import math

import numpy as np

import sopd
from sopd_plugins.describers.acoustics.spectrogram import (
    CENTRES,
    FRAME_RATE,
    TELEPHONE,
    Spectrogram,
    decibels,
    quantile,
)

_BAND_EDGE_DECIBELS = 50
_FLOOR_BIAS = 2.1
"""For steady noise, the ratio of a band's mean power to its floor."""
_QUIETEST_DECIBELS = -60
_DECAY_FRAMES = 5


def level(spectrogram: Spectrogram) -> float:
    """Return the RMS level of the speech without its pauses, in dB of full scale."""
    return float(decibels(spectrogram.average.sum())) + 20 * math.log10(spectrogram.peak)


def clipping(samples: sopd.Floats) -> float:
    """Return the percentage of samples within 1% of the peak, whatever the peak's level."""
    sizes = np.abs(samples)
    return 100 * np.count_nonzero(sizes >= 0.99 * sizes.max()) / len(samples)


def bandwidth(spectrogram: Spectrogram) -> float:
    """Return the highest frequency that is within 50 dB of the long-term spectrum's peak."""
    levels = decibels(spectrogram.average)
    highest = np.flatnonzero(levels >= levels[TELEPHONE].max() - _BAND_EDGE_DECIBELS)[-1]
    return float(CENTRES[highest])


def noise(spectrogram: Spectrogram) -> float:
    """Return the power of the noise against that of the speech in dB, by minimum statistics."""
    floor = _FLOOR_BIAS * spectrogram.floor[1:].sum()
    speech = max(spectrogram.average[1:].sum() - floor, floor / 10)
    return max(float(decibels(np.asarray(floor / speech))), _QUIETEST_DECIBELS)


def reverberation(spectrogram: Spectrogram) -> float:
    """Return the seconds in which the quickest decays would fall by 60 dB.

    A sound cannot die away faster than its room does, so this approaches the reverberation time.
    """
    bands, floor = spectrogram.smooth[:, TELEPHONE], spectrogram.floor[TELEPHONE]
    levels = decibels(bands)
    falls = levels[:-_DECAY_FRAMES] - levels[_DECAY_FRAMES:]
    falls = falls[(bands[:-_DECAY_FRAMES] > 100 * floor) & (falls > 0)]
    if len(falls) < 20:
        return math.nan
    return 60 * _DECAY_FRAMES / FRAME_RATE / float(quantile(falls, 0.9))
