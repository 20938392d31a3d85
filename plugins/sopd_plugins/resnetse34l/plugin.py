"""The `resnetse34l` embedder. Once its weights have been converted, it runs without torch."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

import sopd
from sopd_plugins.devices import DeviceName, torch_device

Starter = Literal["starter-1"]
"""Bundled weights. Atlases record the name, so a released name keeps its weights for good."""
STARTER: Starter = "starter-1"


class ResNet:
    """The ResNetSE34L speaker network."""

    concurrent = True

    def __init__(
        self,
        weights: Starter | Path = STARTER,
        device: DeviceName = "cpu",
        precision: Literal["auto", "float32"] = "auto",
        threads: Annotated[int | None, Field(ge=1)] = None,
    ) -> None:
        if isinstance(weights, Path):
            self._path = weights.resolve()
            self._name = str(self._path)
        else:
            self._path = Path(__file__).with_name(f"{weights}.safetensors")
            self._name = str(weights)
        self._device = device
        self._may_round = precision == "auto"
        self._cores = threads or sopd.available_cores()

    @sopd.hookimpl
    def sopd_embed(self, windows: sopd.Floats) -> sopd.Floats:
        return self._network(windows)

    @sopd.hookimpl
    def sopd_identify(self) -> sopd.Identity:
        return sopd.Identity(self._fingerprint, {"weights": self._name})

    @sopd.hookimpl
    def sopd_train(self, job: sopd.TrainingJob) -> dict[str, Any]:
        from sopd_plugins.resnetse34l.training.recipe import train

        start = None if self._name in get_args(Starter) else self._path
        return train(job, start, torch_device(self._device, self._cores), self._may_round)

    @cached_property
    def _fingerprint(self) -> str:
        if not self._path.is_file():
            raise sopd.SopdError(
                f"there are no weights at {self._path}; "
                "say where they are with --set embedder.weights=FILE"
            )
        return hashlib.sha256(self._path.read_bytes()).hexdigest()

    @cached_property
    def _network(self) -> Callable[[sopd.Floats], sopd.Floats]:
        if self._device != "cpu":
            from sopd_plugins.resnetse34l.eager import EagerNetwork

            return EagerNetwork(self._path, torch_device(self._device, self._cores))
        from sopd_plugins.resnetse34l.compiled import CompiledNetwork

        return CompiledNetwork(self._path, self._fingerprint, self._may_round, self._cores)
