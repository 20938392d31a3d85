"""The manual's code runs."""

import json
import re
import shlex
import sys

import numpy as np
import pytest
import soundfile

from helpers import PAUSE, RATE, ROOT, of_type, run, run_json, running, until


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


@pytest.fixture(scope="module")
def call(speech, tmp_path_factory):
    """A folder with `call.wav`, which has one of the demo's voices on each channel."""
    folder, is_first = tmp_path_factory.mktemp("call"), np.arange(len(speech)) < PAUSE * RATE
    soundfile.write(folder / "call.wav", np.c_[speech * is_first, speech * ~is_first], RATE)
    return folder


def assert_prints_its_last_comment(code, folder):
    assert printed(code, folder) == code.rpartition("  # ")[2]


def test_the_examples_of_channels_embeddings_and_streaming_run(call):
    (streaming,) = (code for code in examples("docs/python.md") if "Analyzer" in code)
    for code in (*examples("docs/streams.md")[1:], streaming):
        assert_prints_its_last_comment(code, call)
    page = (ROOT / "docs/streams.md").read_text()
    shown = re.findall(r"\$ sopd ((?:analyze|embed) .*?)\n(.*?)```", page, re.DOTALL)
    assert len(shown) == 2
    for command, output in shown:
        assert run(*command.split(), cwd=call).stdout == output


def test_the_examples_of_senders_run(call, speech):
    soundfile.write(call / "call.ulaw", speech[::2], 8000, "ULAW", format="RAW")
    (with_asyncio,) = (code for code in examples("docs/python.md") if "AsyncClient" in code)
    timed, telephone = re.findall(r"sopd (send .*?) [|<]", (ROOT / "docs/streams.md").read_text())
    with running() as daemon, (call / "call.ulaw").open() as raw:
        assert_prints_its_last_comment(with_asyncio.replace("t()", f"t({daemon.bus!r})"), call)
        two_parties = examples("docs/streams.md")[0]
        assert_prints_its_last_comment(two_parties.replace("t()", f"t({daemon.bus!r})"), call)
        turn = of_type("turn_end", run_json(*shlex.split(timed), "--bus", daemon.bus, cwd=call))[0]
        assert (round(turn["end_time"]), turn["meta"]) == (1_799_064_009, {"call": "a7"})
        events = daemon.client.subscribe("line-1")
        assert not run(*shlex.split(telephone), "--bus", daemon.bus, stdin=raw).returncode
        turns = of_type("turn_end", until(events, "stream_end"))
        assert [turn["labels"]["gender"] for turn in turns] == ["female", "male"]


def test_the_wrapper_example_runs(tones, tmp_path):
    (tmp_path / "timer.py").write_text(examples("docs/plugins.md")[0])
    arguments = "analyze", tones.with_name("200.wav"), "-c", tones, "--set=wrappers=[timer.py]"
    assert "1 windows in" in run(*arguments, cwd=tmp_path).stderr


def test_the_added_measure_example_runs(tones, tmp_path):
    (tmp_path / "crest.py").write_text(examples("docs/patterns.md")[0])
    arguments = "fit", tones.with_name("known.csv"), "-o", "a", "-c", tones
    (summary,) = run_json(*arguments, "--set=wrappers=[crest.py]", cwd=tmp_path)
    assert {"pitch", "crest"} < summary["measures"].keys()


def test_the_published_schema_is_the_codes():
    assert run_json("schema") == [json.loads((ROOT / "docs/protocol.schema.json").read_text())]
