"""A corpus decoded once to disk, from which random crops are drawn."""

import hashlib
import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soxr
import torch
from torch import Tensor

import sopd

FULL_SCALE = 32767


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def cached(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        buffer = io.BytesIO()
        np.save(buffer, compute())
        sopd.write_atomically(path, buffer.getvalue())
    array: np.ndarray = np.load(path)
    return array


class Recordings:
    """The corpus once at each speed. Another speed shifts pitch and formants: a new speaker."""

    def __init__(self, corpus: sopd.Corpus, folder: Path, speeds: Sequence[float]) -> None:
        files = [(path.name, path.stat().st_size) for path in corpus.paths]
        self.key = digest(files, list(corpus.columns["speaker"]))
        pcm = folder / f"{self.key}.pcm"
        lengths = cached(folder / f"{self.key}.npy", lambda: _decode(corpus, pcm))
        self._lengths = np.tile(lengths, len(speeds))
        self._starts = np.tile(np.cumsum(lengths) - lengths, len(speeds))
        self._speeds = np.repeat(speeds, len(lengths))
        self._pcm = pcm
        names, people = np.unique(corpus.columns["speaker"], return_inverse=True)
        self.speaker_of = np.concatenate([people + n * len(names) for n in range(len(speeds))])
        order = np.argsort(self.speaker_of, kind="stable")
        self._by_speaker = np.split(order, np.cumsum(np.bincount(self.speaker_of))[:-1])
        # A power under 1 keeps a few talkative speakers from filling every batch.
        weights = np.bincount(self.speaker_of, self._lengths) ** 0.8
        self._chances = weights / weights.sum()

    def pairs(self, speakers: int, random: np.random.Generator) -> sopd.Ints:
        """Two recordings of each of so many different speakers, shaped (speakers, 2)."""
        count = min(speakers, len(self._by_speaker))
        chosen = random.choice(len(self._by_speaker), count, replace=False, p=self._chances)
        return self._pairs_of(chosen, random)

    def everyone(self, speakers: int, random: np.random.Generator) -> list[sopd.Ints]:
        """Two recordings of every speaker, in batches like those of `pairs`."""
        pairs = self._pairs_of(np.arange(len(self._by_speaker)), random)
        return np.split(pairs, range(speakers, len(pairs), speakers))

    def _pairs_of(self, speakers: sopd.Ints, random: np.random.Generator) -> sopd.Ints:
        owned = (self._by_speaker[speaker] for speaker in speakers)
        return np.stack([random.choice(own, 2, replace=len(own) < 2) for own in owned])

    def crops(self, recordings: sopd.Ints, seconds: float, random: np.random.Generator) -> Tensor:
        """A random stretch of each recording, repeated if it is short: (recordings, samples)."""
        wanted = round(seconds * sopd.SAMPLE_RATE)
        speeds = self._speeds[recordings]
        lengths = np.minimum(self._lengths[recordings], np.ceil(wanted * speeds).astype(int))
        starts = self._starts[recordings] + random.integers(self._lengths[recordings] - lengths + 1)
        samples = np.memmap(self._pcm, np.int16, "r")  # Not kept, or each worker would get a copy.
        crops = [
            np.resize(_played(samples[start : start + length], speed), wanted)
            for start, length, speed in zip(starts, lengths, speeds, strict=True)
        ]
        return torch.from_numpy(np.stack(crops))


def _played(pcm: sopd.Ints, speed: float) -> sopd.Floats:
    samples: sopd.Floats = pcm / np.float32(FULL_SCALE)
    return samples if speed == 1 else soxr.resample(samples, speed, 1)


def _decode(corpus: sopd.Corpus, pcm: Path) -> sopd.Ints:
    """Write every recording to one file of 16-bit samples, and return their lengths."""
    lengths = []
    with pcm.open("wb") as file:
        for path in sopd.track(corpus.paths, "Decoding"):
            samples = sopd.read_audio(path)
            if not len(samples):
                raise sopd.SopdError(f"{path} holds no samples")
            file.write((samples.clip(-1, 1) * FULL_SCALE).round().astype(np.int16).tobytes())
            lengths.append(len(samples))
    return np.array(lengths)
