"""What the config and plugins' options are built from."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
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


S = TypeVar("S", bound=BaseModel)


def validated(model: type[S], data: Any, what: str) -> S:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise SopdError(f"{what}: {first_problem(error)}") from None
