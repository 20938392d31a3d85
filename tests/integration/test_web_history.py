"""Stored turns over HTTP: pages, talk time and CSV."""

import csv
import io
import json
import random
import time

import pytest

from helpers import sink
from sopd_plugins.sinks.history import History
from sopd_plugins.web.timeline import placed
from web_helpers import serving_web

NOW = round(time.time())
FORMULA = '=HYPERLINK("x"),é'


@pytest.fixture(scope="module")
def turns():
    """Two days of turns, newest first. Many share a `time`."""
    pick = random.Random(0)
    return [
        {"type": "turn_end", "time": NOW - number // 3 * 100, "seq": 5000 - number, "voice": "v1"}
        | {"stream": pick.choice(["hall", "@desk"]), "start": 1.0, "end": 1.0 + pick.randint(1, 9)}
        | {"meta": {"call": number}}
        | {"labels": pick.choice([{"gender": "male"}, {"speaker": "Ann"}, {"speaker": FORMULA}])}
        for number in range(5000)
    ]


@pytest.fixture(scope="module")
def web(tones, turns, tmp_path_factory):
    history = History(path := tmp_path_factory.mktemp("history") / "h")
    history.sopd_open()
    history.sopd_publish([*reversed(turns), {"type": "gap", "time": NOW, "seq": 0}])
    history.sopd_close()
    with serving_web("-c", tones, sink("history", path=str(path))) as web:
        yield web


FILTERS = [
    {},
    {"stream": "@desk"},
    {"speaker": FORMULA, "since": NOW - 86_400, "until": NOW - 3600},
    {"speaker": "' OR 1 --"},
]


def matching(turns, stream=None, speaker=None, since=0, until=NOW + 1):
    return [
        turn
        for turn in turns
        if stream in (None, turn["stream"]) and speaker in (None, turn["labels"].get("speaker"))
        if since <= turn["time"] < until
    ]


@pytest.mark.parametrize("filters", FILTERS)
def test_pages_give_each_turn_once(web, turns, filters):
    pages = [web.get("/turns", **filters, limit=700).body]
    while pages[-1]["next"]:
        pages.append(web.get("/turns", **filters | {"until": pages[-1]["next"]}, limit=700).body)
    found = [turn["seq"] for page in pages for turn in page["turns"]]
    assert found == [turn["seq"] for turn in matching(turns, **filters)]
    assert all(len(page["turns"]) < 703 for page in pages)


@pytest.mark.parametrize("filters", FILTERS)
def test_talk_time_and_csv_cover_every_turn(web, turns, filters):
    expected = matching(turns, **filters)
    seconds = sum(turn["end"] - turn["start"] for turn in expected)
    talk = web.get("/talk", **filters).body
    assert sum(each["seconds"] for each in talk["talk"]) == seconds
    assert talk["streams"] == sorted({turn["stream"] for turn in expected})
    rows = csv.DictReader(io.StringIO(web.get("/turns.csv", **filters).body.decode("utf-8-sig")))
    assert sum(float(row["seconds"]) for row in rows) == seconds


def test_no_cell_of_the_csv_is_a_formula(web):
    cells = {c for row in csv.reader(io.StringIO(web.get("/turns.csv").body.decode())) for c in row}
    assert {f"'{FORMULA}", "'@desk", "gender=male"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_name_matches_in_any_case_and_its_rows_have_the_senders_id(web, turns):
    text = web.get("/turns.csv", speaker=FORMULA.swapcase()).body.decode("utf-8-sig")
    found = [json.loads(row["meta"]) for row in csv.DictReader(io.StringIO(text))]
    assert found == [turn["meta"] for turn in matching(turns, speaker=FORMULA)] != []


def test_bad_filters_are_refused(web):
    assert web.raw("GET", "/turns.csv?stream=hall&stream=door").refusal == (400, "invalid")
    for filters in ({"limit": 0}, {"limit": 5001}, {"since": "nan"}, {"until": "noon"}):
        assert web.get("/turns", **filters).refusal == (400, "invalid")
    assert [event["type"] for event in web.get("/history", type="gap").body] == ["gap"]


def test_turns_that_were_sent_at_once_keep_their_spacing():
    def turn(stream, start, end, time):
        return {"stream": stream, "start": start, "end": end, "time": time}

    fast = [turn("a", 20, 30, 1000.2), turn("b", 0, 2, 1000), turn("a", 5, 15, 1000.1)]
    earlier_stream = turn("a", 5, 6, 500)
    began = [each["began"] for each in placed([*fast, earlier_stream])]
    assert began == pytest.approx([990.2, 998, 975.2, 499])
