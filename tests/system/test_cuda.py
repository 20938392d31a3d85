import numpy as np
import pytest
import torch

import sopd
from helpers import RATE
from sopd_plugins.common.cosines import unit
from sopd_plugins.embedders.resnetse34l.catalogue import catalogue
from sopd_plugins.embedders.resnetse34l.eager import EagerNetwork
from sopd_plugins.embedders.resnetse34l.metadata import Metadata
from sopd_plugins.embedders.resnetse34l.plugin import ResNet
from sopd_plugins.embedders.resnetse34l.pooling import BlockPooling

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("name", ["starter-2", "starter-3"])
def test_a_gpu_gives_the_embeddings_of_a_cpu(name, speech):
    windows, path = speech[RATE : 17 * RATE].reshape(4, -1), catalogue()[name].path
    on_cpu, block = EagerNetwork(path, torch.device("cpu")), Metadata.of(path).block
    expected = (BlockPooling(on_cpu.start, block) if block else on_cpu)(windows)
    found = ResNet(name, device="cuda").sopd_embed(windows)
    np.testing.assert_allclose(unit(found), unit(expected), atol=1e-4)


@pytest.mark.parametrize("clusterer", ["slink", "hdbscan"])
def test_a_gpu_gives_the_tree_of_a_cpu(clusterer):
    points = np.random.default_rng(0).standard_normal((5000, 64), np.float32)
    found, expected = (
        sopd.fit(points, config={"clusterer": {"name": clusterer, "device": device}}).hierarchy
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(found.heights, expected.heights, atol=1e-6)
