"""What a weights file holds beside the network's tensors. Reading it needs no torch."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
from pydantic import TypeAdapter

import sopd

COHORT = "sopd.cohort"
"""The key of the cohort's tensor."""


@dataclass(frozen=True)
class Metadata:
    block: int | None = None
    """The samples in a block, for weights that were trained on blocks and not on whole windows."""
    axis: list[float] | None = None
    cosines: sopd.Cosines | None = None
    speech: list[float] | None = None
    """These three are as in `sopd.Identity`."""

    @classmethod
    def of(cls, path: Path) -> Metadata:
        with _opened(path) as file:
            text = (file and file.metadata()) or {}
        return TypeAdapter(cls).validate_json(text.get("sopd", "{}"))

    def as_text(self) -> dict[str, str]:
        return {"sopd": TypeAdapter(Metadata).dump_json(self).decode()}


def cohort_of(path: Path) -> sopd.Floats | None:
    with _opened(path) as file:
        return file.get_tensor(COHORT).astype("f4") if file and COHORT in file.keys() else None  # noqa: SIM118


def _opened(path: Path) -> Any:
    try:
        return safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError:  # A torch file. Loading it will report any damage.
        return nullcontext()
