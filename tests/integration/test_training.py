import numpy as np
import pytest
import soundfile
import torch

import sopd
from helpers import PLUGINS, RATE, refusal, run, run_json, tone
from sopd.corpus import open_corpus
from sopd_plugins.common.cosines import unit
from sopd_plugins.embedders.resnetse34l import checkpoints
from sopd_plugins.embedders.resnetse34l.eager import EagerNetwork
from sopd_plugins.embedders.resnetse34l.metadata import Metadata
from sopd_plugins.embedders.resnetse34l.network import ResNetSE34L
from sopd_plugins.embedders.resnetse34l.plugin import ResNet
from sopd_plugins.embedders.resnetse34l.pooling import BlockPooling
from sopd_plugins.embedders.resnetse34l.training.augmentation import Augmenter
from sopd_plugins.embedders.resnetse34l.training.batches import Batches
from sopd_plugins.embedders.resnetse34l.training.recordings import Recordings


@pytest.fixture(scope="module")
def manifest(speech, tmp_path_factory):
    """The two voices of the demo, each at two speeds, make four speakers."""
    folder, rows = tmp_path_factory.mktemp("voices"), ["path,speaker,gender"]
    for gender, start in (("female", 1), ("male", 11)):
        for rate in (14_000, 18_000):
            for take in range(3):
                name = f"{gender}-{rate}-{take}.wav"
                soundfile.write(
                    folder / name, speech[(start + 2 * take) * RATE :][: 2 * RATE], rate
                )
                rows.append(f"{name},{gender}-{rate},{gender}")
    (folder / "train.csv").write_text("\n".join(rows))
    return folder / "train.csv"


ON_A_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def train(manifest, output, *arguments, **keys):
    keys = {"crop": 0.6, "final_crop": 0.8} | keys
    settings = [f"--set=train.{key}={value}" for key, value in keys.items()]
    return ["train", manifest, "-o", output, "--set=embedder.threads=1", *settings, *arguments]


def test_training_learns_from_speakers_a_teacher_and_a_label(manifest, tmp_path):
    options = "--teacher", PLUGINS / "centroid.py"
    keys = {"separate": "gender", "stretch": 2, "speeds": [1, 1.05], "augment": False}
    keys["margin"] = 0.2
    (early,) = run_json(*train(manifest, tmp_path / "early", *options, steps=2, **keys))
    (late,) = run_json(*train(manifest, tmp_path / "late", *options, steps=80, **keys))
    assert set(late["losses"]) == {"speaker", "margin", "distillation", "separation"}
    assert all(late["losses"][name] < loss for name, loss in early["losses"].items())
    config = {"embedder.weights": tmp_path / "late", "embedder.precision": "float32"}
    atlas = sopd.fit(manifest, min_size=4, config=config)
    assert {(m.labels["gender"], m.score) for m in atlas.meanings.values()} == {
        ("female", 1),
        ("male", 1),
    }


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_training_in_blocks_saves_an_axis_cosines_a_cohort_and_a_speech_classifier(
    device, manifest, speech, tmp_path
):
    hiss = np.random.default_rng(0).normal(0, 0.1, 20 * RATE)
    (tmp_path / "noise").mkdir()
    soundfile.write(tmp_path / "noise/hiss.wav", hiss[: 16 * RATE], RATE)
    keys = {"block": 0.5, "whiten": True, "noise": tmp_path / "noise", "held_out": manifest}
    keys |= {"separate": "gender", "stretch": 0, "crop": 1, "final_crop": 1}
    run_json(*train(manifest, tmp_path / "w", f"--set=embedder.device={device}", steps=20, **keys))

    identity = ResNet(tmp_path / "w").sopd_identify()
    assert (Metadata.of(tmp_path / "w").block, identity.any_length) == (8000, True)
    assert identity.cohort.shape == (4, 512)
    assert identity.cosines.stranger < identity.cosines.own
    embed = BlockPooling(EagerNetwork(tmp_path / "w", torch.device("cpu")).start, 8000)
    her, him, noise = (
        unit(embed(audio[: 4 * RATE].reshape(4, RATE).astype("f4")))
        for audio in (speech[RATE:], speech[11 * RATE :], hiss[16 * RATE :])
    )
    assert (her @ identity.axis).mean() < 0 < (him @ identity.axis).mean()
    # Whitening centres the embeddings, which otherwise all point much the same way.
    assert (her @ him.T).mean() < 0.2
    *weights, bias = identity.speech
    assert (noise @ weights).mean() < -bias < (np.vstack([her, him]) @ weights).mean()


def test_a_time_budget_ends_the_run_and_a_longer_one_resumes_it(manifest, tmp_path):
    (first,) = run_json(*train(manifest, tmp_path / "w", "--minutes", 0.01))
    weights = checkpoints.load(tmp_path / "w").state_dict()
    assert first["minutes"] >= 0.01

    again = run(*train(manifest, tmp_path / "w", "--minutes", 0.01))
    assert f"resuming at step {first['steps']}" in again.stderr
    torch.testing.assert_close(checkpoints.load(tmp_path / "w").state_dict(), weights)

    (more,) = run_json(*train(manifest, tmp_path / "w", steps=first["steps"] + 2))
    assert more["steps"] == first["steps"] + 2
    assert not torch.equal(
        checkpoints.load(tmp_path / "w").trunk.conv1.weight, weights["trunk.conv1.weight"]
    )

    assert "another corpus" in refusal(*train(manifest, tmp_path / "w", separate="gender"))


def test_worker_processes_draw_the_batches_that_the_trainer_would(manifest, tmp_path):
    recordings = Recordings(open_corpus(manifest), tmp_path, [1, 1.1])
    batches = Batches(recordings, Augmenter(np.eye(1, 801, dtype="f4"), tone(50, 2)), 4, seed=0)
    here, there = (list(batches.load([(0, 1), (1, 1), (2, 2)], workers)) for workers in (0, 1))
    torch.testing.assert_close(there, here, atol=0.02, rtol=0)  # A codec may round either way.
    assert not torch.equal(here[0].crops, here[1].crops)


def test_training_without_speakers_says_what_it_needs(tmp_path):
    assert "`speaker`" in refusal("train", sopd.DEMO_AUDIO, "-o", tmp_path / "w")


def test_training_starts_from_given_weights(manifest, tmp_path):
    start = ResNetSE34L()
    checkpoints.save(start, tmp_path / "start")
    given = f"--set=embedder.weights={tmp_path / 'start'}"
    run_json(*train(manifest, tmp_path / "w", given, steps=1))
    trained = checkpoints.load(tmp_path / "w")
    torch.testing.assert_close(trained.trunk.fc.weight, start.trunk.fc.weight, atol=1e-3, rtol=0)


def test_fine_tuning_first_fits_each_loss_to_the_network(manifest, tmp_path):
    start = "--set=embedder.weights=starter-3"
    keys = {"margin": 0, "separate": "gender", "block": 1, "augment": False, "steps": 1}
    options = start, "--teacher", PLUGINS / "centroid.py"
    (losses,) = (
        each["losses"] for each in run_json(*train(manifest, tmp_path / "w", *options, **keys))
    )
    # Random parameters would give at least 0.25 log 4, about 1, and about 4.
    assert losses["margin"] < 0.2
    assert losses["separation"] < 0.5
    assert losses["distillation"] < 3
