"""Every key of the config, with its default."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from sopd.base import entry_points
from sopd.base.errors import suggest
from sopd.base.fields import Channel
from sopd.config.defaults import DEFAULT_SERVICES, DEFAULT_STAGES
from sopd.config.sections import AnchoredPath, PluginChoice, Section, Settings, validated


class Window(Section):
    seconds: float = Field(default=4.0, ge=0.5, le=60)
    hop: float = Field(default=1.0, ge=0.05, le=3600)
    first: float | None = Field(default=1.0, ge=0.5, le=60)


class Speech(Section):
    threshold: float = Field(default=0.5, gt=0, lt=1)
    pause: float = Field(default=0.7, ge=0.05, le=10)
    shortest: float = Field(default=0.5, ge=0, le=60)
    silence: float = Field(default=2.0, ge=0.05, le=3600)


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


class Training(BaseModel):
    """The keys under `train`. Any others belong to the plugin that is trained."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="allow")

    minutes: float = Field(default=60, gt=0)
    steps: int | None = Field(default=None, ge=1)
    teacher: PluginChoice | None = None
    seed: int = Field(default=0, ge=0)

    def recipe[S: Section](self, model: type[S]) -> S:
        """Check the other keys against the plugin's own declaration of them."""
        return validated(model, self.model_extra, "config: train")


class ExtraAtlas(Section):
    """An atlas that is used beside the main one, written as a path or as a mapping."""

    path: Path
    name: str | None = None
    embedder: PluginChoice = PluginChoice()
    recognizer: PluginChoice = PluginChoice()

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, written: Any) -> Any:
        return {"path": written} if isinstance(written, str | Path) else written


class Config(Section):
    """docs/configuration.md explains each key. Plugins may add more, through `Settings`."""

    model_config = ConfigDict(extra="allow")

    atlas: Path | None = None
    atlases: list[ExtraAtlas] = []
    people: Path | None = Field(default_factory=lambda: user_data_path("sopd") / "people.sopd")
    naming: float | None = Field(default=None, gt=0, le=1)
    bus: str | None = None
    curve: Curve = Curve()
    log: Log = Log()
    idle_timeout: float = Field(default=5.0, gt=0)
    hook_timeout: float = Field(default=10.0, gt=0)
    channel: Channel = "mix"
    embeddings: bool = False
    window: Window = Window()
    speech: Speech = Speech()
    normalize: bool = True
    stretch: float = Field(default=1.0, ge=0, le=10)
    min_size: int | None = Field(default=None, ge=1)
    members: bool = True
    resamples: int = Field(default=8, ge=0, le=1000)
    nearest: bool = False
    crops: int | None = Field(default=None, ge=1, le=1000)
    cache: bool = True
    scheduler: str | None = None
    detector: PluginChoice | None = PluginChoice()
    embedder: PluginChoice = PluginChoice()
    describer: PluginChoice | None = PluginChoice()
    clusterer: PluginChoice = PluginChoice()
    interpreter: PluginChoice = PluginChoice()
    recognizer: PluginChoice = PluginChoice()
    stages: list[PluginChoice] = []
    sources: list[PluginChoice] = []
    sinks: list[PluginChoice] = []
    services: list[PluginChoice] = []
    wrappers: list[PluginChoice] = []
    disable: list[str] = []
    train: Training = Training()

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        """Check each key that the core does not know against the plugin that declares it."""
        checked = {}
        for key in data.keys() - cls.model_fields.keys() if isinstance(data, Mapping) else ():
            points = entry_points.installed("sopd.settings")
            if key not in points:
                raise ValueError(
                    f"unknown key {key!r}; {suggest(str(key), [*cls.model_fields, *points])}"
                )
            settings = validated(entry_points.load(points[key]), {key: data[key]}, "config")
            checked[key] = getattr(settings, key)
        return {**data, **checked} if checked else data

    @field_validator("disable")
    @classmethod
    def _only_defaults(cls, names: list[str]) -> list[str]:
        defaults = *DEFAULT_STAGES, *DEFAULT_SERVICES
        for name in set(names) - set(defaults):
            raise ValueError(f"{name!r} is no default stage or service; {suggest(name, defaults)}")
        return names

    def settings[S: Section](self, model: type[S]) -> S:
        """Return the keys that a plugin has declared, with its defaults for those not given."""
        given = self.model_extra or {}
        return model.model_construct(
            **{key: given[key] for key in given.keys() & model.model_fields}
        )

    @property
    def all_stages(self) -> list[PluginChoice]:
        return self._with_defaults(DEFAULT_STAGES, self.stages)

    @property
    def all_services(self) -> list[PluginChoice]:
        return self._with_defaults(DEFAULT_SERVICES, self.services)

    def fixed_at_start(self) -> dict[str, object]:
        """Return the values that a running daemon cannot change, by key."""
        fixed: dict[str, object] = {
            "bus": self.bus,
            "channel": self.channel,
            "curve.secret": self.curve.secret,
            "sources": self.sources,
            "sinks": self.sinks,
            "services": self.all_services,
        }
        for key, value in (self.model_extra or {}).items():
            declared: type[Settings] = entry_points.installed("sopd.settings")[key].load()
            if declared.needs_restart and value != declared.model_fields[key].default:
                fixed[key] = value
        return fixed

    def plugin_names(self) -> list[str]:
        """Return the name of every plugin that the config names."""
        values = (
            item for _, value in self for item in (value if isinstance(value, list) else [value])
        )
        return [value.name for value in values if isinstance(value, PluginChoice) and value.name]

    def _with_defaults(
        self, names: Iterable[str], listed: list[PluginChoice]
    ) -> list[PluginChoice]:
        left_out = {*self.disable, *(choice.name for choice in listed)}
        return [*(PluginChoice.named(name) for name in names if name not in left_out), *listed]
