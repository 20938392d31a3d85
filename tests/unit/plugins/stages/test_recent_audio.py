import numpy as np
import pytest

import sopd
from helpers import RATE
from sopd_plugins.stages.turns.audio import RecentAudio


@pytest.mark.parametrize("seed", range(5))
def test_any_span_that_is_not_forgotten_has_the_stream_s_own_samples(seed):
    random, stream = np.random.default_rng(seed), np.arange(40 * RATE, dtype=np.float32)
    audio, forgotten = RecentAudio(1), 1
    for end in range(2, 40):
        start = max(1, end - 4)
        audio.extend(sopd.Window("s", start, end, stream[start * RATE : end * RATE]))
        first, last = np.sort(random.integers(end * RATE + 1, size=2))
        expected = stream[max(first, forgotten * RATE) : last]
        np.testing.assert_array_equal(audio.between(first / RATE, last / RATE), expected)
        audio.forget_before(forgotten := max(forgotten, end - random.integers(9)))
