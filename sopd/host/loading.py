"""From a plugin's name and options to a plugin object."""

import hashlib
import inspect
import sys
from functools import lru_cache
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy
from pydantic import create_model

from sopd.config.sections import Section, validated
from sopd.errors import PluginError, SopdError, suggest
from sopd.hookspecs import ROLES

Definition = type | ModuleType


def installed() -> dict[str, Any]:
    """The entry point of each installed plugin. Nothing is imported."""
    folders = tuple(
        (path, path.stat().st_mtime_ns) for path in map(Path, sys.path) if path.is_dir()
    )
    return _scan(folders)


@lru_cache(maxsize=1)
def _scan(folders: object) -> dict[str, Any]:
    """It takes longer than recognising a sentence, so it is redone only when the folders change."""
    return {point.name: point for point in entry_points(group="sopd")}


def is_file(name: str) -> bool:
    return name.endswith(".py")


def find(name: str) -> Definition:
    """Import the one plugin that `name` stands for: an entry point or a `.py` file."""
    points = installed()
    if not is_file(name) and name not in points:
        raise PluginError(f"no plugin named {name!r} is installed; {suggest(name, points)}")
    try:
        found: Definition = _import_file(Path(name)) if is_file(name) else points[name].load()
    except Exception as error:
        raise PluginError(f"plugin {name} failed to load: {explain(error)}") from error
    if isinstance(found, type):
        return found
    classes = [
        value
        for value in vars(found).values()
        if isinstance(value, type) and value.__module__ == found.__name__ and hooks_of(value)
    ]
    if len(classes) > 1:
        raise PluginError(f"plugin {name} has several classes with hooks; keep one to a module")
    return classes[0] if classes else found


def build(name: str, options: dict[str, Any]) -> object:
    definition = find(name)
    checked = validated(options_of(definition), options, f"plugin {name}")
    if not isinstance(definition, type):
        return definition
    try:
        return definition(**dict(checked))
    except SopdError:
        raise
    except Exception as error:
        raise PluginError(f"plugin {name} failed to start: {explain(error)}") from error


def options_of(definition: Definition) -> type[Section]:
    """A plugin's options are its constructor's parameters, checked against their annotations."""
    if not isinstance(definition, type):
        return Section
    try:
        fields: dict[str, Any] = {
            name: (
                Any if option.annotation is option.empty else option.annotation,
                ... if option.default is option.empty else option.default,
            )
            for name, option in inspect.signature(definition, eval_str=True).parameters.items()
            if option.kind not in (option.VAR_POSITIONAL, option.VAR_KEYWORD)
        }
        return create_model("Options", __base__=Section, **fields)
    except Exception as error:
        cause = explain(error).partition(". ")[0]
        raise PluginError(
            f"a config cannot give {definition.__name__}'s options: {cause}"
        ) from error


def hooks_of(plugin: object) -> dict[str, bool]:
    """Each hook that a plugin implements, and whether it only wraps it."""
    manager = pluggy.PluginManager("sopd")
    marks = {name: manager.parse_hookimpl_opts(plugin, name) for name in dir(plugin)}
    return {
        mark["specname"] or name: mark["wrapper"] or mark["hookwrapper"]
        for name, mark in marks.items()
        if mark
    }


def roles_of(definition: Definition) -> list[str]:
    hooks = hooks_of(definition)
    return [role for role, needed in ROLES.items() if hooks.get(needed[0]) is False]


def revision(name: str, instance: object) -> str:
    """Changes when a plugin's package is upgraded, or its module is edited."""
    module = (
        instance if isinstance(instance, ModuleType) else sys.modules[type(instance).__module__]
    )
    code = Path(module.__file__).read_bytes() if module.__file__ else b""
    release = "" if is_file(name) else installed()[name].dist.version
    return f"{release} {hashlib.sha256(code).hexdigest()}"


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, SopdError) else f"{type(error).__name__}: {error}"


def _import_file(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"sopd_file_plugin_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
