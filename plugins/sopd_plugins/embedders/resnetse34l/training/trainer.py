"""The training loop, with its time budget and checkpoints."""

import io
import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import sopd
from sopd.corpus import open_corpus
from sopd_plugins.common.rooms import diffuse_responses, simulated_responses
from sopd_plugins.embedders.resnetse34l.network import ResNetSE34L
from sopd_plugins.embedders.resnetse34l.training.batches import Batch, Batches
from sopd_plugins.embedders.resnetse34l.training.losses import (
    AdditiveMargin,
    AngularPrototypical,
    Distillation,
    Loss,
    Separation,
)
from sopd_plugins.embedders.resnetse34l.training.optimiser import Optimiser
from sopd_plugins.embedders.resnetse34l.training.recordings import Recordings, cached, digest
from sopd_plugins.embedders.resnetse34l.training.settings import Recipe

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 60
_DIFFUSE_RESPONSES, _MOST_WORKERS = 1000, 12
FINAL_SHARE = 0.2
"""The end of a run uses longer crops, nearer to the windows that the network will meet."""
BLOCK_SHARE = 0.3
"""The weight of the losses on each block alone, which is all that a short utterance has."""


class Trainer:
    def __init__(
        self, job: sopd.TrainingJob, network: ResNetSE34L, device: torch.device, bfloat16: bool
    ) -> None:
        self._settings = job.settings
        self._recipe = recipe = job.settings.recipe(Recipe)
        self._block = recipe.block
        self.device = device
        self._bfloat16 = bfloat16
        self.noise = _noise(recipe)
        self.augment = _augmentation(recipe, self.noise, job.folder)
        self.losses: dict[str, Loss] = {"speaker": AngularPrototypical()}
        speeds = recipe.speeds
        self.separation = None
        if column := recipe.separate:
            (values,) = job.corpus.labels([column]).values()
            # Another speed makes a voice sound more or less like the other class.
            known = [value if speed == 1 else "" for speed in speeds for value in values]
            self.separation = Separation(known, recipe.stretch)
            self.losses["separation"] = self.separation
        self._recordings = Recordings(job.corpus, job.folder, speeds)
        if recipe.margin is not None:
            self.losses["margin"] = AdditiveMargin(self._recordings.speaker_of, recipe.margin)
        if job.teacher:
            teacher = np.concatenate([job.teacher(speed=speed) for speed in speeds])
            self.losses["distillation"] = Distillation(teacher, self._recordings.speaker_of)
        self._batches = Batches(self._recordings, self.augment, recipe.speakers, job.settings.seed)
        self._network = network
        self._learner = nn.ModuleList([network, nn.ModuleDict(self.losses)]).train()
        self._learner.to(device).to(memory_format=torch.channels_last)
        self._optimiser = Optimiser(self._learner.parameters(), recipe.learning_rate)
        self._checkpoint = job.folder / "checkpoint.pt"
        self._key = digest(
            self._recordings.key, job.teacher_fingerprint, column, speeds, recipe.margin
        )
        self.steps, self.seconds = 0, 0.0
        self.recent: dict[str, float] = {}
        if self._checkpoint.exists():
            self._resume()

    @property
    def progress(self) -> float:
        """From 0 to 1, by whichever budget runs out first."""
        return self._progress_at(self.steps)

    def _progress_at(self, step: int) -> float:
        by_steps = step / self._settings.steps if self._settings.steps else 0
        return max(by_steps, self.seconds / 60 / self._settings.minutes)

    @torch.no_grad()
    def initialise_losses(self) -> None:
        """Fit the losses' own parameters to a network that has been trained before."""
        random = np.random.default_rng(self._settings.seed)
        batches = self._recordings.everyone(self._recipe.speakers, random)
        crops = (
            self._recordings.crops(pairs.ravel(), self._recipe.crop, random)
            for pairs in sopd.track(batches, "Hearing every speaker")
        )
        recordings = torch.from_numpy(np.concatenate(batches)).to(self.device)
        embeddings = torch.cat([self.embed(each) for each in crops]).to(self.device)
        for loss in self.losses.values():
            loss.initialise(embeddings.unflatten(0, recordings.shape), recordings)

    def run(self) -> None:
        self._network.train()
        spare_cores = 0 if self.device.type == "cpu" else sopd.available_cores() - 1
        batches = self._batches.load(self._schedule(), min(spare_cores, _MOST_WORKERS))
        while self.progress < 1:
            until, history = self.seconds + CHECKPOINT_SECONDS, []
            while self.progress < 1 and self.seconds < until:
                began = time.monotonic()
                history.append(self._step(next(batches)))
                self.seconds += time.monotonic() - began
                self.steps += 1
            self.recent = dict(zip(self.losses, np.mean(history, axis=0).tolist(), strict=True))
            self._save()
            losses = ", ".join(f"{name} {value:.3f}" for name, value in self.recent.items())
            log.info("%.0f%%, step %d: %s", min(self.progress, 1) * 100, self.steps, losses)

    def _schedule(self) -> Iterator[tuple[int, float]]:
        """Yield each coming step, and the seconds in its crops."""
        recipe, block = self._recipe, self._block
        for step in count(self.steps):
            is_final = self._progress_at(step) >= 1 - FINAL_SHARE
            seconds = recipe.final_crop if is_final else recipe.crop
            yield step, max(1, round(seconds / block)) * block if block else seconds

    def _step(self, batch: Batch) -> list[float]:
        recordings = batch.recordings.to(self.device)
        whole, blocks = (x.unflatten(0, recordings.shape) for x in self._embed(batch.crops))
        alone = torch.stack([self._losses(block, recordings) for block in blocks.unbind(dim=2)])
        losses = torch.lerp(self._losses(whole, recordings), alone.mean(dim=0), BLOCK_SHARE)
        if not losses.isfinite().all():
            raise sopd.SopdError("training diverged; lower train.learning_rate and run it again")
        self._optimiser.step(losses.sum(), self.progress)
        return losses.tolist()

    @torch.no_grad()
    def embed(self, crops: Tensor) -> Tensor:
        """Embed crops (batch, samples) as the finished network would."""
        self._network.eval()
        return self._embed(crops)[0].cpu()

    def sample(self, batches: int, seconds: float) -> tuple[Tensor, Tensor]:
        """Return the embeddings of distorted crops of many speakers, and the crops' recordings."""
        random = np.random.default_rng(self._settings.seed)
        rows = [self._recordings.pairs(self._recipe.speakers, random)[:, 0] for _ in range(batches)]
        crops = (
            self._recordings.crops(each, seconds, random) for each in sopd.track(rows, "Sampling")
        )
        embeddings = torch.cat([self.embed(self.augment(each)) for each in crops])
        return embeddings, torch.from_numpy(np.concatenate(rows))

    def _embed(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Return each crop's embedding, and its blocks'. Without blocks, a crop is one block."""
        length = round(self._block * sopd.SAMPLE_RATE) if self._block else crops.shape[1]
        crops = crops if crops.shape[1] >= length else crops.repeat(1, length // crops.shape[1] + 1)
        blocks = crops.to(self.device).unfold(1, length, length)
        bands, trunk = self._network.front_end(blocks.flatten(0, 1)), self._network.trunk
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16):
            frames = trunk.frames(bands)
        alone = trunk.pool(frames := frames.float())[0].unflatten(0, blocks.shape[:2])
        return trunk.pool(frames.reshape(len(crops), -1, frames.shape[2]))[0], alone

    def _losses(self, embeddings: Tensor, recordings: Tensor) -> Tensor:
        # Speakers must be told apart as the saved network will place them: after the stretch.
        stretched = self.separation.stretched(embeddings) if self.separation else embeddings
        return torch.stack(
            [
                loss(stretched if name in ("speaker", "margin") else embeddings, recordings)
                for name, loss in self.losses.items()
            ]
        )

    def _save(self) -> None:
        state: dict[str, Any] = {
            "key": self._key,
            "learner": self._learner.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "progress": (self.steps, self.seconds, self.recent),
        }
        buffer = io.BytesIO()
        torch.save(state, buffer)
        sopd.write_atomically(self._checkpoint, buffer.getvalue())

    def _resume(self) -> None:
        state = torch.load(self._checkpoint, self.device, weights_only=True)
        if state["key"] != self._key:
            raise sopd.SopdError(
                f"{self._checkpoint} comes from another corpus, teacher, speeds or losses; "
                "delete it to start afresh, or choose another output"
            )
        self._learner.load_state_dict(state["learner"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.steps, self.seconds, self.recent = state["progress"]
        log.info("resuming at step %d, after %.1f minutes", self.steps, self.seconds / 60)


def _augmentation(recipe: Recipe, noise: sopd.Floats, folder: Path) -> Callable[[Tensor], Tensor]:
    if not recipe.augment:
        return nn.Identity()
    from sopd_plugins.embedders.resnetse34l.training.augmentation import Augmenter

    random = np.random.default_rng(0)
    responses = [diffuse_responses(_DIFFUSE_RESPONSES, random)]
    if recipe.rooms:
        simulate = partial(simulated_responses, recipe.rooms, random)
        responses.append(cached(folder / f"{recipe.rooms}-rooms.npy", simulate))
    return Augmenter(np.concatenate(responses), noise)


def _noise(recipe: Recipe) -> sopd.Floats:
    """Return the noise recordings, equally loud and joined end to end."""
    paths = open_corpus(recipe.noise).paths if recipe.noise else []
    noises = (sopd.read_audio(path) for path in sopd.track(paths, "Reading noise"))
    return np.concatenate([np.empty(0, np.float32), *(x / (x.std() + 1e-6) for x in noises)])
