"""Short-time spectra and mel bands in NumPy. Its FFT is four times as fast as OpenVINO's."""

from functools import cache

import numpy as np

import sopd

_NUMBERS_AT_ONCE = 75_000
"""So that they stay in a core's cache."""


def framed(samples: sopd.Floats, size: int, hop: int) -> sopd.Floats:
    """Return a view (..., frames, size) of the last axis. `sliding_window_view` is slower."""
    samples = np.ascontiguousarray(samples)
    shape = *samples.shape[:-1], (samples.shape[-1] - size) // hop + 1, size
    strides = *samples.strides[:-1], hop * samples.itemsize, samples.itemsize
    return np.ndarray(shape, samples.dtype, samples, 0, strides)


def magnitudes_of(frames: sopd.Floats, window: sopd.Floats) -> sopd.Floats:
    # NumPy's FFT is only fast on float32 if it normalises, so the window makes up for that.
    return np.asarray(np.abs(np.fft.rfft(frames * (window * len(window)), norm="forward")))


def magnitudes(samples: sopd.Floats, window: sopd.Floats, hop: int) -> sopd.Floats:
    """Frames as long as the window, centred with reflection, shaped (frames, frequencies)."""
    half, step = len(window) // 2, _NUMBERS_AT_ONCE // len(window)
    padded = np.concatenate([samples[half:0:-1], samples, samples[-2 : -half - 2 : -1]])
    frames = framed(padded, len(window), hop)
    spectra = np.empty((len(frames), half + 1), np.float32)
    for first in range(0, len(frames), step):
        spectra[first : first + step] = magnitudes_of(frames[first : first + step], window)
    return spectra


@cache
def mel_filterbank(size: int, bands: int) -> sopd.Floats:
    """Unnormalised triangles on the HTK mel scale for an FFT's size: (frequencies, bands)."""
    hertz = np.linspace(0, sopd.SAMPLE_RATE / 2, size // 2 + 1)[:, None]
    corners = 700 * ((1 + hertz[-1] / 700) ** np.linspace(0, 1, bands + 2) - 1)
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    return np.asarray(triangles.clip(min=0), np.float32)


def decibels(samples: sopd.Floats, size: int, hop: int, bands: int, span: float) -> sopd.Floats:
    """Log-mel energies (bands, frames), from 0 at their peak down to -span. Gain cancels."""
    spectra = magnitudes(samples, np.hanning(size + 1)[:-1].astype(np.float32), hop)
    power = (np.square(spectra) @ mel_filterbank(size, bands)).T
    levels: sopd.Floats = 10 * np.log10((power / (power.max() or 1)).clip(min=10 ** (-span / 10)))
    return levels
