"""Where the three sockets of a bus are."""

import ipaddress
import os
import re
import socket
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import platformdirs
import zmq

from sopd.base.errors import SopdError
from sopd.base.system import require_posix

Channel = Literal["audio", "events", "control"]
CHANNELS: tuple[Channel, ...] = ("audio", "events", "control")

_KEEPALIVE = 10, 3, 4
"""Probe a peer after 10 s of silence, then every 3 s, and give up after 4 probes go unanswered."""


@dataclass(frozen=True)
class IpcBus:
    folder: Path

    def endpoint(self, channel: Channel) -> str:
        return f"ipc://{self.folder / channel}"

    def __str__(self) -> str:
        return f"ipc://{self.folder}"


@dataclass(frozen=True)
class TcpBus:
    host: str
    port: int

    def endpoint(self, channel: Channel) -> str:
        return f"tcp://{self.host}:{self.port + CHANNELS.index(channel)}"

    def __str__(self) -> str:
        return self.endpoint("audio")


Bus = IpcBus | TcpBus


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(str(host).strip("[]")).is_loopback
    return host == "localhost"


def parse_bus(address: str | None) -> Bus:
    """Parse `ipc://DIR` or `tcp://HOST:PORT`. None gives this user's private bus."""
    if address is None or address.startswith("ipc://"):
        require_posix("a local bus", "reach the daemon with --bus tcp://HOST:PORT")
    if address is None:
        return _ipc(_private_folder())
    if match := re.fullmatch(r"ipc://(.+)", address):
        return _ipc(Path(match[1]).expanduser().absolute())
    match = re.fullmatch(r"tcp://([\w.*-]+|\[[\da-fA-F:]+\]):(\d{1,5})", address)
    if match and 0 < int(match[2]) < 2**16 - 2:
        return TcpBus("127.0.0.1" if match[1] == "localhost" else match[1], int(match[2]))
    raise SopdError(f"{address!r} is not a bus address; write ipc://DIR or tcp://HOST:PORT")


def new_socket[S: zmq.Socket[Any]](
    context: zmq.Context[S], kind: int, bus: Bus, keys: Mapping[int, Any]
) -> S:
    made = context.socket(kind)
    made.linger = 0
    made.ipv6 = isinstance(bus, TcpBus) and bus.host.startswith("[")
    made.tcp_keepalive = 1  # ZMTP's own heartbeats can abort the process when a queue is full.
    made.tcp_keepalive_idle, made.tcp_keepalive_intvl, made.tcp_keepalive_cnt = _KEEPALIVE
    for option, value in keys.items():
        made.set(option, value)
    return made


def keep_alive(connection: socket.socket) -> None:
    """Give a plain TCP connection the keepalive of the bus's ZeroMQ sockets."""
    if connection.family != socket.AF_UNIX:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        idle = getattr(socket, "TCP_KEEPALIVE" if sys.platform == "darwin" else "TCP_KEEPIDLE")
        options = idle, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT
        for option, value in zip(options, _KEEPALIVE, strict=True):
            connection.setsockopt(socket.IPPROTO_TCP, option, value)


def _ipc(folder: Path) -> IpcBus:
    if len(os.fsencode(folder / "control")) > zmq.IPC_PATH_MAX_LEN:
        raise SopdError(f"{folder} is too long a path for a socket; choose a shorter --bus")
    return IpcBus(folder)


def _private_folder() -> Path:
    with warnings.catch_warnings(action="ignore"):  # About falling back to a temporary folder.
        folder = platformdirs.user_runtime_path("sopd")
    for path in (folder.parent, folder):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.lstat().st_uid not in (0, os.getuid()):
            raise SopdError(f"{path} belongs to another user; choose another --bus")
    folder.chmod(0o700)
    return folder
