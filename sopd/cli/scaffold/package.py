"""Writes a package around the example plugin for a role."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from sopd.base.entry_points import installed
from sopd.base.errors import SopdError
from sopd.host.roles import role_named

TRY_IT = "pip install pytest && pip install --no-deps -e . && pytest"
"""Without `--no-deps`, pip would add torch to a small install."""

_PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "sopd-$name"
version = "0.1.0"
description = "A $role for sopd"
readme = "README.md"
requires-python = ">=3.14"
dependencies = ["sopd"]

[project.optional-dependencies]
test = ["pytest"]

[project.entry-points.sopd]
$name = "$module:$title"

[tool.hatch.build.targets.wheel]
only-include = ["$module.py"]
"""

_TEST = """\
from sopd.testing import check_$role

from $module import $title


def test_it_is_a_proper_$role():
    check_$role($title())
"""

_README = f"""\
# sopd-$name

A $role for sopd. In the environment that has sopd:

```sh
{TRY_IT}
$usage
```
"""


def write_package(name: str, role: str, parent: Path) -> list[Path]:
    """Create the package `parent/name`, and return the files written."""
    definition = role_named(role)
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise SopdError(
            f"{name!r} will not do as a name; use lower-case letters, digits and hyphens"
        )
    module = f"sopd_{name.replace('-', '_')}"
    if name in installed() or find_spec(module) or (parent / name).exists():
        raise SopdError(f"a plugin or a folder is named {name!r} already; choose another name")
    title = re.sub("[-_]", "", name.title()) + role.title()
    example = (definition.example or Path(__file__).with_name("roles") / f"{role}.py").read_text()
    templates = {
        "pyproject.toml": _PYPROJECT,
        "README.md": _README.replace("$usage", definition.usage),
        f"{module}.py": example.replace("class Example", "class $title"),
        f"test_{module}.py": _TEST,
    }
    (parent / name).mkdir()
    for file, text in templates.items():
        filled = Template(text).substitute(name=name, role=role, module=module, title=title)
        (parent / name / file).write_text(filled)
    return [parent / name / file for file in templates]
