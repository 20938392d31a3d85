"""ResNetSE34L's own keys under `train`. docs/training.md explains them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from sopd.config import Section


class Recipe(Section):
    speakers: int = Field(default=64, ge=2)
    crop: float = Field(default=1.6, ge=0.5, le=10)
    final_crop: float = Field(default=3.2, ge=0.5, le=10)
    block: float | None = Field(default=None, ge=0.5, le=10)
    learning_rate: float = Field(default=0.003, gt=0)
    margin: float | None = Field(default=None, ge=0, le=1)
    augment: bool = True
    rooms: int = Field(default=0, ge=0)
    noise: Path | None = None
    speeds: list[Annotated[float, Field(ge=0.5, le=2)]] = Field(default=[1.0], min_length=1)
    separate: str | None = None
    whiten: bool = False
    held_out: Path | None = None
    stretch: float = Field(default=0.45, ge=0)
