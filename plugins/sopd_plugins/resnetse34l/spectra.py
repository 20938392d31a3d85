"""The Fourier transform ahead of the network. On a CPU, scipy's is four times OpenVINO's speed."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

import sopd

FFT_SIZE, WINDOW_SIZE, HOP_SIZE = 512, 400, 160
_FRAMES_AT_ONCE = 144
"""So that they stay in a core's cache."""


def magnitudes(samples: sopd.Floats, window: sopd.Floats) -> sopd.Floats:
    """Frames centred with reflection, shaped (frames, frequencies)."""
    half = FFT_SIZE // 2
    padded = np.concatenate([samples[half:0:-1], samples, samples[-2 : -half - 2 : -1]])
    frames = sliding_window_view(padded, FFT_SIZE)[::HOP_SIZE]
    spectra = np.empty((len(frames), half + 1), np.float32)
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        some = slice(first, first + _FRAMES_AT_ONCE)
        np.abs(scipy.fft.rfft(frames[some] * window), out=spectra[some])
    return spectra
