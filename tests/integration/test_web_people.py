"""Naming, correcting, renaming and forgetting people over HTTP, and the clips of their turns."""

import io
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import soundfile

import sopd
from helpers import RATE, ROOT, of_type, run_json, sink, wait_for
from web_helpers import serving_web, wav

ODD = "../Zoë <b>/?#"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("web")


@pytest.fixture(scope="module")
def daemon(folder):
    keys = "--people", folder / "people", sink("history", path=str(folder / "history"))
    with serving_web(*keys, "--set=clips=5") as web:
        yield web


@pytest.fixture
def web(daemon):
    yield daemon
    for person in daemon.get("/people").body:
        daemon.post("/people/forget", {"name": person["name"]})


def hear(web, stream):
    """Send the demo, and return her turn and his once they are stored."""
    turns = of_type("turn_end", web.client.analyze(stream, sopd.DEMO_AUDIO))
    wait_for(lambda: web.get("/turns", stream=stream, since=turns[-1]["time"]).body["turns"])
    return turns


def key(turn):
    return {field: turn[field] for field in ("stream", "start", "time")}


def speakers(turns):
    return [turn["labels"].get("speaker") for turn in turns]


def stored(web, stream):
    return web.get("/turns", stream=stream).body["turns"][::-1]


def test_a_voices_latest_turn_has_the_senders_clock_and_id(web):
    list(web.client.analyze("call", sopd.DEMO_AUDIO, start_time=1000, meta={"id": 7}))
    turn = web.get("/voices", stream="call").body[0]["latest"]
    assert (turn["began"], turn["meta"]) == (pytest.approx(1000 + turn["start"]), {"id": 7})


def test_a_voice_is_named_renamed_and_forgotten(web):
    her, him = hear(web, "hall")
    voices = web.get("/voices", stream="hall").body
    assert [(each["voice"], each["turns"]) for each in voices] == [("v2", 1), ("v1", 1)]
    named = web.post("/voices/name", {"stream": "hall", "voice": "v1", "name": "Ann"})
    assert (named.body["name"], len(named.body["warnings"])) == ("Ann", 1)
    assert speakers(stored(web, "hall")) == speakers(hear(web, "hall 2")) == ["Ann", None]

    assert web.post("/people/rename", {"name": "ann", "to": ODD}).body == {"name": ODD}
    assert [person["name"] for person in web.get("/people").body] == [ODD]
    assert speakers(stored(web, "hall 2")) == speakers(hear(web, "hall 3")) == [ODD, None]
    assert web.get("/clip", **key(her)).status == 200

    assert web.post("/people/forget", {"name": ODD}).status == 200
    assert not any(speakers(voice["latest"] for voice in web.get("/voices").body))
    assert speakers(hear(web, "hall 4")) == [None, None]
    for stream in ("hall", "hall 2", "hall 3"):
        assert [turn["clip"] for turn in stored(web, stream)] == [False, True]
    assert [web.get("/clip", **key(turn)).status for turn in (her, him)] == [404, 200]


def test_forgetting_from_the_command_line_deletes_clips_too(web, folder):
    her, _ = hear(web, "desk")
    run_json("enrol", "Ann", "--voice=desk/v1", "--bus", web.daemon.bus)
    assert web.get("/clip", **key(her)).status == 200
    run_json("forget", "Ann", "--people", folder / "people")
    wait_for(lambda: web.get("/clip", **key(her)).status == 404)


def test_the_manuals_sql_erases_a_name_from_the_history(web, folder):
    hear(web, "attic")
    web.post("/voices/name", {"stream": "attic", "voice": "v1", "name": "Zoë Q"})
    hear(web, "attic 2")
    (sql,) = re.findall(r"(?s)```sql\n(.*?)```", (ROOT / "docs/http.md").read_text())
    with closing(sqlite3.connect(folder / "history")) as history:
        wait_for(lambda: web.get("/history", stream="attic 2", type="stream_end").body)
        assert "Zo\\u00eb Q" in "".join(history.iterdump())
        history.executescript(sql.replace("Ann", "Zoë Q"))
        assert "Zo\\u00eb Q" not in "".join(history.iterdump())
    assert speakers(stored(web, "attic")) == [None]


def test_changes_at_once_lose_no_one(web):
    hear(web, "lobby")
    names = ["=1+1", 'a/b "c"', "O'B; --", "👩‍👩‍👧", "%41"]

    def name_and_rename(name):
        web.post("/voices/name", {"stream": "lobby", "voice": "v1", "name": f"{name}0"})
        web.post("/people/rename", {"name": f"{name}0", "to": name})

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(name_and_rename, names))
    assert [person["name"] for person in web.get("/people").body] == sorted(names)
    assert stored(web, "lobby")[0]["labels"]["speaker"] in names


def test_a_large_json_body_is_refused_whether_or_not_its_size_is_announced(web):
    for body in ({"Content_Length": str(2**30)}, {"body": iter([b" " * 2**16, b"{}"])}):
        assert web.raw("POST", "/people/forget", **body).refusal == (413, "too_large")


def test_a_clip_is_the_turns_own_audio(web, speech):
    for turn in hear(web, "porch"):
        clip, rate = soundfile.read(io.BytesIO(web.get("/clip", **key(turn)).body))
        assert (rate, len(clip)) == (RATE, 4 * RATE)
        starts = np.lib.stride_tricks.sliding_window_view(speech, 50)
        at = np.abs(starts - clip[2 * RATE :][:50]).max(axis=1).argmin() - 2 * RATE
        np.testing.assert_allclose(clip, speech[at:][: len(clip)], atol=1e-4)
        assert turn["start"] - 0.2 < at / RATE < turn["end"] - 3.8


def test_a_correction_changes_that_turn_alone_and_teaches_the_voice(web):
    _, earlier = hear(web, "door")
    hear(web, "door")
    result = web.post("/turns/correct", key(earlier) | {"name": "Bo"}).body
    assert (result["stored"], result["enrolled"]["name"]) == (True, "Bo")
    assert speakers(stored(web, "door")) == [None, "Bo", None, None]
    assert speakers(hear(web, "door 2")) == [None, "Bo"]
    result = web.post("/turns/correct", key(earlier) | {"name": None}).body
    assert result == {"name": None, "stored": True, "enrolled": None}
    assert speakers(stored(web, "door")) == [None] * 4


def test_a_browsers_recording_enrols(web, speech):
    soundfile.write(opus := io.BytesIO(), speech[10 * RATE :], RATE, "OPUS", format="OGG")
    assert web.post("/people/enrol", opus.getvalue(), name=ODD).body["name"] == ODD
    events = web.post("/analyze", sopd.DEMO_AUDIO.read_bytes()).body
    assert speakers(of_type("turn_end", events)) == [None, ODD]


def test_a_change_that_cannot_be_made_says_why_and_changes_nothing(web, speech):
    her, _ = hear(web, "shed")
    for voice, name in (("v1", "Ann"), ("v2", "Bo")):
        web.post("/voices/name", {"stream": "shed", "voice": voice, "name": name})
    before = web.get("/people").body
    for reply, status, words in [
        (web.post("/people/enrol", wav(speech[:RATE]), name="Cy"), 400, "too little speech"),
        (web.post("/people/enrol", b"text", name="Cy"), 400, "as audio"),
        (web.post("/people/enrol", wav(speech), name=" "), 400, "a name is"),
        (web.post("/people/rename", {"name": "Ann", "to": "BO"}), 400, "enrolled already"),
        (web.post("/people/rename", {"name": "Ann", "to": "\ud800"}), 400, ""),
        (web.post("/people/rename", {"name": "Ann"}), 400, "to: Field required"),
        (web.post("/people/forget", {"name": "Cy"}), 404, "no one is enrolled"),
        (web.post("/people/forget", b"{"), 400, "send a JSON object"),
        (web.post("/turns/correct", key(her) | {"stream": "\ud800", "name": "Cy"}), 400, "stream"),
        (web.post("/voices/name", {"stream": "shed", "voice": "v9", "name": "Cy"}), 404, "shed/v2"),
        (web.post("/turns/correct", key(her) | {"time": 5, "name": "Cy"}), 404, "neither"),
        (web.post("/turns/correct", key(her) | {"name": ""}), 400, "a name is"),
    ]:
        assert (reply.status, words in reply.body["error"]) == (status, True), reply.body
    assert web.get("/people").body == before


def test_clips_are_off_by_default_and_expire(tmp_path):
    (config := tmp_path / "sopd.yaml").write_text("people: null")
    with serving_web("-c", config) as web:

        def latest():
            list(web.client.analyze("room", sopd.DEMO_AUDIO))
            return key(web.get("/voices").body[0]["latest"])

        assert web.get("/clip", **latest()).refusal == (404, "not_found")
        assert web.get("/turns").refusal == (404, "no_history")
        config.write_text("clips: 60")
        web.client.reload()
        turn = latest()
        assert web.get("/clip", **turn).status == 200
        config.write_text("clips: 0.001")
        web.client.reload()
        wait_for(lambda: web.get("/clip", **turn).status == 404)
