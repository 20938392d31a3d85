"""The manual's code runs, and its links lead somewhere."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
import soundfile

from helpers import RATE, ROOT, run, run_json, running

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def printed(code, folder):
    result = run("-c", code, command=[sys.executable], cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_library_examples_run(tmp_path):
    assert "'female'" in printed(examples("README.md")[0], tmp_path)
    assert printed(examples("docs/python.md")[0], tmp_path) == "{'side': 'left'}\n"


def test_the_client_examples_run(speech, tmp_path):
    soundfile.write(tmp_path / "talk.wav", speech, RATE)
    with running() as daemon:
        with_sopd = examples("docs/python.md")[1].replace("Client()", f"Client({daemon.bus!r})")
        without = examples("docs/protocol.md")[0].replace("ipc:///run/user/1000/sopd", daemon.bus)
        assert "'male'" in printed(with_sopd, tmp_path)
        assert "'male'" in printed(without, tmp_path)


def test_the_wrapper_example_runs(tones, tmp_path):
    (tmp_path / "timer.py").write_text(examples("docs/plugins.md")[0])
    arguments = "analyze", tones.with_name("200.wav"), "-c", tones, "--set=wrappers=[timer.py]"
    assert "1 windows in" in run(*arguments, cwd=tmp_path).stderr


def test_the_tutorial_works_from_an_empty_folder(speech, tmp_path):
    for name, start in (("female", 1), ("male", 11)):
        soundfile.write(tmp_path / f"{name}.wav", speech[start * RATE :][: 6 * RATE], RATE)
    (tmp_path / "unseen.csv").write_text(
        "path,speaker,gender\nfemale.wav,a,female\nmale.wav,b,male"
    )
    # Its `pip install` goes to a folder here, and not into the environment of the tests.
    script = [
        "set -e",
        'pip() { command pip install -q --no-deps --no-build-isolation -t site "$3"; }',
    ]
    for language, code in re.findall(
        r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    ):
        script.append(
            code if language == "sh" else f"cat > loosest/sopd_loosest.py <<'END'\n{code}END"
        )
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(tmp_path / "site")}
    result = run("-c", "\n".join(script), command=["bash"], cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stderr
    assert re.search(
        r"1 passed.*hcna-gcr +loosest.*gender recall.*gender=male", result.stdout, re.DOTALL
    )


def test_the_published_schema_is_the_codes():
    assert run_json("schema") == [json.loads((ROOT / "docs/protocol.schema.json").read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert re.search(
                rf"(?im)^#+ {anchor.replace('-', ' ')}$", re.sub("['`]", "", target.read_text())
            )
