"""What the config and plugins' options are built from."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from sopd.base.errors import SopdError, first_problem, no_such_event, suggest


class FileText(str):
    """Text from a config file. Should it be a relative path, it starts at that file's folder."""

    folder: Path


def anchored(text: object) -> Path:
    if isinstance(text, FileText):  # Which may have been written on Windows.
        return text.folder / Path(text.replace("\\", "/")).expanduser()
    return Path(str(text)).expanduser()


def _path_if_there(written: object) -> Path | str:
    return path if (path := anchored(written)).exists() else str(written)


def _known_event_type(name: str, info: ValidationInfo) -> str:
    """The host passes a function that lists the event types, as pydantic's context."""
    if info.context and name not in (known := info.context()):
        raise ValueError(no_such_event(name, known))
    return name


EventType = Annotated[str, AfterValidator(_known_event_type)]
"""An option that must name an event type: the core's, or one of a plugin in the config."""
AnchoredPath = Annotated[Path, PlainValidator(anchored)]
PathOrName = Annotated[Path | str, PlainValidator(_path_if_there)]
"""An option that is a `Path` if such a file or folder exists, and otherwise text."""


class Section(BaseModel):
    """A group of keys. Unknown ones are refused with a suggestion, and paths are anchored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(str(key), cls.model_fields)}")
        return data

    @field_validator("*", mode="wrap")
    @classmethod
    def _anchor_paths(cls, written: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(written)
        return anchored(written) if isinstance(value, Path) else value

    @field_validator("*", mode="wrap")
    @classmethod
    def _default_if_empty(
        cls, written: Any, validate: Callable[[Any], Any], info: ValidationInfo
    ) -> Any:
        """YAML reads a key whose value is commented out as null."""
        try:
            return validate(written)
        except ValidationError:
            if written is None and not cls.model_fields[str(info.field_name)].is_required():
                raise PydanticUseDefault from None
            raise


class Settings(Section):
    """The base for top-level keys that a plugin adds. Each is an entry point in `sopd.settings`."""

    needs_restart: ClassVar[bool] = False
    """Whether a reload must refuse a change of these keys."""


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

    @classmethod
    def named(cls, name: str, options: Mapping[str, Any] = {}) -> PluginChoice:
        return cls().over(name, options)

    def over(self, name: str, options: Mapping[str, Any] = {}) -> PluginChoice:
        """Return this choice, completed by a default plugin and its options."""
        if self.name not in (None, name):
            return self
        return self.model_copy(update={"name": name, "options": {**options, **self.options}})


def validated[S: BaseModel](model: type[S], data: Any, what: str, context: object = None) -> S:
    """Check data against a model. A problem raises `SopdError`, starting with `what`."""
    try:
        return model.model_validate(data, context=context)
    except ValidationError as error:
        raise SopdError(f"{what}: {first_problem(error)}") from None
