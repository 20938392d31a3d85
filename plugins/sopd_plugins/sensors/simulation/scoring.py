"""The paper's measures of a grouping."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

import sopd
from sopd_plugins.sensors.simulation.scenes import Scene, mean_spacing

Verdict = tuple[bool, bool]
"""A cluster's true and predicted gender, each True for female."""


def source_distances(scene: Scene, groups: Sequence[sopd.Group]) -> sopd.Floats:
    """Return the distance from each source to each cluster's membership-weighted centroid.

    Distances are divided by the mean distance between sources.
    """
    centroids = [
        np.average(scene.nodes[_rows(group)], 0, list(group.membership.values()))
        for group in groups
    ]
    metres = np.linalg.norm(scene.sources[:, None] - np.array(centroids), axis=2)
    return np.asarray(metres / mean_spacing(scene))


def nearest_clusters(distances: sopd.Floats) -> list[int]:
    """Assign each source in turn its nearest unassigned cluster, or reuse one if none is left."""
    chosen: list[int] = []
    for row in distances:
        free = [index for index in range(len(row)) if index not in chosen] or range(len(row))
        chosen.append(min(free, key=row.__getitem__))
    return chosen


def most_confident(groups: Sequence[sopd.Group], guesses: sopd.Floats, count: int) -> list[int]:
    """Return the indices of the `count` groups whose gender prediction is most confident.

    `guesses` is the probability of female for each node and utterance.
    """
    confidence = [abs(_weighted(group, guesses.mean(axis=1)) - 0.5) for group in groups]
    return sorted(range(len(groups)), key=confidence.__getitem__, reverse=True)[:count]


def verdict(group: sopd.Group, is_female: np.ndarray, guesses: sopd.Floats) -> Verdict:
    """Return a group's true and predicted gender, each by a majority of its nodes.

    Predictions are weighted by membership value, and confidence breaks their ties.
    """
    tie_breaker = (guesses.mean(axis=1) - 0.5) / 1000
    votes = tie_breaker + ((guesses > 0.5).mean(axis=1) + tie_breaker > 0.5)
    return is_truly_female(group, is_female), _weighted(group, votes) > 0.5


def is_truly_female(group: sopd.Group, is_female: np.ndarray) -> bool:
    """Return the majority of a group's nodes. The reference node breaks a tie."""
    return bool(
        is_female[_rows(group)].mean() + (is_female[int(group.reference)] - 0.5) / 1000 > 0.5
    )


def accuracy_and_f1(verdicts: Sequence[Verdict]) -> Mapping[str, float]:
    """Return the accuracy, and F1 averaged over the genders that occur or are predicted."""
    scores = []
    for gender in (True, False):
        hits = sum(truth == guess == gender for truth, guess in verdicts)
        if mentions := sum(each.count(gender) for each in verdicts):
            scores.append(2 * hits / mentions)
    return {"accuracy": fmean(truth == guess for truth, guess in verdicts), "f1": fmean(scores)}


def _rows(group: sopd.Group) -> list[int]:
    return list(map(int, group.membership))


def _weighted(group: sopd.Group, values: sopd.Floats) -> float:
    return float(np.average(values[_rows(group)], weights=list(group.membership.values())))
