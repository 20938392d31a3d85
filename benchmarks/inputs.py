"""What the benchmarks work on, made from seeds and the bundled sample."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

import sopd

RATE = sopd.SAMPLE_RATE


def talk(seconds: float, seed: int) -> sopd.Floats:
    """Unbroken speech, at a pitch of its own and over a little noise."""
    random = np.random.default_rng(seed)
    demo = sopd.read_audio(sopd.DEMO_AUDIO)
    speech = np.concatenate([demo[RATE // 2 : 17 * RATE // 2], demo[11 * RATE : 17 * RATE]])
    speech = soxr.resample(
        np.roll(speech, random.integers(len(speech))), random.uniform(0.9, 1.1), 1
    )
    count = round(seconds * RATE)
    return np.resize(speech, count) + 0.002 * random.standard_normal(count, np.float32)


def clips(folder: Path, count: int, seconds: float = 4) -> list[Path]:
    folder.mkdir(exist_ok=True)
    talks = [talk(15 + seconds, seed) for seed in range(16)]
    paths = [folder / f"{index:05}.wav" for index in range(count)]
    for index, path in enumerate(paths):
        samples = talks[index % 16][index * 997 % (15 * RATE) :][: round(seconds * RATE)]
        soundfile.write(path, samples, RATE)
    return paths


def embeddings(count: int, rank: int) -> sopd.Floats:
    """Unit vectors of 512 numbers: 40 for each speaker, and the speakers in 8 loose groups.

    At a rank under 512 they come out of a linear layer, as ResNetSE34L's do from one of 128.
    """
    random = np.random.default_rng(0)
    speakers = random.standard_normal((count // 40, rank), np.float32)
    speakers += random.standard_normal((8, rank), np.float32)[random.integers(8, size=count // 40)]
    points = random.standard_normal((count, rank), np.float32)
    points += 1.4 * speakers[random.integers(len(speakers), size=count)]
    if rank < 512:
        points = points @ random.standard_normal((rank, 512), np.float32)
        points += random.standard_normal(512, np.float32)
    points /= np.sqrt(np.vecdot(points, points))[:, None]
    return points
