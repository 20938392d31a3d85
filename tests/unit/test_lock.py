"""requirements.lock, the small install, follows pyproject.toml. `scripts/lock` rewrites it."""

import tomllib
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from helpers import ROOT, locked

LEFT_OUT = {"torch", "torchaudio"}


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    return [*map(Requirement, project["dependencies"] + extras["mqtt"] + extras["web"])]


@pytest.mark.parametrize("python", ["3.14", "3.15"])
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_lock_satisfies_every_dependency_but_torch(python, machine):
    versions = locked(
        python_version=python, python_full_version=f"{python}.0", platform_machine=machine
    )
    assert not LEFT_OUT & versions.keys()
    for needed in declared():
        if (name := canonicalize_name(needed.name)) not in LEFT_OUT:
            assert name in versions, f"{needed} is not locked; run scripts/lock"
            assert versions[name] in needed.specifier, f"{needed} has changed; run scripts/lock"


def test_the_lock_holds_what_those_need_in_turn_and_nothing_else():
    def with_dependencies(requirement):
        if (name := canonicalize_name(requirement.name)) not in LEFT_OUT:
            yield name
            for each in map(Requirement, requires(name) or ()):
                extras = ({"extra": extra} for extra in ("", *requirement.extras))
                if not each.marker or any(map(each.marker.evaluate, extras)):
                    yield from with_dependencies(each)

    needed = {name for requirement in declared() for name in with_dependencies(requirement)}
    assert locked().keys() == needed, "run scripts/lock"


def test_the_lock_names_no_host_or_path():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    assert [line for line in lines if "/" in line] == ["#    scripts/lock"]
