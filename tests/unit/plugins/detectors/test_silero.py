from importlib.metadata import distribution

import numpy as np
import pytest

import sopd
from sopd_plugins.common.runtime import Runner, core
from sopd_plugins.detectors.silero import CONTEXT, MODEL, Silero


@pytest.fixture(scope="module")
def frames():
    """Speech with no pause that would clear the detector's memory."""
    return sopd.read_audio(sopd.DEMO_AUDIO)[: 250 * 512].reshape(250, 512)


def in_runs(frames, seed, prefetch):
    silero, state = Silero(), {}
    ends = np.random.default_rng(seed).integers(1, 50, 30).cumsum()
    for run in np.split(frames, ends[ends < len(frames)]):
        if prefetch:
            silero.sopd_prefetch_frames(run, state)
            silero.sopd_detect_speech(0 * run, {})  # Another stream comes in between.
        yield from silero.sopd_detect_speech(run, state)


@pytest.mark.parametrize("seed", range(4))
def test_padded_runs_of_any_lengths_equal_the_published_model_in_one_run(frames, seed):
    published = Runner(core.read_model(str(distribution("silero-vad").locate_file(MODEL))))
    contexts = np.pad(frames[:-1, -CONTEXT:], ((1, 0), (0, 0)))
    expected, *_ = published(np.hstack([contexts, frames]), *np.zeros((2, 1, 1, 128), np.float32))
    found = list(in_runs(frames, seed, prefetch=False))
    assert expected.min() < 0.1 < 0.9 < expected.max()
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert list(in_runs(frames, seed, prefetch=True)) == found


def test_work_begun_on_other_frames_is_dropped(frames):
    silero, state, speech = Silero(), {}, frames[40:48]
    silero.sopd_prefetch_frames(0 * speech, state)
    found = silero.sopd_detect_speech(speech, state)
    np.testing.assert_array_equal(found, silero.sopd_detect_speech(speech, {}))
