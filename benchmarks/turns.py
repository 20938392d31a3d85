"""Diarization's speed beside senko, on the recorded calls joined into one file.

senko has no build for Python 3.14, so uv runs it in an environment of its own.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import sopd
from benchmarks.conditions import DATA, RATE
from benchmarks.measuring import Row, beside, best_of

_RUN = "run", "--quiet", "--no-project", "--isolated", "--python=3.13"
_SENKO = "--with=senko==0.2.2", "--with=torch<2.15"  # It needs TorchScript, which later ones lack.
_TIME_SENKO = """
import sys, timeit, senko
diarizer = senko.Diarizer(device="cpu")
print(timeit.timeit(lambda: diarizer.diarize(sys.argv[1]), number=1))
"""


def rows(folder: Path) -> Iterator[Row]:
    calls = sorted((DATA / "conversations/calls").glob("*.flac"))
    samples, path = np.concatenate([sopd.read_audio(call) for call in calls]), folder / "calls.wav"
    soundfile.write(path, samples, RATE, "PCM_16")
    peer = [sys.executable, "-m", "uv", *_RUN, *_SENKO, "python", "-c", _TIME_SENKO, path]
    theirs = float(subprocess.check_output(peer, cwd=folder).split()[-1])
    sopd.analyze(sopd.DEMO_AUDIO)
    # Both are warm. Each runs once, as sopd would remember the blocks of a first run.
    ours = best_of(1, partial(sopd.analyze, path))
    yield beside(
        f"the turns of {len(samples) / RATE / 60:.0f} minutes of calls", ours, "senko", theirs
    )
