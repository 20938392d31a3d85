"""After training: fits the linear steps that make the embeddings' cosines more useful."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize, pad

import sopd
from sopd_plugins.common.cosines import measure
from sopd_plugins.common.degrading import across_a_room, on_a_telephone

SHRINKAGE = 0.04
"""Whitening grants every direction this share of the largest variance, so none is blown up."""
RIDGE = 1e-3

Embed = Callable[[Tensor], Tensor]


@torch.no_grad()
def whiten(last_layer: nn.Linear, embeddings: Tensor) -> Tensor:
    """Centre and whiten some embeddings by changing the last layer, and return them as changed.

    The prototypical loss crowds the speakers into a few directions, which then rule the cosine.
    """
    mean = embeddings.mean(dim=0)
    variances, axes = torch.linalg.eigh(embeddings.T.cov())
    transform: Tensor = axes * (variances / variances.max() + SHRINKAGE).rsqrt() @ axes.T
    last_layer.weight.copy_(transform.to(last_layer.weight) @ last_layer.weight)
    last_layer.bias.copy_(transform @ (last_layer.bias.cpu() - mean))
    return (embeddings - mean) @ transform


def speech_classifier(speech: Tensor, noise: Tensor) -> list[float]:
    """Fit a logistic regression on unit embeddings, and return its weights and then its bias."""
    rows = pad(normalize(torch.cat([speech, noise])), (0, 1), value=1)
    truth = (torch.arange(len(rows)) < len(speech)).float()
    weights = torch.zeros(rows.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = (
            binary_cross_entropy_with_logits(rows @ weights, truth) + 1e-5 * weights.square().sum()
        )
        value.backward()
        return value

    optimiser.step(loss)
    return weights.tolist()


def ridge(rows: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
    """Return the ridge regression from rows to their targets. Their `weights` add up to 1."""
    weighted = rows / len(rows) if weights is None else rows * weights[:, None]
    moments = weighted.T @ rows + RIDGE * torch.eye(rows.shape[1], device=rows.device)
    solution: Tensor = torch.linalg.solve(moments, weighted.T @ targets)
    return solution


def separating_axis(embeddings: Tensor, signs: Tensor) -> list[float]:
    """Regress unit embeddings on their classes' signs, with both classes weighted equally."""
    rows, signs = normalize(embeddings[signs != 0]), signs[signs != 0]
    weights = 0.5 / torch.where(signs > 0, (signs > 0).sum(), (signs < 0).sum())
    return ridge(rows, signs, weights).tolist()


def impostors(corpus: sopd.Corpus, embed: Embed) -> tuple[sopd.Cosines, Tensor]:
    """Return the typical cosines among held-out speakers, and each one's mean as a cohort.

    A mean includes degraded copies, as an enrolled person's does, so the two compare fairly.
    """
    people = np.unique(corpus.speakers(), return_inverse=True)[1]
    crops = np.stack(
        [_central(sopd.read_audio(path)) for path in sopd.track(corpus.paths, "Reading")]
    )
    random = np.random.default_rng(0)
    copies = (
        np.stack([degrade(crop, random) for crop in crops])
        for degrade in (across_a_room, on_a_telephone)
    )
    clean, room, telephone = (
        normalize(torch.cat([embed(batch) for batch in torch.from_numpy(audio).split(64)]))
        for audio in (crops, *copies)
    )
    sums = torch.zeros(int(people.max()) + 1, clean.shape[1])
    sums.index_add_(0, torch.from_numpy(people), 3 * clean + 2 * room + telephone)
    return measure(clean.numpy(), people), normalize(sums)


def _central(samples: sopd.Floats) -> sopd.Floats:
    length = 4 * sopd.SAMPLE_RATE
    return np.resize(samples[max(0, len(samples) - length) // 2 :], length)
