"""Where talkers and nodes stand, and the impulse responses between them."""

import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import oaconvolve
from scipy.spatial.distance import pdist

import sopd
from sopd import from_extra

_LIVING_ROOM_DEPTH = 5
"""Metres. With two sources, the paper's apartment is its living room alone."""


@dataclass(frozen=True, eq=False)
class Scene:
    responses: sopd.Floats
    """Impulse responses, shaped (sources, nodes, samples)."""
    sources: sopd.Floats
    nodes: sopd.Floats
    """Positions (count, 3) in metres."""

    @cached_property
    def first_heard(self) -> sopd.Ints:
        """For each node, the source whose impulse response peaks first."""
        return np.asarray(np.abs(self.responses).argmax(axis=2).argmin(axis=0))

    def with_sources(self, count: int) -> Scene:
        if count > len(self.sources):
            raise sopd.SopdError(f"the scene has only {len(self.sources)} sources")
        kept = np.ones(len(self.nodes), bool)
        if count == 2 and self.responses.shape[:2] == (4, 41):
            kept = self.nodes[:, 1] < _LIVING_ROOM_DEPTH
        return Scene(self.responses[:count, kept], self.sources[:count], self.nodes[kept])

    def heard_at(self, node: int, talk: sopd.Floats) -> sopd.Floats:
        """Return the signal at a node, given each source's speech (sources, samples)."""
        if not len(talk):
            return np.zeros(talk.shape[1], np.float32)
        return np.asarray(oaconvolve(talk, self.responses[:, node], axes=1).sum(axis=0))


def load_scene(path: Path) -> Scene:
    try:
        with np.load(path, allow_pickle=False) as file:
            responses, sources, nodes = (
                np.asarray(file[k], "f4") for k in ("rirs", "sources", "nodes")
            )
            rate = float(file["rate"])
        if (*responses.shape[:2], responses.ndim, sources.shape[1]) != (
            len(sources),
            len(nodes),
            3,
            nodes.shape[1],
        ):
            raise ValueError
        if not all(
            np.isfinite(array).all() and array.size for array in (responses, sources, nodes)
        ):
            raise ValueError
        if rate != sopd.SAMPLE_RATE:
            responses = np.stack(
                [soxr.resample(each.T, rate, sopd.SAMPLE_RATE).T for each in responses]
            )
    except ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile:
        raise sopd.SopdError(
            f"{path} must be an .npz of `rirs` (sources, nodes, samples), "
            "the positions `sources` and `nodes` in metres, and `rate`"
        ) from None
    return Scene(responses[..., : 2 * sopd.SAMPLE_RATE], sources, nodes)


def generate_scene(count: int, random: np.random.Generator) -> Scene:
    """Return a random shoebox room with `count` sources.

    As in the paper, three nodes lie within each source's critical distance.
    """
    with from_extra("rooms"):
        import pyroomacoustics
    side = np.sqrt(15 * max(count, 2))
    size = np.array([side * random.uniform(0.9, 1.3), side * random.uniform(0.8, 1.1), 2.7])
    decay = random.uniform(0.25, 0.5)
    critical = 0.057 * np.sqrt(size.prod() / decay)

    def anywhere(points: int, margin: float) -> sopd.Floats:
        return random.uniform([margin, margin, 0.9], [*(size[:2] - margin), 1.7], (points, 3))

    layouts = (anywhere(count, margin=0.9) for _ in range(200))
    sources = max(layouts, key=lambda layout: min(pdist(layout).min(initial=2.5), 2.5))
    directions = random.normal(0, [1, 1, 0.3], (3 * count, 3))
    directions *= (
        random.uniform(0.3, critical, (3 * count, 1)) / np.linalg.norm(directions, axis=1)[:, None]
    )
    near = (sources.repeat(3, axis=0) + directions).clip(0.1, size - 0.1)
    nodes = np.vstack([near, anywhere(8 + 5 * count, margin=0.2)])
    absorption, order = pyroomacoustics.inverse_sabine(decay, size)
    walls = pyroomacoustics.Material(absorption)
    room = pyroomacoustics.ShoeBox(
        size, sopd.SAMPLE_RATE, materials=walls, max_order=min(order, 24)
    )
    responses = np.zeros((count, len(nodes), sopd.SAMPLE_RATE // 2), np.float32)
    if count:
        room.add_microphone_array(nodes.T)
        for position in sources:
            room.add_source(position)
        room.compute_rir()
    for source, node in np.ndindex(responses.shape[:2]):
        response = room.rir[node][source][: responses.shape[2]]
        responses[source, node, : len(response)] = response
    return Scene(responses, sources, nodes)


def mean_spacing(scene: Scene) -> float:
    return float(pdist(scene.sources).mean())
