"""The config: its keys and defaults, read from YAML and dotted overrides."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from sopd.errors import SopdError, first_problem, suggest


class FileText(str):
    """Text from a config file. Should it be a relative path, it starts at that file's folder."""

    folder: Path


def anchored(text: object) -> Path:
    if isinstance(text, FileText):  # Which may have been written on Windows.
        return text.folder / Path(text.replace("\\", "/")).expanduser()
    return Path(str(text)).expanduser()


def _path_if_there(written: object) -> Path | str:
    return path if (path := anchored(written)).exists() else str(written)


AnchoredPath = Annotated[Path, PlainValidator(anchored)]
PathOrName = Annotated[Path | str, PlainValidator(_path_if_there)]
"""An option that is a `Path` if such a file or folder exists, and otherwise text."""


class Section(BaseModel):
    """A group of keys. Unknown ones are refused with a suggestion, and paths are anchored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(str(key), cls.model_fields)}")
        return data

    @field_validator("*", mode="wrap")
    @classmethod
    def _anchor_paths(cls, written: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(written)
        return anchored(written) if isinstance(value, Path) else value


class PluginChoice(BaseModel):
    """A plugin's name and options, written `name` or `{name: ..., option: value}`."""

    model_config = ConfigDict(frozen=True)

    name: str | None = None
    options: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):
            data = {"name": data}
        if not isinstance(data, Mapping):
            raise ValueError("write a plugin's name, or {name: ..., option: value}")
        options = dict(data)
        name = options.pop("name", None)
        is_file = isinstance(name, str) and name.endswith(".py")
        return {"name": str(anchored(name).absolute()) if is_file else name, "options": options}

    def over(self, name: str, options: Mapping[str, Any] = {}) -> "PluginChoice":
        """This choice, with a default plugin and its options filling in what is not said."""
        if self.name not in (None, name):
            return self
        return self.model_copy(update={"name": name, "options": {**options, **self.options}})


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


def load_config(file: Path | None = None, overrides: Mapping[str, Any] = {}) -> Config:
    """Read a YAML file, then lay dotted keys such as `interpreter.min_score` over it."""
    tree = _read(file) if file else {}
    for dotted, value in overrides.items():
        _assign(tree, dotted.split("."), value)
    return validated(Config, tree, "config")


S = TypeVar("S", bound=BaseModel)


def validated(model: type[S], data: Any, what: str) -> S:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise SopdError(f"{what}: {first_problem(error)}") from None


def _read(file: Path) -> dict[str, Any]:
    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            keys = [key.value for key, _ in node.value]
            if repeated := [key for key in keys if keys.count(key) > 1]:
                raise SopdError(f"{file}: the key {repeated[0]!r} is given twice")
            return super().construct_mapping(node, deep)

    def construct_text(_: Loader, node: yaml.ScalarNode) -> FileText:
        text = FileText(node.value)
        text.folder = file.absolute().parent
        return text

    Loader.add_constructor("tag:yaml.org,2002:str", construct_text)
    try:
        with file.open("rb") as stream:
            tree = yaml.load(stream, Loader) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise SopdError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise SopdError(f"{file} must hold `key: value` lines")
    return tree


def _assign(tree: dict[str, Any], keys: list[str], value: Any) -> None:
    key, *rest = keys
    if not rest:
        tree[key] = value
        return
    branch = tree.get(key) or {}
    if isinstance(branch, str):  # A plugin's bare name, now gaining options.
        branch = {"name": branch}
    if not isinstance(branch, dict):
        raise SopdError(f"cannot set {'.'.join(keys)}: give the whole of {key} instead")
    tree[key] = dict(branch)
    _assign(tree[key], rest, value)
