"""A whole training run: from random or given weights to the file."""

from pathlib import Path
from typing import Any

import torch

import sopd
from sopd.corpus import open_corpus
from sopd_plugins.embedders.resnetse34l import checkpoints
from sopd_plugins.embedders.resnetse34l.metadata import Metadata
from sopd_plugins.embedders.resnetse34l.network import ResNetSE34L
from sopd_plugins.embedders.resnetse34l.training import backend
from sopd_plugins.embedders.resnetse34l.training.settings import Recipe
from sopd_plugins.embedders.resnetse34l.training.trainer import Trainer

_BATCHES = 60
_NOISE_LEVEL = 0.05


def train(
    job: sopd.TrainingJob, start: Path | None, device: torch.device, may_round: bool
) -> dict[str, Any]:
    torch.manual_seed(job.settings.seed)
    network = checkpoints.load(start) if start else ResNetSE34L()
    trainer = Trainer(job, network, device, bfloat16=may_round and _has_bfloat16(device))
    if start and not trainer.steps:
        trainer.initialise_losses()
    trainer.run()
    finish(trainer, network, job)
    return {"steps": trainer.steps, "minutes": trainer.seconds / 60, "losses": trainer.recent}


def finish(trainer: Trainer, network: ResNetSE34L, job: sopd.TrainingJob) -> None:
    """Fit the linear steps that follow the training itself, and save the weights."""
    recipe, separation = job.settings.recipe(Recipe), trainer.separation
    torch.manual_seed(job.settings.seed)
    axis = cosines = cohort = speech = None
    if separation and recipe.stretch:
        separation.fold_into(network.trunk.fc)
    elif separation:
        axis = separation.direction.tolist()
    if recipe.whiten:
        embeddings, rows = trainer.sample(_BATCHES, recipe.final_crop)
        embeddings = backend.whiten(network.trunk.fc, embeddings)
        if separation and axis:
            axis = backend.separating_axis(embeddings, separation.signs.cpu()[rows])
    if len(trainer.noise) >= sopd.SAMPLE_RATE:
        seconds = torch.from_numpy(trainer.noise).unfold(0, sopd.SAMPLE_RATE, sopd.SAMPLE_RATE)
        drawn = seconds[torch.randperm(len(seconds))[: 64 * _BATCHES]].split(64)
        noise = torch.cat([trainer.embed(_NOISE_LEVEL * each) for each in drawn])
        speech = backend.speech_classifier(trainer.sample(_BATCHES, seconds=1)[0], noise)
    if recipe.held_out:
        corpus = open_corpus(recipe.held_out)
        cosines, cohort = backend.impostors(corpus, trainer.embed)
    block = round(recipe.block * sopd.SAMPLE_RATE) if recipe.block else None
    checkpoints.save(network, job.output, Metadata(block, axis, cosines, speech), cohort)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    from sopd_plugins.common.runtime import cpu_can

    return cpu_can("BF16")
