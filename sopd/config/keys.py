"""Every key of the config, with its default."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    field_validator,
)

from sopd.config.sections import AnchoredPath, PluginChoice, Section


class Window(Section):
    seconds: float = Field(default=4.0, ge=0.5, le=60)
    hop: float = Field(default=1.0, ge=0.05, le=3600)


class Speech(Section):
    threshold: float = Field(default=0.5, gt=0, lt=1)
    pause: float = Field(default=0.7, ge=0.05, le=10)
    shortest: float = Field(default=0.5, ge=0, le=60)


class Curve(Section):
    secret: Path | None = None
    server: Path | None = None
    clients: list[AnchoredPath] = []

    @field_validator("clients", mode="before")
    @classmethod
    def _one_or_several(cls, written: Any) -> Any:
        return [written] if isinstance(written, str | Path) else written


class Log(Section):
    format: Literal["plain", "json"] = "plain"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Network(Section):
    period: float = Field(default=10, ge=0.5)
    patience: float = Field(default=5, gt=0)
    threshold: float = Field(default=0.8, ge=0, lt=1)
    streams: bool = False


class Training(Section):
    minutes: float = Field(default=60, gt=0)
    steps: int | None = Field(default=None, ge=1)
    speakers: int = Field(default=64, ge=2)
    crop: float = Field(default=1.6, ge=0.5, le=10)
    final_crop: float = Field(default=3.2, ge=0.5, le=10)
    learning_rate: float = Field(default=0.003, gt=0)
    augment: bool = True
    speeds: list[Annotated[float, Field(ge=0.5, le=2)]] = Field(default=[1.0], min_length=1)
    teacher: PluginChoice | None = None
    separate: str | None = None
    stretch: float = Field(default=0.45, ge=0)
    seed: int = Field(default=0, ge=0)


class Config(Section):
    """docs/configuration.md explains each key."""

    atlas: Path | None = None
    bus: str | None = None
    curve: Curve = Curve()
    log: Log = Log()
    idle_timeout: float = Field(default=5.0, gt=0)
    hook_timeout: float = Field(default=10.0, gt=0)
    settle: int = Field(default=3, ge=1, le=1000)
    window: Window = Window()
    speech: Speech = Speech()
    normalize: bool = True
    min_size: int | None = Field(default=None, ge=1)
    crops: int | None = Field(default=None, ge=1, le=1000)
    cache: bool = True
    scheduler: str | None = None
    detector: PluginChoice | None = PluginChoice()
    embedder: PluginChoice = PluginChoice()
    clusterer: PluginChoice = PluginChoice()
    interpreter: PluginChoice = PluginChoice()
    recognizer: PluginChoice = PluginChoice()
    grouper: PluginChoice = PluginChoice()
    network: Network = Network()
    sources: list[PluginChoice] = []
    sinks: list[PluginChoice] = []
    services: list[PluginChoice] = []
    wrappers: list[PluginChoice] = []
    train: Training = Training()

    def plugin_names(self) -> list[str]:
        """Every plugin that is named outright."""
        values = (
            item for _, value in self for item in (value if isinstance(value, list) else [value])
        )
        return [value.name for value in values if isinstance(value, PluginChoice) and value.name]


DEFAULT_PLUGINS = {
    "detector": "silero",
    "embedder": "resnetse34l",
    "clusterer": "slink",
    "interpreter": "hccm",
    "recognizer": "hcna-gcr",
    "grouper": "onsets",
}
NAMING_RECOGNIZER = "calibrated"
"""The default for an atlas whose labels include `speaker`."""
