"""From a YAML file and dotted overrides to a config."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from sopd.base.errors import SopdError
from sopd.config.keys import Config
from sopd.config.sections import FileText, validated

_MOST_FROM_ALIASES = 100_000
_NOTHING = "tag:yaml.org,2002:null", ""
_NOT_YAML = yaml.YAMLError, ValueError, RecursionError


def load_config(file: Path | None = None, overrides: Mapping[str, Any] = {}) -> Config:
    """Read a YAML file, then lay dotted keys such as `interpreter.min_score` over it."""
    tree = _read(file) if file else {}
    earlier: list[str] = []
    for dotted, value in overrides.items():
        _assign(tree, dotted.split("."), value)
        # A plugin's bare name replaces the file's options, but not those that were set beside it.
        for option in earlier if isinstance(value, str) else ():
            if option.startswith(f"{dotted}.") and option != f"{dotted}.name":
                _assign(tree, option.split("."), overrides[option])
        earlier.append(dotted)
    return validated(Config, tree, "config")


def parse_value(text: str, what: str) -> Any:
    """Parse YAML from the command line. An error starts with `what`."""
    try:
        return yaml.load(text, _Loader)
    except _RefusalError as error:
        raise SopdError(f"{what}: {error}") from None
    except _NOT_YAML:
        raise SopdError(f"{what}: {text!r} is not a YAML value; quote it") from None


class _RefusalError(Exception):
    """The text is YAML, but no config."""


class _Loader(yaml.SafeLoader):
    """Refuses repeated keys, and aliases that would expand beyond any real config."""

    def construct_document(self, node: yaml.Node) -> Any:
        if _checked_size(node, {}) > node.end_mark.index + _MOST_FROM_ALIASES:
            raise _RefusalError(
                f"its aliases (*name) add more than {_MOST_FROM_ALIASES:,} characters"
            )
        return super().construct_document(node)


def _checked_size(node: yaml.Node, sizes: dict[yaml.Node, float]) -> float:
    """Return about how long a node is with its aliases written out, and check its keys."""
    if node in sizes:
        return sizes[node]
    sizes[node] = math.inf  # For an alias to the node that contains it.
    if isinstance(node, yaml.ScalarNode):
        sizes[node] = 1 + len(node.value)
        return sizes[node]
    children = node.value
    if isinstance(node, yaml.MappingNode):
        children = [child for pair in node.value for child in pair]
        keys = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise _RefusalError(f"the key {repeated[0]!r} is given twice")
    sizes[node] = 1.0 + sum(_checked_size(child, sizes) for child in children)
    return sizes[node]


def _read(file: Path) -> dict[str, Any]:
    class Loader(_Loader):
        def construct_document(self, node: yaml.Node) -> Any:
            tree = super().construct_document(node)
            # `detector:` above nothing but comments leaves the default, unlike `detector: null`.
            for key, value in node.value if isinstance(tree, dict) else ():
                if key.value in Config.model_fields and (value.tag, value.value) == _NOTHING:
                    tree.pop(key.value, None)
            return tree

    def construct_text(_: Loader, node: yaml.ScalarNode) -> FileText:
        text = FileText(node.value)
        text.folder = file.absolute().parent
        return text

    Loader.add_constructor("tag:yaml.org,2002:str", construct_text)
    try:
        with file.open("rb") as stream:
            tree = yaml.load(stream, Loader) or {}
    except _RefusalError as error:
        raise SopdError(f"{file}: {error}") from None
    except _NOT_YAML as error:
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
