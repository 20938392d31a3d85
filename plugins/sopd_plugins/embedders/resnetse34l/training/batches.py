"""Draws and distorts each step's crops. Beside a GPU, the other cores do this in advance."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from sopd_plugins.embedders.resnetse34l.training.recordings import Recordings


class Batch(NamedTuple):
    recordings: Tensor
    """(speakers, 2)"""
    crops: Tensor
    """A distorted crop of each recording: (speakers * 2, samples)."""


@dataclass
class Batches(Dataset[Batch]):
    """Indexed by a step and its crops' length in seconds."""

    recordings: Recordings
    augment: Callable[[Tensor], Tensor]
    speakers: int
    seed: int

    def __getitem__(self, index: tuple[int, float]) -> Batch:
        step, seconds = index
        # Seeded by the step, so that a resumed run draws what an unbroken one would.
        random = np.random.default_rng([self.seed, step])
        torch.manual_seed(random.integers(2**63))
        pairs = self.recordings.pairs(self.speakers, random)
        clean = self.recordings.crops(pairs.ravel(), seconds, random)
        return Batch(torch.from_numpy(pairs), self.augment(clean))

    def load(self, indices: Iterable[tuple[int, float]], workers: int) -> Iterator[Batch]:
        return iter(DataLoader(self, None, sampler=indices, num_workers=workers))
