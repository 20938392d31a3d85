"""What must work on Windows, imitated here by taking away what its Python lacks."""

import sys

import numpy as np
import pytest

import sopd
from helpers import assert_demo_is_labelled_rightly, free_port, refusal, run, run_json, running

# Libraries choose their own system calls when they are imported, so they come first.
WITHOUT_POSIX = """
import asyncio, concurrent.futures.thread, os, select, signal, socket, subprocess, sys, sysconfig
import av, filelock, platformdirs, scipy.fft, scipy.sparse, soundfile, threadpoolctl, typer
import zmq.auth, pydantic, zoneinfo, rich.progress, sopd_plugins.common.runtime
lacking = {
    os: "pread pwrite preadv getuid geteuid fchmod fork killpg setsid sysconf uname mkfifo nice "
    "sched_getaffinity O_NOFOLLOW O_NONBLOCK O_CLOEXEC O_DIRECTORY",
    select: "poll epoll",
    signal: "SIGHUP SIGKILL SIGPIPE SIGUSR1 alarm pthread_sigmask",
    socket: "AF_UNIX",
}
for module, names in lacking.items():
    for name in names.split():
        delattr(module, name)
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
sys.platform, os.process_cpu_count = "win32", os.cpu_count
from sopd.cli.main import main
main()
"""
WINDOWS = {"command": [sys.executable, "-c", WITHOUT_POSIX]}


def test_fit_and_analyze_make_no_posix_call(tmp_path):
    run_json("fit", sopd.DEMO_AUDIO, "-o", tmp_path / "a.sopd", **WINDOWS)
    assert sopd.Atlas.load(tmp_path / "a.sopd").embeddings.size
    assert_demo_is_labelled_rightly(run_json("analyze", sopd.DEMO_AUDIO, **WINDOWS))


def test_the_tcp_client_makes_no_posix_call(tones, tmp_path):
    (tmp_path / "pcm").write_bytes(np.zeros(1600, "<i2").tobytes())
    with running("-c", tones, bus=f"tcp://127.0.0.1:{free_port()}") as daemon:
        events = run_json("send", tones.with_name("200.wav"), "--bus", daemon.bus, **WINDOWS)
        assert events[1]["labels"] == {"pitch": "low"}
        with (tmp_path / "pcm").open("rb") as pcm:
            result = run("send", "-", "--bus", daemon.bus, stdin=pcm, **WINDOWS)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("command", "advice"), [("run", "WSL"), ("demo", "WSL"), ("status", "--bus tcp://")]
)
def test_what_needs_posix_says_so(command, advice):
    line = refusal(command, **WINDOWS)
    assert "does not work on Windows" in line
    assert advice in line
