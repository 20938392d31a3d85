from xml.etree import ElementTree

import numpy as np
import pytest

from helpers import refusal, run_json


@pytest.fixture
def simulate(data):
    def simulate(*arguments, scene=("--scene", data / "apartment.npz")):
        speech = "--speech", data / "speech/verify.csv"
        return run_json("network", "simulate", *scene, *speech, *arguments)[0]

    return simulate


def test_four_talkers_are_found_though_clocks_and_gains_differ(simulate, tmp_path):
    result = simulate("--scenarios=8", "--clocks=0.1", "--gains=20", "--plan", tmp_path / "p.svg")
    assert result["distance"] < 0.079
    assert 4 <= result["clusters"] <= 7
    assert result["gender_accuracy"] == result["gender"]["nearest"]["0.8"]["accuracy"] > 0.85
    # Six of these 32 talkers are speakers whose gender the starter atlas often mistakes.
    assert result["pipeline_gender_accuracy"] >= 25 / 32
    assert len(ElementTree.parse(tmp_path / "p.svg").findall("{*}g")) == 41


@pytest.mark.parametrize("count", [0, 1])
def test_one_talker_or_none_gives_one_group_or_none(simulate, count):
    result = simulate("--scenarios=4", f"--sources={count}")
    assert (result["clusters"], result["distance"]) == (count, None)


def test_ucfl_finds_two_talkers(simulate):
    result = simulate("--scenarios=2", "--sources=2", "--method=ucfl")
    assert (result["audio_seconds"], result["clusters"] >= 2) == (40, True)
    assert result["distance"] < 0.2


def test_generated_rooms_follow_the_seed(simulate):
    first, again = (
        simulate("--scenarios=2", "--sources=2", "--seed=3", scene=()) for _ in range(2)
    )
    assert first["distance"] == again["distance"] < 0.3


def test_a_file_that_is_no_scene_is_named(data, tmp_path):
    np.savez(tmp_path / "s.npz", rirs=np.ones(3))
    assert "`rirs`" in refusal(
        "network", "simulate", "--scene", tmp_path / "s.npz", "--speech", data / "speech/verify.csv"
    )
