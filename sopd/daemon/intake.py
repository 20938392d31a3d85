"""Takes audio from the bus. Each sender's bytes are relayed to a PULL socket of its own.

One shared socket could only pause all senders or none, so a bulk sender would hold up live ones.
Here a sender is paused by not reading its connection, and ZeroMQ's own queue is always emptied.
"""

import math
import selectors
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import zmq

from sopd.base.records import Fault
from sopd.bus.address import keep_alive
from sopd.bus.audio import MAX_FRAME_BYTES, decode
from sopd.daemon.binding import MAX_SENDERS, Binding
from sopd.daemon.inbox import Inbox, Queue

_READ_BYTES = 2**17
_BULK_BYTES = 2**16
"""A read of this size suggests that more is coming at once."""
_LEAST_REST, _REST_FOR_EACH_SENDER, _MOST_REST = 0.002, 0.0004, 0.02
"""Seconds between sweeps. Reading all that has piled up costs far less than waking for each."""
_SWEEP_SECONDS = 0.02
_EVENTS, _READABLE, _MORE = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.RCVMORE)
_TOO_LARGE = (
    f"dropped a sender: its message is over {MAX_FRAME_BYTES // 2**20} MiB, "
    "or it is not a ZeroMQ PUSH socket with a key that is allowed"
)


class Intake:
    """Serves all the senders from one thread."""

    def __init__(self, binding: Binding, inbox: Inbox) -> None:
        self._binding, self._inbox = binding, inbox
        self._selector = selectors.DefaultSelector()
        self._listener: socket.socket | None = None
        self._senders: set[_Sender] = set()
        self._paused: set[_Sender] = set()
        self._faults = Queue()
        self._relayed_bytes = 0
        """The most that one read has given since the latest poll began."""
        self._behind_at = 0.0
        self._stops_from = self._stops_by = math.inf

    def stop(self, deadline: float) -> None:
        """Have `run` go on only while a paused sender is catching up, and not past a deadline."""
        self._stops_by, self._stops_from = deadline, time.monotonic() + 0.15

    def run(self) -> None:
        with self._selector:
            while time.monotonic() < min(
                max(self._stops_from, self._behind_at + 0.2), self._stops_by
            ):
                self._listen()
                self._resume()
                began = self._sweep()
                self._inbox.announce()
                rest = min(max(_LEAST_REST, _REST_FOR_EACH_SENDER * len(self._senders)), _MOST_REST)
                time.sleep(max(0, began + rest - time.monotonic()))
            for sender in list(self._senders):
                self._close(sender)
            self._binding.audio.close()

    def _sweep(self) -> float:
        """Wait for something to do, do all of it, and return when the wait ended."""
        self._poll(0 if self._paused else 0.05)
        began = time.monotonic()
        if self._relayed_bytes:
            self._poll(0.002)  # ZeroMQ's own thread needs a moment to make messages of the bytes.
        while self._relayed_bytes >= _BULK_BYTES and time.monotonic() < began + _SWEEP_SECONDS:
            self._poll(0.002)
        return began

    def _poll(self, timeout: float) -> None:
        self._relayed_bytes = 0
        for key, _ in self._selector.select(timeout):
            if key.data:  # Otherwise an earlier handler has closed the sender.
                key.data[0]()

    def _watch(self, source: Any, handler: Callable[[], None]) -> None:
        self._selector.register(source, selectors.EVENT_READ, [handler])

    def _unwatch(self, source: Any) -> None:
        with suppress(KeyError):
            self._selector.unregister(source).data.clear()

    def _listen(self) -> None:
        """Watch the audio socket, which is replaced if its file has been deleted."""
        if (listener := self._binding.audio) is not self._listener:
            if self._listener:
                self._unwatch(self._listener)
                self._listener.close()
            self._listener = listener
            self._watch(listener, partial(self._accept, listener))

    def _accept(self, listener: socket.socket) -> None:
        for _ in range(64):
            try:
                self._open(listener.accept()[0])
            except BlockingIOError:
                return
            except (OSError, zmq.ZMQError) as error:
                self._inbox.put(Fault(f"cannot take a sender's audio: {error}"), self._faults)
                return

    def _open(self, connection: socket.socket) -> None:
        if len(self._senders) >= MAX_SENDERS:
            connection.close()
            message = f"{MAX_SENDERS} senders are connected, which is the limit"
            self._inbox.put(Fault(message), self._faults)
            return
        self._senders.add(sender := _Sender(connection, self._binding))
        self._watch(sender.outer, partial(self._relay, sender))
        self._watch(sender.inner, partial(self._reply, sender))
        self._watch(sender.pull.fileno(), partial(self._receive, sender))
        self._receive(sender)  # ZeroMQ signals on the descriptor only after a look at the socket.

    def _relay(self, sender: _Sender) -> None:
        try:
            data = sender.outer.recv(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._relayed_bytes = max(self._relayed_bytes, len(data))
        # ZeroMQ limits each frame, but would buffer any number of them in one message.
        sender.unfinished_bytes += len(data)
        with suppress(OSError):  # ZeroMQ has hung up, which `_reply` will find.
            if data and sender.unfinished_bytes <= MAX_FRAME_BYTES + 2**22:
                sender.inner.sendall(data)
            else:
                sender.has_left = not data
                self._unwatch(sender.outer)
                sender.inner.shutdown(socket.SHUT_WR)

    def _reply(self, sender: _Sender) -> None:
        """Pass ZeroMQ's handshake back to the sender, and close once ZeroMQ has hung up."""
        data = b""
        with suppress(OSError):
            data = sender.inner.recv(_READ_BYTES)
            sender.outer.send(data)
        if not data:
            self._receive(sender)  # It queues its last messages before it hangs up.
            if not sender.has_left:
                self._inbox.put(Fault(_TOO_LARGE), sender.queue)
            self._close(sender)

    def _receive(self, sender: _Sender) -> None:
        pull = sender.pull
        while pull.get(_EVENTS) & _READABLE:
            sender.unfinished_bytes, frames = 0, [pull.recv()]
            while pull.get(_MORE):
                frames.append(pull.recv())
            for item in decode(frames):
                self._inbox.put(item, sender.queue)
        if sender not in self._paused and not self._inbox.has_room(sender.queue):
            self._paused.add(sender)
            self._unwatch(sender.outer)

    def _resume(self) -> None:
        for sender in list(self._paused):
            self._behind_at = time.monotonic()
            if self._inbox.has_room(sender.queue):
                self._paused.remove(sender)
                self._watch(sender.outer, partial(self._relay, sender))

    def _close(self, sender: _Sender) -> None:
        for source in (sender.outer, sender.inner, sender.pull.fileno()):
            self._unwatch(source)
        self._senders.remove(sender)
        self._paused.discard(sender)
        sender.close()


class _Sender:
    """`outer` is the sender's connection, and `inner` is connected to the PULL socket."""

    def __init__(self, outer: socket.socket, binding: Binding) -> None:
        self.queue = Queue()
        self.has_left = False
        self.unfinished_bytes = 0
        with ExitStack() as stack:
            self.outer = stack.enter_context(outer)
            self.inner = stack.enter_context(socket.socket(socket.AF_UNIX))
            self.pull: Any = stack.enter_context(binding.new_socket(zmq.PULL))
            outer.setblocking(False)
            keep_alive(outer)
            # With no limit on its queue ZeroMQ always reads, so a send to it never waits long.
            self.pull.maxmsgsize, self.pull.rcvhwm = MAX_FRAME_BYTES, 0
            # A socket's path is short, and TMPDIR may not be.
            with TemporaryDirectory(prefix="sopd-", dir="/tmp") as folder:
                self.pull.bind(f"ipc://{folder}/s")
                self.inner.connect(f"{folder}/s")
            self.close = stack.pop_all().close
