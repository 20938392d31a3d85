"""What the network is asked to learn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

import sopd
from sopd_plugins.embedders.resnetse34l.sizes import DIMENSIONS
from sopd_plugins.embedders.resnetse34l.training.backend import ridge


class Loss(nn.Module):
    """Takes embeddings (speakers, utterances, dimensions) and their recordings' numbers."""

    def initialise(self, embeddings: Tensor, recordings: Tensor) -> None:
        """Fit the loss's own parameters to a trained network, which random ones would damage."""


class AngularPrototypical(Loss):
    """Each speaker's query must pick its own prototype out of the batch, and vice versa."""

    def __init__(self) -> None:
        super().__init__()
        # The paper's offset b is left out: it cancels in the softmax.
        self.w = nn.Parameter(torch.tensor(10.0))

    def forward(self, embeddings: Tensor, recordings: Tensor) -> Tensor:
        queries, prototypes = embeddings[:, 0], embeddings[:, 1:].mean(dim=1)
        scores = self.w.clamp(min=1e-6) * normalize(queries) @ normalize(prototypes).T
        speakers = torch.arange(len(scores), device=scores.device)
        return (cross_entropy(scores, speakers) + cross_entropy(scores.T, speakers)) / 2


class AdditiveMargin(Loss):
    """Each crop must be nearer to its speaker's centre than to any other, by a margin of cosine.

    A batch seldom holds two speakers who sound alike, and the whole corpus always does.
    """

    WEIGHT, SCALE = 0.25, 30
    speaker_of: Tensor

    def __init__(self, speaker_of: sopd.Ints, margin: float) -> None:
        super().__init__()
        self._margin = margin
        self.register_buffer("speaker_of", torch.from_numpy(speaker_of), persistent=False)
        self.centres = nn.Parameter(0.2 * torch.randn(speaker_of.max() + 1, DIMENSIONS))

    def initialise(self, embeddings: Tensor, recordings: Tensor) -> None:
        speakers = self.speaker_of[recordings[:, 0]]
        lengths = self.centres[speakers].norm(dim=1, keepdim=True)
        self.centres[speakers] = lengths * normalize(normalize(embeddings, dim=-1).sum(dim=1))

    def forward(self, embeddings: Tensor, recordings: Tensor) -> Tensor:
        speakers = self.speaker_of[recordings].flatten()
        cosines = normalize(embeddings.flatten(0, 1)) @ self.centres.T / self.centres.norm(dim=1)
        margins = torch.zeros_like(cosines).scatter_(1, speakers[:, None], self._margin)
        return self.WEIGHT * cross_entropy(self.SCALE * (cosines - margins), speakers)


class Distillation(Loss):
    """Each crop must point where the teacher puts its recording and its speaker."""

    WEIGHT = 4.0
    targets: Tensor

    def __init__(self, teacher: sopd.Floats, speaker_of: sopd.Ints) -> None:
        super().__init__()
        voices = normalize(torch.from_numpy(teacher).float())
        voices = normalize(voices - voices.mean(dim=0))
        speakers = torch.from_numpy(speaker_of)
        centres = normalize(torch.zeros_like(voices).index_add(0, speakers, voices))
        self.register_buffer("targets", normalize(voices + centres[speakers]), persistent=False)
        # A learnt map lets the teacher have any number of dimensions.
        self.projection = nn.Linear(DIMENSIONS, teacher.shape[1], bias=False)

    def initialise(self, embeddings: Tensor, recordings: Tensor) -> None:
        rows, targets = normalize(embeddings.flatten(0, 1)), self.targets[recordings.flatten()]
        self.projection.weight.copy_(ridge(rows, targets).T)

    def forward(self, embeddings: Tensor, recordings: Tensor) -> Tensor:
        projected = normalize(self.projection(embeddings), dim=-1)
        return self.WEIGHT * (1 - (projected * self.targets[recordings]).sum(dim=-1)).mean()


class Separation(Loss):
    """A two-valued label must be readable from one direction, as -1 or +1."""

    signs: Tensor

    def __init__(self, values: Sequence[str], stretch: float) -> None:
        super().__init__()
        self._stretch = stretch
        classes = sorted(set(values) - {""})
        if len(classes) != 2:
            raise sopd.SopdError(f"train.separate needs two values, and found {len(classes)}")
        signs = np.equal(values, classes[1]).astype(np.float32) - np.equal(values, classes[0])
        self.register_buffer("signs", torch.from_numpy(signs), persistent=False)
        self.direction = nn.Parameter(normalize(torch.randn(DIMENSIONS), dim=0) * 3)

    def initialise(self, embeddings: Tensor, recordings: Tensor) -> None:
        signs = self.signs[recordings]
        self.direction.copy_(ridge(normalize(embeddings[signs != 0]), signs[signs != 0]))

    def forward(self, embeddings: Tensor, recordings: Tensor) -> Tensor:
        signs = self.signs[recordings]
        errors = normalize(embeddings, dim=-1) @ self.direction - signs
        # Unknown rows have the sign 0. An absolute error lets wrong labels pull little.
        return (errors * signs).abs().mean()

    def stretched(self, embeddings: Tensor) -> Tensor:
        """Move the two classes apart, each by about `stretch` times an embedding's length."""
        readings = (embeddings @ self.direction)[..., None]
        return embeddings + self._stretch * readings * normalize(self.direction, dim=0)

    @torch.no_grad()
    def fold_into(self, last_layer: nn.Linear) -> None:
        last_layer.weight.copy_(self.stretched(last_layer.weight.T).T)
        last_layer.bias.copy_(self.stretched(last_layer.bias))
