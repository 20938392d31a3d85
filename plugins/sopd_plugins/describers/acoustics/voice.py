"""Measures of the speaker. Each is NaN where it cannot be measured."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

import sopd
from sopd_plugins.describers.acoustics.spectrogram import (
    CENTRES,
    FRAME_RATE,
    HOP,
    SIZE,
    TELEPHONE,
    Spectrogram,
    decibels,
    quantile,
)

_LOWEST, _HIGHEST = 60, 500
"""The range of pitches, in hertz."""
_MOST_FRAMES, _FEWEST_FRAMES = 64, 4
_WINDOW = np.hanning(768).astype(np.float32)
_LAG_RATE = sopd.SAMPLE_RATE // 2
_LAGS = np.arange(_LAG_RATE // _HIGHEST - 1, _LAG_RATE // _LOWEST + 2)
_WINDOW_CORRELATION = np.correlate(_WINDOW, _WINDOW, "full")[len(_WINDOW) - 1 :: 2]
_OCTAVE_COST, _VOICING = 0.03, 0.45

_FORMANT_CEILING, _ORDER = 5000, 10
"""The band that is modelled by linear prediction, in hertz, and the model's order."""
_SPEED_OF_SOUND = 35_000
"""Centimetres a second, in warm and moist air."""

_SYLLABLE_DIP, _LONGEST_SYLLABLE = 2, 0.6
"""The decibels between two syllables, and the seconds beyond which a pause lies between them."""


class Voiced(NamedTuple):
    frames: sopd.Ints
    """Indices into the spectrogram."""
    hertz: sopd.Floats


def voiced_frames(samples: sopd.Floats, spectrogram: Spectrogram) -> Voiced:
    """Find the pitch of an even sample of the loud frames, by autocorrelation (Boersma, 1993)."""
    is_loud = spectrogram.envelope > quantile(spectrogram.envelope, 0.95) - 15
    pieces = sliding_window_view(samples, len(_WINDOW))
    frames = np.flatnonzero(is_loud)
    frames = frames[:: len(frames) // _MOST_FRAMES + 1]
    starts = ((frames + 1) * HOP - len(_WINDOW) // 2).clip(0, len(pieces) - 1)
    spectra = np.abs(scipy.fft.rfft(pieces[starts] * (_WINDOW / spectrogram.peak), 1024)[:, :160])
    spectra[:, :3] = 0
    # A power under 2 flattens the formants, which would otherwise be taken for the pitch.
    correlation = scipy.fft.irfft(spectra * np.sqrt(spectra), 512)
    energy = correlation[:, :1] + 1e-20
    correlation = (
        correlation[:, _LAGS] / energy * (_WINDOW_CORRELATION[0] / _WINDOW_CORRELATION[_LAGS])
    )
    before, here, after = correlation[:, :-2], correlation[:, 1:-1], correlation[:, 2:]
    scores = np.where((here > before) & (here >= after), here, 0)
    best = (scores - _OCTAVE_COST * np.log2(_LAGS[1:-1])).argmax(axis=1)
    rows = np.flatnonzero(scores[np.arange(len(best)), best] > _VOICING)
    a, b, c = (each[rows, best[rows]] for each in (before, here, after))
    lags = _LAGS[1 + best[rows]] + (a - c) / (2 * (a - 2 * b + c))
    return Voiced(frames[rows], _LAG_RATE / lags)


def pitch(voiced: Voiced) -> float:
    """Return the median fundamental frequency in hertz."""
    return float(quantile(voiced.hertz, 0.5)) if len(voiced.hertz) >= _FEWEST_FRAMES else math.nan


def pitch_range(voiced: Voiced) -> float:
    """Return the semitones from the 10th to the 90th percentile, leaving out octave errors."""
    semitones = 12 * np.log2(voiced.hertz / pitch(voiced))
    semitones = semitones[np.abs(semitones) < 9]
    if len(semitones) < _FEWEST_FRAMES:
        return math.nan
    return float(quantile(semitones, 0.9) - quantile(semitones, 0.1))


def speaking_rate(spectrogram: Spectrogram) -> float:
    """Return syllables a second, without pauses. A syllable is a peak in loudness."""
    envelope = np.convolve(spectrogram.envelope, [0.1, 0.25, 0.3, 0.25, 0.1], "valid")
    quietest = float(quantile(envelope, 0.95)) - 20
    nuclei, extreme, at, is_rising = [], math.inf, 0, False
    for frame, level in enumerate(envelope.tolist()):
        change = level - extreme if is_rising else extreme - level
        if change > 0:
            extreme, at = level, frame
        elif change < -_SYLLABLE_DIP:
            nuclei += [at] if is_rising and extreme > quietest else []
            extreme, at, is_rising = level, frame, not is_rising
    intervals = np.diff(nuclei) / FRAME_RATE
    intervals = intervals[intervals < _LONGEST_SYLLABLE]
    return float(1 / intervals.mean()) if len(intervals) >= 2 else math.nan


def vocal_tract_length(voiced: Voiced, spectrogram: Spectrogram, bandwidth: float) -> float:
    """Return the centimetres of a uniform tube with the same first four formants.

    Such a tube resonates at odd multiples of c / 4L (Reby and McComb, 2003).
    """
    if bandwidth < _FORMANT_CEILING or len(voiced.frames) < _FEWEST_FRAMES:
        return math.nan
    formants = _first_formants(spectrogram.power[voiced.frames[::2]], count=4)
    if len(formants) < 2:
        return math.nan
    odd = np.array([1, 3, 5, 7])
    return _SPEED_OF_SOUND / 4 / float(quantile(formants @ odd / (odd @ odd), 0.5))


def spectral_tilt(spectrogram: Spectrogram) -> float:
    """Return the slope of the long-term spectrum within the telephone band, in dB an octave."""
    octaves = np.log2(CENTRES[TELEPHONE])
    octaves -= octaves.mean()
    return float(octaves @ decibels(spectrogram.average[TELEPHONE]) / (octaves @ octaves))


def _first_formants(power: sopd.Floats, count: int) -> sopd.Floats:
    """Return formants (frames, count) in hertz by linear prediction, where there are so many."""
    bins = _FORMANT_CEILING * SIZE // sopd.SAMPLE_RATE
    emphasised = power[:, : bins + 1] * np.sin(np.linspace(0.02, np.pi / 2, bins + 1)) ** 2
    correlation = scipy.fft.irfft(emphasised)[:, : _ORDER + 1]
    correlation[:, 0] = correlation[:, 0] * 1.00001 + 1e-30
    lags = np.arange(_ORDER)
    toeplitz = correlation[:, np.abs(lags - lags[:, None])]
    predictors = np.linalg.solve(toeplitz, correlation[:, 1:, None])[..., 0]
    inverse = scipy.fft.rfft(np.column_stack([np.ones(len(power)), -predictors]), 256)
    # The curvature separates formants that are too close to make two peaks.
    curvature = np.diff(np.log(np.abs(inverse)), 2)
    middle = curvature[:, 1:-1]
    is_peak = (middle > curvature[:, :-2]) & (middle >= curvature[:, 2:]) & (middle > 0.005)
    is_peak = is_peak[is_peak.sum(axis=1) >= count]
    peaks = np.nonzero(is_peak & (is_peak.cumsum(axis=1) <= count))[1] + 2
    return np.asarray(peaks.reshape(-1, count) * (_FORMANT_CEILING / 128))
