import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml
import zmq
from hypothesis import settings

pytest.register_assert_rewrite("helpers")

import sopd  # noqa: E402
from atlases import TRIOS  # noqa: E402
from helpers import PLUGINS, RATE, ROOT, FitJob, require, tone  # noqa: E402

# Mirrors of Hugging Face ask for a timeout of decades, which overflows in its HTTP client.
os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 10)), 3600))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "HF_HOME", os.environ.get("HF_HOME", str(Path("~/.cache/huggingface").expanduser()))
        )
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "needs the speech and reference data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def speech():
    return sopd.read_audio(sopd.DEMO_AUDIO)


@pytest.fixture(scope="module")
def browser(speech, tmp_path_factory):
    """Real Chromium. Its microphone hears the demo sample's female voice, over and over."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "needs Chromium on the PATH (apt install chromium)")
    heard = tmp_path_factory.mktemp("microphone") / "her.wav"
    soundfile.write(heard, speech[RATE // 2 : 9 * RATE], RATE)
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={heard}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    """A page with its own cookies. A script's error, in any of its tabs, fails the test."""
    errors = []
    with browser.new_context(permissions=["microphone"]) as context:
        context.on("weberror", lambda failure: errors.append(failure.error))
        yield context.new_page()
    assert errors == []


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    """A config whose "speech" is any sound, and whose atlas tells low tones from high ones.

    It has full windows only and no turns, so that a test has few events to account for.
    """
    folder = tmp_path_factory.mktemp("tones")
    rows = ["path,pitch"]
    for pitch, lowest in (("low", 200), ("high", 3000)):
        for hertz in np.arange(6) * 20 + lowest:
            soundfile.write(folder / f"{hertz}.wav", tone(hertz, 1), RATE)
            rows.append(f"{hertz}.wav,{pitch}")
    (folder / "known.csv").write_text("\n".join(rows))
    plugins = {"detector": str(PLUGINS / "loudness.py"), "embedder": str(PLUGINS / "centroid.py")}
    sopd.fit(folder / "known.csv", min_size=6, config=plugins).save(folder / "tones.sopd")
    keys = {"atlas": "tones.sopd", "window": {"first": None}, "disable": ["turns"]}
    (folder / "tones.yaml").write_text(yaml.safe_dump(keys | plugins))
    return folder / "tones.yaml"


@pytest.fixture
def connect():
    """Plain ZeroMQ sockets, as a program written from the protocol alone would use."""
    context, sockets = zmq.Context(), []

    def connect(daemon, kind, channel):
        sockets.append(context.socket(kind))
        sockets[-1].rcvtimeo = 30_000
        sockets[-1].connect(f"{daemon.bus}/{channel}")
        return sockets[-1]

    yield connect
    context.destroy(linger=0)


@pytest.fixture
def job(tmp_path):
    return FitJob(tmp_path)


@pytest.fixture(scope="module")
def home(speech, tmp_path_factory):
    """Four microphones near each of the demo's voices, at several gains and up to 90 ms apart."""
    folder, random = tmp_path_factory.mktemp("home"), np.random.default_rng(0)
    her, him = (np.resize(speech[a:b], 24 * RATE) for a, b in ((8000, 138_000), (165_000, 280_000)))
    for number in range(4):
        for name, near, far in (("her", her, him), ("him", him, her)):
            heard = np.roll(near + 0.02 * 2**number * far, number * 480) / 2**number
            noisy = heard + random.normal(0, 1e-4, len(heard))
            soundfile.write(folder / f"{name}-{number}.wav", noisy, RATE)
    return folder


@pytest.fixture
def atlas():
    """An atlas of two patterns, the two trios of `TRIOS`."""
    return sopd.fit(TRIOS, min_size=3, config={"normalize": False})


@pytest.fixture
def plugin(tmp_path):
    """Writes a plugin's code to a file, and returns its path."""

    def write(code):
        (tmp_path / "mine.py").write_text(f"import sopd\n{code}")
        return str(tmp_path / "mine.py")

    return write


@pytest.fixture
def clips(speech, tmp_path):
    """A folder with the demo's two voices, and one window of the first."""
    for name, start in (("female", 1), ("male", 11)):
        soundfile.write(tmp_path / f"{name}.wav", speech[start * RATE :][: 6 * RATE], RATE, "FLOAT")
    soundfile.write(tmp_path / "one.wav", speech[RATE : 5 * RATE], RATE, "FLOAT")
    return tmp_path


@pytest.fixture
def saved(tmp_path):
    """A small atlas with awkward labels, and its file."""
    points = np.random.default_rng(0).normal(size=(30, 4)) + np.repeat([[9], [-9]], 15, axis=0)
    atlas = sopd.fit(points, {"näme": ["Zoë"] * 15 + [""] + ["NA"] * 14}, min_size=10)
    atlas.save(tmp_path / "a.sopd")
    return atlas, tmp_path / "a.sopd"
