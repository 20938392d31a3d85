import shutil

import numpy as np
import pytest
import soundfile

import sopd
from helpers import RATE, ROOT, run, run_json, tone

RAW = {"normalize": False}


@pytest.fixture(scope="module")
def atlas():
    """f at 0..12, born at 28, holds `f & UK` at 0..2 and `f & US` at 10..12, born at 8."""
    points = np.array([0, 1, 2, 10, 11, 12, 40, 41, 42.0])[:, None]
    labels = {
        "gender": list("ffffffmmm"),
        "nation": ["UK"] * 3 + ["US"] * 3 + ["UK", "US", "IE"],
        "speaker": list("abcdefghi"),
    }
    return sopd.fit(points, labels, min_size=3, config=RAW)


UNSEEN = np.array([[-1.0], [-9], [13], [100]])
TRUTH = {"gender": list("FFmm"), "nation": ["uk", "UK", "", "US"], "speaker": list("wxyz")}


def test_the_metrics_match_a_case_worked_by_hand(atlas):
    config = {"recognizer.magnitude": 0.25}
    results = sopd.evaluate(UNSEEN, atlas, TRUTH, config=config)
    assert list(results) == ["hcna-empirical", "hcna-fixed", "hcna-gcr", "calibrated"]
    empirical, fixed = results["hcna-empirical"], results["hcna-fixed"]
    assert empirical["path_completeness"] == (1 + 0.5 + 1 + 0) / 4
    assert empirical["extrapolation_magnitude"] == 0
    assert empirical["recall"] == {"gender": 2 / 4, "nation": 1 / 3}
    assert empirical["precision"] == {"gender": 2 / 3, "nation": 1}
    assert empirical["atomic_recall"] == pytest.approx((2 / 4 + 1 / 3) / 2)
    assert (fixed["extrapolation_magnitude"], fixed["recall"]["nation"]) == (0.25, 2 / 3)


def test_intervals_resample_speakers_and_not_rows(atlas):
    def interval(speakers):
        truth = {"gender": ["f"] * 200 + ["m"] * 200, "speaker": speakers}
        results = sopd.evaluate(np.zeros((400, 1)), atlas, truth, recognizers=["hcna-gcr"])
        return results["hcna-gcr"]["intervals"]["recall"]["gender"]

    assert interval(np.arange(400)) == pytest.approx([0.451, 0.549], abs=0.01)
    assert interval(np.arange(400) // 100) == [0, 1]


def test_the_fixed_magnitude_can_match_gcrs():
    random = np.random.default_rng(0)
    points = random.normal(size=(2, 16))[np.arange(200) % 2] + random.normal(0, 0.2, (200, 16))
    results = sopd.evaluate(points[100:], sopd.fit(points[:100]), match_magnitude=True)
    fixed, gcr = (results[name]["extrapolation_magnitude"] for name in ("hcna-fixed", "hcna-gcr"))
    assert fixed == pytest.approx(gcr)
    assert abs(gcr) > 1e-3


def test_an_overlap_of_speakers_is_said_though_the_atlas_keeps_no_names(tmp_path):
    np.save(tmp_path / "x.npy", np.eye(3))
    (tmp_path / "known.csv").write_text("speaker,age\nMarigold,1\nbo,2\nbo,2")
    (tmp_path / "unseen.csv").write_text("speaker,age\nmarigold,1\ncy,2\ndi,2")
    run_json("fit", "x.npy", "--labels", "known.csv", "-o", "a.sopd", cwd=tmp_path)
    result = run("eval", "x.npy", "--labels", "unseen.csv", "--atlas", "a.sopd", cwd=tmp_path)
    assert "overlap (1, such as marigold)" in result.stderr
    assert "overlap (1)" in result.stdout
    assert b"arigold" not in (tmp_path / "a.sopd").read_bytes()


def test_the_papers_protocol_runs_on_voxcelebs_own_layout(data, tones, tmp_path):
    # The tables say that the first of each pair is male and the second female.
    people = {"vox1/wav": ("id10001", "id10006"), "vox2/aac": ("id00012", "id00024")}
    for root, speakers in people.items():
        for speaker, hertz in zip(speakers, (200, 3000), strict=True):
            (video := tmp_path / root / speaker / "1zcIwhmdeo4").mkdir(parents=True)
            soundfile.write(video / "00001.wav", tone(hertz, 6) + tone(hertz + 9, 6) / 3, RATE)
    shutil.copytree(data / "label-files", tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    tmp_path.chmod(0o700)
    embedder = f"--set=embedder={ROOT / 'tests/plugins/centroid.py'}"
    common = "-c", ROOT / "config/paper.yaml", embedder
    fit = "fit vox1 --labels vox1_meta.csv -o a.sopd --min-size 10"
    (atlas,) = run_json(*fit.split(), *common, cwd=tmp_path)
    assert (atlas["count"], atlas["speakers"], atlas["columns"]) == (
        20,
        2,
        ["gender", "nationality"],
    )
    (results,) = run_json(
        *["eval", "vox2", "--labels", "vox2_meta.csv", "--atlas", "a.sopd"], *common, cwd=tmp_path
    )
    assert results["hcna-gcr"]["recall"] == {"gender": 1}
