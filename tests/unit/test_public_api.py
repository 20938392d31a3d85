import ast
import inspect

import sopd
from helpers import ROOT


def names_used_by_plugins():
    """Yield NAME for each `sopd.NAME` and `from sopd import NAME`. import-linter sees neither."""
    for path in (ROOT / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "sopd":
                yield node.attr
            elif isinstance(node, ast.ImportFrom) and node.module == "sopd":
                yield from (alias.name for alias in node.names)


def test_plugins_use_only_public_names():
    used = set(names_used_by_plugins())
    assert "hookimpl" in used
    assert used <= set(sopd.__all__)


def test_every_public_name_can_be_imported():
    assert all(getattr(sopd, name) for name in sopd.__all__)


def test_the_clients_signatures_can_be_inspected():
    for client in (sopd.Client, sopd.AsyncClient):
        assert "samples" in inspect.signature(client.send).parameters
