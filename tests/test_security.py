"""No one is let in, and nothing goes out."""

import os
import shutil
import sys
from contextlib import suppress

import pytest
import zmq

import sopd
from helpers import (
    RATE,
    SOPD,
    free_port,
    message,
    refusal,
    require,
    run,
    run_json,
    running,
    spans,
    tone,
    until,
)
from sopd.bus.keys import as_client


@pytest.fixture
def keys(tmp_path):
    run_json("keygen", "daemon", "allowed/friend", "stranger", cwd=tmp_path)
    return tmp_path


def test_a_secret_is_its_owners_alone_and_is_never_overwritten(keys):
    assert (keys / "daemon.key_secret").stat().st_mode & 0o777 == 0o600
    assert "secret" not in (keys / "daemon.key").read_text()
    assert "exists already" in refusal("keygen", "daemon", cwd=keys)


def test_beyond_loopback_a_bus_needs_keys_and_a_list_of_clients(tones, keys):
    command = "run", "-c", tones, "--bus", f"tcp://0.0.0.0:{free_port()}"
    assert "sopd keygen" in refusal(*command)
    assert "curve.clients" in refusal(*command, "--set=curve.secret=daemon.key_secret", cwd=keys)


def test_an_unlisted_key_can_neither_send_listen_nor_control(tones, keys):
    port, server = free_port(), keys / "daemon.key"
    settings = "--set=curve.secret=daemon.key_secret", "--set=curve.clients=allowed"
    friend = {"secret": keys / "allowed/friend.key_secret", "server": server}
    stranger = {"secret": keys / "stranger.key_secret", "server": server}
    bus = f"tcp://127.0.0.1:{port}"
    with (
        running("-c", tones, *settings, bus=bus, keys=friend, cwd=keys) as daemon,
        zmq.Context() as context,
    ):
        events, outsiders = daemon.client.subscribe(), []
        for options in ({}, as_client(**stranger)):
            push, sub, req = sockets = [context.socket(k) for k in (zmq.PUSH, zmq.SUB, zmq.REQ)]
            for offset, socket in enumerate(sockets):
                for option, value in (options | {zmq.LINGER: 0}).items():
                    socket.set(option, value)
                socket.connect(f"tcp://127.0.0.1:{port + offset}")
            sub.subscribe("")
            with suppress(zmq.Again):  # It may have been turned away already.
                push.send_multipart(message(tone(250, 4).tobytes(), stream="intruder"), zmq.NOBLOCK)
            with suppress(zmq.Again):
                req.send_json({"command": "status"}, zmq.NOBLOCK)
            outsiders += sockets
        until(events, "heartbeat", count=3)
        assert spans(daemon.client.analyze("s", tones.with_name("200.wav"))) == [(0, 1)]
        assert daemon.client.status()["audio"]["received"] == 1
        assert not any(socket.poll(0) for socket in outsiders)
        for socket in outsiders:
            socket.close()

        shutil.copy(keys / "stranger.key", keys / "allowed")
        daemon.client.reload()
        flags = [f"--set=curve.{key}={file}" for key, file in stranger.items()]
        assert run_json("status", "--bus", bus, *flags)[0]["ok"]


def test_ids_that_look_alike_have_topics_of_their_own(tones):
    with running("-c", tones) as daemon:
        events = daemon.client.subscribe("a/b")
        for name in ("a%2Fb", "a/b"):
            daemon.client.send(name, tone(250, 1), RATE, end=True)
        assert {event["stream"] for event in until(events, "stream_end")} == {"a/b"}


# Every address is made local to the namespace, so that any attempt shows as a packet on loopback.
SNIFFER = """
import socket, subprocess, sys
for line in ("link set lo up", "route add local default dev lo"):
    subprocess.run(["ip", *line.split()], check=True)
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
subprocess.run(sys.argv[1], shell=True, check=True, stdout=subprocess.DEVNULL)
wire.settimeout(0.5)
try:
    print(len(wire.recv(9999)))
except TimeoutError:
    print("silent")
"""


def test_nothing_phones_home(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net"]
    works = (
        shutil.which("ip")
        and shutil.which("unshare")
        and not run("true", command=isolated).returncode
    )
    require(works, "needs iproute2, and unshare with user namespaces")
    unset = ("CI", "XDG_CACHE_HOME", "ORT_DISABLE_TELEMETRY", "HF_HOME")
    environment = {k: v for k, v in os.environ.items() if k not in unset} | {"HOME": str(tmp_path)}

    def traffic(script):
        command = [*isolated, sys.executable, "-c", SNIFFER]
        result = run(script, command=command, env=environment, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    to_itself = "from socket import *; s = socket(type=SOCK_DGRAM); s.bind(('127.0.0.1', 0)); "
    assert (
        traffic(f'{sys.executable} -c "{to_itself}s.sendto(bytes(1), s.getsockname())"') != "silent"
    )
    commands = [
        "demo",
        f"fit {sopd.DEMO_AUDIO} -o a.sopd",
        "report a.sopd -o r.html",
        "models",
        "plugins",
    ]
    assert traffic(" && ".join(f"{' '.join(SOPD)} {command}" for command in commands)) == "silent"
    assert {path.name for path in tmp_path.iterdir()} == {".cache", "a.sopd", "r.html"}
