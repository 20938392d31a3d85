"""The `slink` clusterer."""

import sopd
from sopd_plugins.devices import DeviceName
from sopd_plugins.slink.condensing import condense
from sopd_plugins.slink.spanning_tree import spanning_tree


class Slink:
    """Exact single linkage on Euclidean distance."""

    def __init__(self, device: DeviceName = "cpu") -> None:
        self._device = sopd.Device()
        if device != "cpu":
            from sopd_plugins.slink.cuda import TorchDevice

            self._device = TorchDevice(device)

    @sopd.hookimpl
    def sopd_cluster(self, embeddings: sopd.Floats, min_size: int) -> sopd.Hierarchy:
        return condense(*spanning_tree(sopd.Sketch.of(embeddings, self._device)), min_size)
