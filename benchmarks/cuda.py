"""Embedding and clustering with `device=cuda`, beside eager PyTorch there and sopd on the CPU."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch

import sopd
from benchmarks import inputs
from benchmarks.measuring import Row, beside, best_of, command
from benchmarks.peers import Eager

FILES = 6000


def rows(folder: Path) -> Iterator[Row]:
    yield Row("GPU", torch.cuda.get_device_name())
    yield from _embedding(folder)
    for count in (47_150, 470_000):
        yield _clustering(inputs.embeddings(count, rank=128))


def _embedding(folder: Path) -> Iterator[Row]:
    paths = inputs.clips(folder / "clips", FILES)
    # The peer hears a window whole, as `starter-2` does.
    settings = "--set=cache=false", "--set=embedder.weights=starter-2", "--set=embedder.device=cuda"
    embed = partial(command, "embed", *settings, "-o", folder / "x.npy")
    start = best_of(2, partial(embed, paths[0]))
    ours = (best_of(1, partial(embed, folder / "clips")) - start) / (FILES - 1)
    eager = Eager().cuda()
    theirs = min(best_of(2, partial(_in_torch, eager, paths, batch)) for batch in (64, 256)) / FILES
    yield beside(f"`sopd embed`, each of {FILES:,} files of 4 s", ours, "eager PyTorch", theirs)
    exact = _in_torch(eager.cpu(), paths[:64], 64)
    cosines = torch.cosine_similarity(exact, torch.from_numpy(np.load(folder / "x.npy")[:64]))
    yield Row("least cosine of those with the CPU's, in float32", f"{cosines.min():.6f}")


def _in_torch(eager: Eager, paths: list[Path], batch: int) -> torch.Tensor:
    device, embeddings = next(eager.parameters()).device, []
    for first in range(0, len(paths), batch):
        windows = [soundfile.read(path, dtype="float32")[0] for path in paths[first:][:batch]]
        embeddings.append(eager(torch.from_numpy(np.stack(windows)).to(device)))
    return torch.cat(embeddings).cpu()


def _clustering(points: sopd.Floats) -> Row:
    heights, seconds = {}, {}

    def fit(device: str, rows: sopd.Floats) -> None:
        config = {"clusterer.device": device, "resamples": 0}
        heights[device] = sopd.fit(rows, config=config).hierarchy.heights

    for device in ("cuda", "cpu"):
        fit(device, points[:1000])  # So that neither is timed while it starts.
        seconds[device] = best_of(1, partial(fit, device, points))
    assert np.allclose(heights["cuda"], heights["cpu"], atol=1e-6)
    work = f"`sopd.fit`, {len(points):,} embeddings"
    return beside(work, seconds["cuda"], "the CPU", seconds["cpu"])
