"""Resemblyzer's voice encoder as an embedder for sopd."""

import hashlib
import math
import warnings
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from librosa.filters import mel

import sopd

with warnings.catch_warnings(action="ignore"):  # It imports deprecated modules.
    from resemblyzer import VoiceEncoder

FFT_SIZE, HOP_SIZE, BANDS = 400, 160, 40
PARTIAL_FRAMES = 160
"""The encoder was trained on 1.6 s at a time."""
LEVEL = 10 ** (-30 / 20)
"""Its spectrogram is linear, so loudness matters: it expects -30 dBFS."""


class Resemblyzer:
    def __init__(self, device: str = "cpu") -> None:
        torch.set_num_threads(min(torch.get_num_threads(), sopd.available_cores()))
        self._encoder = _encoder(device)
        filterbank = mel(sr=sopd.SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=BANDS)
        self._filterbank = torch.tensor(filterbank, device=device)
        self._window = torch.hann_window(FFT_SIZE, device=device)

    @sopd.hookimpl
    def sopd_embed(self, windows: sopd.Floats) -> sopd.Floats:
        with torch.inference_mode():
            partials = _partials(self._bands(torch.tensor(windows, device=self._encoder.device)))
            embeddings = self._encoder(partials.flatten(0, 1))
        means = embeddings.unflatten(0, partials.shape[:2]).mean(dim=1)
        return torch.nn.functional.normalize(means).cpu().numpy()

    @sopd.hookimpl
    def sopd_identify(self) -> sopd.Identity:
        weights = b"".join(p.detach().cpu().numpy().tobytes() for p in self._encoder.parameters())
        return sopd.Identity(hashlib.sha256(weights).hexdigest())

    def _bands(self, windows: torch.Tensor) -> torch.Tensor:
        """Resemblyzer's mel spectrogram, for a whole batch at once: (windows, frames, bands)."""
        levels = windows.square().mean(dim=1, keepdim=True).sqrt().clamp(min=1e-6)
        spectra = torch.stft(
            windows * (LEVEL / levels),
            FFT_SIZE,
            HOP_SIZE,
            window=self._window,
            pad_mode="constant",
            return_complex=True,
        )
        return (self._filterbank @ spectra.abs().square()).transpose(1, 2)


def _encoder(device: str) -> VoiceEncoder:
    """Its own file is in a format that torch no longer opens safely, so it gets a new one."""
    old = sopd.read_old_checkpoint((files("resemblyzer") / "pretrained.pt").read_bytes())
    state = {key: torch.tensor(array) for key, array in old["model_state"].items()}
    with TemporaryDirectory() as folder:
        torch.save({"model_state": state}, path := Path(folder, "weights.pt"))
        return VoiceEncoder(device, verbose=False, weights_fpath=path).eval()


def _partials(bands: torch.Tensor) -> torch.Tensor:
    """Evenly spaced stretches that cover each window: (windows, partials, frames, bands)."""
    frames = bands.shape[1]
    length = min(PARTIAL_FRAMES, frames)
    starts = np.linspace(0, frames - length, math.ceil(frames / length), dtype=int)
    return torch.stack([bands[:, start : start + length] for start in starts], dim=1)
