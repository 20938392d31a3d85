"""`sopd enrol`, `people`, `forget` and `reload`, alone and beside a running daemon."""

import subprocess

import numpy as np
import pytest
import soundfile

import sopd
from helpers import PLUGINS, RATE, SOPD, of_type, refusal, run, run_json, running, until, wait_for


@pytest.fixture(scope="module")
def clips(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    her, him = speech[: 9 * RATE], speech[10 * RATE :]
    both = np.concatenate([her, her[::-1][:100], him, her, him])
    for name, samples in {"her": her, "him": him, "both": both, "word": her[:RATE]}.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE)
    return folder


@pytest.fixture
def file(tmp_path):
    return tmp_path / "private" / "people.sopd"


def speakers(events):
    return [event["labels"].get("speaker") for event in of_type("turn_end", events)]


def listed(file):
    return [person["name"] for person in run_json("people", "--people", file)[0]]


def test_one_person_is_enough_and_their_turn_has_a_gender_too(clips, file):
    (result,) = run_json("enroll", "Ann", clips / "her.wav", "--people", file)
    assert ["too little" in warning for warning in result["warnings"]] == [True]
    assert file.stat().st_mode & 0o077 == file.parent.stat().st_mode & 0o077 == 0
    ends = of_type("turn_end", sopd.analyze(sopd.DEMO_AUDIO, config={"people": file}))
    assert [e["labels"] for e in ends] == [
        {"gender": "female", "speaker": "Ann"},
        {"gender": "male"},
    ]
    assert ends[0]["scores"]["Ann"] > 0.5 > ends[1]["scores"]["Ann"]
    rttm = run("analyze", sopd.DEMO_AUDIO, "--people", file, "--format=rttm").stdout
    assert [line.split()[7] for line in rttm.splitlines()] == ["Ann", "v2"]


def test_concurrent_enrolments_lose_no_one_and_forgetting_leaves_nothing(clips, file):
    jobs = [
        subprocess.Popen([*SOPD, "enrol", name, clips / f"{clip}.wav", "--people", file])
        for name, clip in (("Ann", "her"), ("Bo", "him"), ("ann", "her"))
    ]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    before = sopd.Atlas.load(file)
    hers = [name.casefold() == "ann" for name in before.labels["speaker"]]
    assert [name.casefold() for name in listed(file)] in (["ann", "bo"], ["bo", "ann"])
    run_json("forget", "ANN", "--people", file)
    np.testing.assert_allclose(
        sopd.Atlas.load(file).embeddings, before.embeddings[np.logical_not(hers)], atol=1e-6
    )
    assert "no one is enrolled as 'Cy'" in refusal("forget", "Cy", "--people", file)
    run_json("forget", "Bo", "--people", file)
    assert not file.exists()


def test_enrol_says_what_is_wrong_with_the_speech(clips, file):
    assert "too little speech" in refusal("enrol", "Ann", clips / "word.wav", "--people", file)
    assert not file.exists()
    (mixed,) = run_json("enrol", "Ann", clips / "both.wav", "--people", file.with_name("mixed"))
    assert ["two voices" in warning for warning in mixed["warnings"]] == [True]
    run_json("enrol", "Ann", clips / "her.wav", "--people", file)
    (twin,) = run_json("enrol", "Eve", clips / "her.wav", "--people", file)
    assert "Eve and Ann are too alike" in twin["warnings"][0]


def test_other_weights_than_the_peoples_are_refused_or_warned_of(clips, file):
    run_json("enrol", "Ann", clips / "her.wav", "--people", file)
    other = clips / "him.wav", "--people", file, f"--set=embedder={PLUGINS / 'centroid.py'}"
    assert f"the people's file {file} was made with" in refusal("enrol", "Bo", *other)
    assert "`embedder` is not used" in run("analyze", *other).stderr


def test_a_running_daemon_takes_up_each_change(clips, file, speech):
    with running("--people", file, "--set=idle_timeout=120") as daemon:
        client, events = daemon.client, daemon.client.subscribe("room")

        def heard():
            """The stream stays open, so its voices must keep their ids."""
            client.send("room", np.concatenate([speech, 0 * speech[:RATE]]), RATE)
            found = until(events, "turn_end", 2)
            assert [e["voice"] for e in of_type("turn_end", found)] == ["v1", "v2"]
            assert not of_type("gap", found) + of_type("error", found)
            return speakers(found)

        assert "no turn" in refusal("enrol", "Bo", "--voice=room/v2", "--bus", daemon.bus)
        client.reload()
        assert heard() == [None, None]
        client.ask({"command": "enrol", "name": "Bo", "stream": "room", "voice": "v2"})
        assert heard() == [None, "Bo"]
        assert set(client.status()["streams"]["room"]["voices"]) == {"v1", "v2"}
        run_json("enrol", "Ann", "--voice=room/v1", "--bus", daemon.bus)
        run_json("forget", "Bo", "--people", file)
        wait_for(lambda: client.status()["atlases"] == {"people": len(sopd.Atlas.load(file))})
        assert speakers(client.analyze("other", sopd.DEMO_AUDIO)) == ["Ann", None]

        errors = client.subscribe(types=["error"])
        file.write_bytes(b"damaged")
        assert "kept the people" in until(errors, "error")[-1]["message"]
        assert speakers(client.analyze("other", sopd.DEMO_AUDIO)) == ["Ann", None]
        file.unlink()
        assert run_json("reload", "--bus", daemon.bus)[0]["atlases"] == {}


def test_a_new_name_keeps_the_embeddings_and_takes_no_one_elses(clips, file):
    for name, clip in (("Ann", "her"), ("Bo", "him")):
        run_json("enrol", name, clips / f"{clip}.wav", "--people", file)
    before = sopd.Atlas.load(file)
    assert "Bo is enrolled already" in refusal("rename", "Ann", "bo", "--people", file)
    assert run_json("rename", "ann", "Anna", "--people", file) == [{"name": "Anna"}]
    np.testing.assert_allclose(sopd.Atlas.load(file).embeddings, before.embeddings, atol=1e-6)
    assert speakers(sopd.analyze(sopd.DEMO_AUDIO, config={"people": file})) == ["Anna", "Bo"]


def test_a_voice_without_its_stream_is_refused():
    result = run("enrol", "Ann", "--voice", "v2")
    assert result.returncode
    assert "mic/v2" in result.stderr
