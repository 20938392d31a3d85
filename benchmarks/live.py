"""Live streams through the real daemon, beside a plain loop over Silero and eager PyTorch."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path
from threading import Event, Thread

import numpy as np
import torch
import zmq

import sopd
from benchmarks import inputs
from benchmarks.inputs import RATE
from benchmarks.measuring import SOPD, Row, best_of, command, duration, megabytes
from benchmarks.peers import Eager

SECONDS, BLOCK = 20, RATE // 10
PATIENCE = 0.15
"""What 99% of events may take beyond an idle stream's median."""


def rows(folder: Path) -> Iterator[Row]:
    bus = f"ipc://{folder}"
    command("analyze", sopd.DEMO_AUDIO)
    began = time.monotonic()
    with daemon(bus) as pid:
        yield Row("warm start to the first heartbeat", duration(time.monotonic() - began))
        idle = float(np.median(_latencies(bus, streams=1)))
        yield Row("one idle stream, last sample to event, median", duration(idle))
        yield Row("resident memory with one stream", f"{megabytes(pid, 'VmHWM'):.0f} MB")
        yield Row("one live stream beside a bulk sender, at worst", duration(_beside_bulk(bus)))
        carried = 0
        for streams in (128, 160, 200, 250):
            late = float(np.quantile(_latencies(bus, streams), 0.99)) - idle
            memory = f"{megabytes(pid, 'VmHWM'):.0f} MB"
            yield Row(
                f"{streams} live streams, 99th percentile over idle", f"{duration(late)}, {memory}"
            )
            if late > PATIENCE:
                break
            carried = streams
    plain = 1 / _plain_second()
    yield Row(
        "live streams carried", str(carried), f"plain loop: {plain:.0f}", f"{carried / plain:.1f}x"
    )


@contextmanager
def daemon(bus: str, *arguments: str) -> Iterator[int]:
    command = [*SOPD, "run", "--bus", bus, *arguments]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            with sopd.Client(bus, timeout=60) as client:
                client.subscribe()
            yield process.pid
        finally:
            process.terminate()


def _beside_bulk(bus: str) -> float:
    done, talk = Event(), inputs.talk(60, seed=0)

    def flood() -> None:
        with sopd.Client(bus) as client:
            ended = client.subscribe("bulk", ["stream_end"])
            while not done.is_set():
                client.send("bulk", talk, RATE)
            client.send("bulk", talk[:0], RATE, end=True)
            ended.get(60)

    (sender := Thread(target=flood)).start()
    worst = max(_latencies(bus, streams=1))
    done.set()
    sender.join()
    return worst


def _latencies(bus: str, streams: int) -> list[float]:
    """Seconds from when each window's last sample was due to be sent to its event's arrival."""
    talks = [(inputs.talk(SECONDS, seed) * 2**15).round() / 2**15 for seed in range(8)]
    expected = [sum(e["type"] == "recognition" for e in sopd.analyze(t, rate=RATE)) for t in talks]
    with sopd.Client(bus) as client:
        events = client.subscribe(types=["recognition", "gap", "stream_end"])
        # Microphones are not in step, so each starts at its own moment within a hop.
        starts = time.monotonic() + 0.5 + np.arange(streams) / streams
        sender = Thread(target=_send, args=(bus, talks, starts))
        sender.start()
        latencies, ended = [], 0
        while ended < streams and (event := events.get(30)):
            if event["type"] == "recognition" and event["stream"].isdecimal():
                due = np.ceil(round(event["end"] * RATE) / BLOCK) * BLOCK / RATE
                latencies.append(time.monotonic() - starts[int(event["stream"])] - due)
            ended += event["type"] == "stream_end"
        sender.join()
    assert len(latencies) == sum(expected[index % 8] for index in range(streams)), (
        "events were lost"
    )
    return latencies


def _send(bus: str, talks: list[sopd.Floats], starts: sopd.Floats) -> None:
    """A connection for each microphone, and 100 ms of 16-bit samples in each message."""
    pcm = [(talk * 2**15).astype("<i2") for talk in talks]
    ends = range(BLOCK, SECONDS * RATE + 1, BLOCK)
    plan = sorted(
        (start + end / RATE, i, end) for i, start in enumerate(starts.tolist()) for end in ends
    )
    with zmq.Context() as context:
        sockets = [context.socket(zmq.PUSH) for _ in starts]
        for socket in sockets:
            socket.connect(f"{bus}/audio")
        for due, index, end in plan:
            with suppress(ValueError):  # It is due already.
                time.sleep(due - time.monotonic())
            header = {"stream": str(index), "rate": RATE, "channels": 1, "format": "s16le"}
            text = json.dumps(header | {"end": end == ends[-1]}).encode()
            sockets[index].send_multipart([text, pcm[index % 8][end - BLOCK : end].tobytes()])
        for socket in sockets:
            socket.close()


def _plain_second() -> float:
    """What one second of one stream costs: 31 frames of Silero and one window. No sockets."""
    silero = torch.jit.load(
        str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.jit"))
    )
    network, window = Eager(), torch.from_numpy(inputs.talk(4, seed=0))

    @torch.inference_mode()
    def ten_seconds() -> None:
        for _ in range(10):
            for frame in window[: 31 * 512].view(31, 512):
                silero(frame, RATE)
            network(window[None])

    return best_of(5, ten_seconds) / 10
