"""Clocks, and the rows of the table."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SOPD = [sys.executable, "-m", "sopd"]


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""


def beside(work: str, ours: float, peer: str, theirs: float) -> Row:
    return Row(work, duration(ours), f"{peer}: {duration(theirs)}", f"{theirs / ours:.1f}x")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def best_of(repeats: int, work: Callable[[], object]) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def command(*arguments: object, folder: Path | None = None) -> None:
    line = [*SOPD, *map(str, arguments)]
    result = subprocess.run(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert not result.returncode, result.stderr


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """The most resident memory that a process has by the time that it ends."""
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, megabytes(process.pid, "VmHWM"))
        time.sleep(0.02)
    return peak


def megabytes(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    sizes = [line.split()[1] for line in status if line.startswith(field)]
    return int(sizes[0]) * 1024 / 1e6 if sizes else 0.0
