import sys
from importlib.metadata import version

import numpy as np
import pytest
import soundfile

from helpers import RATE, refusal, run, run_json, silence, tone


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("dance", "No such command"),
        ("fit x.npy", "--output"),
        ("analyze absent.wav", "absent.wav does not exist"),
        ("analyze junk.wav", "cannot read junk.wav as audio"),
        ("inspect junk.wav", "not an atlas"),
        ("inspect absent.sopd", "no atlas at absent.sopd"),
        ("inspect -c absent.yaml", "absent.yaml: No such file"),
        ("inspect --set window", "KEY=VALUE"),
        ("embed junk.wav -o absent/x.npy", "cannot write"),
        ("fit empty.wav -o empty.wav", "is an input"),
        ("embed . -o junk.wav", "is a recording"),
        ("inspect --set atlas=2027-13-01", "quote it"),
        ("embed empty.wav -o x.npy", "empty.wav holds no samples"),
        ("fit empty.wav -o a.sopd", "found no speech"),
        ("status --bus kitchen", "not a bus address"),
        ("send empty.wav --bus ipc://nobody", "no daemon answers"),
        (f"run --bus ipc://{'long' * 30}", "too long"),
    ],
)
def test_a_mistake_is_one_clear_line(tmp_path_factory, arguments, cause):
    folder = tmp_path_factory.mktemp("m")
    (folder / "junk.wav").write_text("not audio")
    soundfile.write(folder / "empty.wav", silence(0), RATE)
    assert cause in refusal(*arguments.split(), cwd=folder)


def test_an_unreadable_file_does_not_stop_the_others(tones, tmp_path):
    (tmp_path / "junk.wav").write_text("not audio")
    result = run("analyze", tmp_path / "junk.wav", tones.with_name("200.wav"), "-c", tones)
    assert result.returncode == 1
    assert "pitch=low" in result.stdout
    assert "junk.wav" in result.stderr


def test_embed_gives_the_mean_of_each_files_windows_in_order(tones, tmp_path):
    sweep = np.concatenate([tone(200, 2), tone(2000, 3)])
    clips = [sweep, sweep[: 4 * RATE], sweep[RATE:], sweep[:800], silence(2)]
    for index, clip in enumerate(clips):
        soundfile.write(tmp_path / f"{9 - index}.wav", clip, RATE, "FLOAT")
    files = [tmp_path / f"{9 - index}.wav" for index in range(len(clips))]
    run_json("embed", *files, "-o", tmp_path / "x.npy", "-c", tones)
    whole, first, second, short, _ = np.load(tmp_path / "x.npy")
    np.testing.assert_allclose(whole, (first + second) / 2, rtol=1e-6)
    # Repeated, a whole number of periods is a pure tone. Padded with zeros it would not be.
    assert np.arctan2(short[1], short[0]) == pytest.approx(3 * 200 / 8000, rel=1e-4)


def test_fit_and_inspect_draw_the_tree(tmp_path):
    np.save(tmp_path / "x.npy", np.array([0, 1, 2, 3, 4, 10, 11, 12, 50, 51, 52, 53.0])[:, None])
    (tmp_path / "l.csv").write_text("\n".join(["gender,age", *(f"{g},0" for g in "fffffffmmmmm")]))
    arguments = "--labels l.csv --label gender --min-size 3 --set normalize=false"
    (fitted,) = run_json("fit", "x.npy", "-o", "a.sopd", *arguments.split(), cwd=tmp_path)
    assert run_json("inspect", tmp_path / "a.sopd") == [fitted]
    lines = run("inspect", tmp_path / "a.sopd").stdout.splitlines()
    assert lines[3].endswith("  unexplained: nothing measured sets it apart")
    assert [line[:72].rstrip() for line in lines] == [
        "12 embeddings, 4 patterns of 3 or more",
        "pattern   size  birth   stability  label     L-score",
        "├─ #1     8     38.000  0.95       gender=f  0.875, limited by precision",
        "│  ├─ #2  5     6.000   0.86",
        "│  └─ #3  3     6.000   0.64",
        "└─ #4     4     38.000  0.88       gender=m  0.800, limited by recall",
    ]


def test_help_imports_no_numerical_library():
    result = run("-X", "importtime", "-m", "sopd", "--help", command=[sys.executable])
    assert "Usage" in result.stdout
    assert "typer" in result.stderr
    assert "numpy" not in result.stderr


def test_the_version_is_the_packages():
    assert run("--version").stdout == f"sopd {version('sopd')}\n"


def test_a_missing_input_is_not_blamed_on_the_output(tmp_path):
    assert "nope.json" in refusal("report", "--eval", "nope.json", "-o", tmp_path / "r.html")
