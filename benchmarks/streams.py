"""Channels, senders' own data, embeddings and the Python streaming interfaces, small and large."""

import asyncio
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
import soxr

import sopd
from benchmarks import inputs
from benchmarks.inputs import RATE
from benchmarks.measuring import SOPD, Row, best_of, command, duration
from benchmarks.versions import daemon

SMALL, LARGE = 4, 600
"""Seconds of audio."""
_CHUNK = RATE // 50
_CONTEXT = {"start_time": 1.8e9, "meta": {"call": "a7", "line": 12}}


class _Timer:
    """Makes new audio for each run, as the embedder would remember an earlier run's blocks."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._seeds = folder, count()
        self.talk = np.empty(0, np.float32)

    def row(self, work: str, timed: Callable[[int], object]) -> Row:
        times = min(self._time(timed, SMALL) for _ in range(3)), self._time(timed, LARGE)
        return Row(f"{work}: {SMALL} s; {LARGE // 60} minutes", "; ".join(map(duration, times)))

    def _time(self, timed: Callable[[int], object], seconds: int) -> float:
        self.talk, other = (inputs.talk(seconds, next(self._seeds)) for _ in range(2))
        soundfile.write(self._folder / f"{seconds}.wav", np.c_[self.talk, other], RATE)
        narrow = soxr.resample(self.talk, RATE, 8000)
        for form, subtype in (("s16le", "PCM_16"), ("mulaw", "ULAW"), ("alaw", "ALAW")):
            soundfile.write(self._folder / f"{seconds}.{form}", narrow, 8000, subtype, format="RAW")
        return best_of(1, partial(timed, seconds))


def rows(folder: Path) -> Iterator[Row]:
    timer = _Timer(folder)

    def run(line: str, seconds: int) -> None:
        command(*line.format(f"{seconds}.wav").split(), folder=folder)

    def feed(analyzer: sopd.Analyzer, options: dict[str, object], seconds: int) -> None:
        for chunk in _chunks(timer.talk):
            analyzer.feed("s", chunk, RATE, **options)
        analyzer.finish()

    for keys in ("channel=mix", "channel=2", "channel=each", "embeddings=true"):
        work = partial(run, f"analyze {{}} --json --set={keys}")
        yield timer.row(f"`sopd analyze` of stereo, `{keys}`", work)
    yield timer.row(
        "`sopd embed --windows`", partial(run, "embed {} --windows -o e.npy --set=cache=0")
    )
    yield timer.row(
        "`sopd.embed_windows`",
        lambda seconds: sopd.embed_windows(folder / f"{seconds}.wav", config={"cache": False}),
    )
    plain = sopd.Analyzer()
    yield timer.row("`Analyzer.feed`, 20 ms at a time", partial(feed, plain, {}))
    yield timer.row("the same, each with `start_time` and `meta`", partial(feed, plain, _CONTEXT))
    with_embeddings = sopd.Analyzer(config={"embeddings": True})
    yield timer.row("the same, with `embeddings`", partial(feed, with_embeddings, {}))
    with daemon(bus := f"ipc://{folder}"):
        yield from _through_the_daemon(bus, folder, timer)


def _through_the_daemon(bus: str, folder: Path, timer: _Timer) -> Iterator[Row]:
    def pipe(form: str, seconds: int) -> None:
        with (folder / f"{seconds}.{form}").open() as raw:
            line = *SOPD, "send", "-", "--rate=8000", f"--format={form}", f"--bus={bus}"
            subprocess.run(line, stdin=raw, stderr=subprocess.DEVNULL, check=True)

    def send(options: dict[str, object], seconds: int) -> None:
        with sopd.Client(bus) as client:
            ends = client.subscribe("s", ["stream_end"])
            for chunk in _chunks(timer.talk):
                client.send("s", chunk, RATE, live=False, **options)
            client.send("s", np.empty(0), RATE, end=True)
            ends.get()

    async def send_with_asyncio(seconds: int) -> None:
        async with sopd.AsyncClient(bus) as client:
            ends = await client.subscribe("s", ["stream_end"])
            for chunk in _chunks(timer.talk):
                await client.send("s", chunk, RATE, live=False)
            await client.send("s", np.empty(0), RATE, end=True)
            await ends.get()

    def analyze(channel: str, seconds: int) -> None:
        with sopd.Client(bus) as client:
            list(client.analyze("s", folder / f"{seconds}.wav", channel=channel))

    async def analyze_with_asyncio(seconds: int) -> None:
        async with sopd.AsyncClient(bus) as client:
            _ = [event async for event in client.analyze("s", folder / f"{seconds}.wav")]

    for form in ("s16le", "mulaw", "alaw"):
        yield timer.row(f"`sopd send -` of `{form}` at 8 kHz", partial(pipe, form))
    yield timer.row("`Client.send`, 20 ms at a time", partial(send, {}))
    yield timer.row("the same, each with `start_time` and `meta`", partial(send, _CONTEXT))
    yield timer.row(
        "`AsyncClient.send`, 20 ms at a time", lambda s: asyncio.run(send_with_asyncio(s))
    )
    yield timer.row("`Client.analyze` of stereo", partial(analyze, "mix"))
    yield timer.row("the same, with `channel=each`", partial(analyze, "each"))
    yield timer.row(
        "`AsyncClient.analyze` of stereo", lambda s: asyncio.run(analyze_with_asyncio(s))
    )


def _chunks(talk: sopd.Floats) -> sopd.Floats:
    return talk.reshape(-1, _CHUNK)
