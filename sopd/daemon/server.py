"""The daemon. Its event loop serves the bus, and never runs a hook.

bus, source plugins  ->  inbox  ->  worker (the pipeline)  ->  events socket, sink plugins
(a thread each)                     (a thread)                 (the loop; a thread each)
"""

import asyncio
import json
import logging
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from sopd.bus.address import parse_bus
from sopd.config import Config
from sopd.daemon import sources
from sopd.daemon.binding import Sockets, bound
from sopd.daemon.inbox import Inbox
from sopd.daemon.sinks import Sink
from sopd.daemon.worker import Worker
from sopd.engine import Engine
from sopd.errors import SopdError
from sopd.events import TYPES, Event, Stamper, event, to_json, topic
from sopd.host import stages
from sopd.host.loading import explain
from sopd.pipeline import Pipeline
from sopd.records import Chunk, Fault

log = logging.getLogger(__name__)

T = TypeVar("T")

_FIXED_AT_START = ("bus", "sources", "sinks")

# Shutdown, in seconds after the signal. The limits keep the whole under 5 s if a plugin hangs.
_RECOGNISE_UNTIL = 1.5
_SOURCES_UNTIL = sources.DRAIN_SECONDS + 0.2
_WORKER_UNTIL = _SOURCES_UNTIL + 0.5
_SINK_GRACE = 0.3


def serve(load_config: Callable[[], Config], echo: Callable[[Event], None] | None = None) -> None:
    """Run until SIGINT or SIGTERM. `load_config` is called again on each reload.

    `echo` gets every event, as a sink does.
    """

    async def main() -> None:
        config = load_config()
        async with bound(parse_bus(config.bus)) as sockets:
            await Daemon(config, load_config, sockets).run(echo)

    asyncio.run(main())


class Daemon:
    def __init__(self, config: Config, load_config: Callable[[], Config], sockets: Sockets) -> None:
        self._load_config = load_config
        self._sockets = sockets
        self._loop = asyncio.get_running_loop()
        self._pipeline = Pipeline(Engine(config))
        self._pipeline.engine.warm_up(thoroughly=True)
        host = self._pipeline.engine.host
        self._sources = [host.plugin("source", choice) for choice in config.sources]
        self._sinks = [
            Sink(partial(stages.publish, host.plugin("sink", choice)), self._publish_soon)
            for choice in config.sinks
        ]
        self._inbox = Inbox()
        self._stamp = Stamper()
        self._totals: Counter[str] = Counter()
        self._version = version("sopd")
        self._began = time.monotonic()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._reloading = asyncio.Lock()

    async def run(self, echo: Callable[[Event], None] | None) -> None:
        if echo:
            self._sinks.append(Sink(lambda events: list(map(echo, events)), self._publish_soon))
        told_to_stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            self._loop.add_signal_handler(number, told_to_stop.set)
        self._loop.add_signal_handler(signal.SIGHUP, lambda: self._start(self._reload()))
        stopping, sources_done = threading.Event(), threading.Event()
        feeds = [sources.from_bus(self._sockets.audio, stopping)]
        feeds += [sources.from_plugin(plugin, stopping) for plugin in self._sources]
        feeders = [_in_thread(self._fill_inbox, feed) for feed in feeds]
        worker = _in_thread(
            Worker(self._pipeline, self._inbox, self._publish_soon).run, sources_done
        )
        worker.add_done_callback(lambda _: told_to_stop.set())
        sinks = [_in_thread(sink.run) for sink in self._sinks]
        for service in (self._beat(), self._welcome(), self._serve_control()):
            self._start(service)
        log.info("listening on %s", self._sockets.bus)

        await told_to_stop.wait()
        # Each stage empties into the next.
        stopping.set()
        self._loop.call_later(_RECOGNISE_UNTIL, setattr, self._pipeline, "out_of_time", True)
        deadline = time.monotonic() + _WORKER_UNTIL
        await asyncio.wait(feeders, timeout=_SOURCES_UNTIL)
        sources_done.set()
        await asyncio.wait([worker], timeout=max(0, deadline - time.monotonic()))
        for sink in self._sinks:
            sink.close()
        await asyncio.wait([worker, *sinks], timeout=_SINK_GRACE)
        for task in self._tasks:
            task.cancel()
        if not worker.done():
            raise SopdError("stopped with audio unprocessed: a plugin is slow or stuck")
        worker.result()

    def _start(self, work: Coroutine[Any, Any, Any]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _fill_inbox(self, feed: Iterator[Chunk | Fault]) -> None:
        for item in feed:
            self._inbox.put(item)

    def _publish_soon(self, unstamped: Event) -> None:
        self._loop.call_soon_threadsafe(self._publish, unstamped)

    def _publish(self, unstamped: Event) -> None:
        type_, stream = unstamped["type"], unstamped.get("stream")
        payload = to_json(self._stamp(unstamped)).encode()
        self._sockets.events.send_multipart([topic(type_, stream).encode(), payload])
        self._totals[type_] += 1
        for sink in self._sinks:
            sink.put(payload)
        if type_ == "error":
            log.warning("%s%s", f"{stream}: " if stream else "", unstamped["message"])

    def _heartbeat(self) -> None:
        self._publish(event("heartbeat", streams=len(self._pipeline.streams)))

    async def _beat(self) -> None:
        while True:
            self._heartbeat()
            await asyncio.sleep(1)

    async def _welcome(self) -> None:
        """Greet a subscription to heartbeats with one, which tells a client that it is heard."""
        while True:
            message, *_ = await self._sockets.events.recv_multipart()
            if (b"\x01" + topic("heartbeat").encode()).startswith(message or b"\x00"):
                self._heartbeat()

    async def _serve_control(self) -> None:
        while True:
            self._start(self._answer(await self._sockets.control.recv_multipart()))

    async def _answer(self, message: list[bytes]) -> None:
        *envelope, request = message
        command = None
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            command = json.loads(request)["command"]
        if command == "status":
            reply = self._status()
        elif command == "reload":
            reply = await self._reload()
        else:
            reply = {"ok": False, "error": 'send {"command": "status"} or {"command": "reload"}'}
        await self._sockets.control.send_multipart([*envelope, to_json(reply).encode()])

    def _status(self) -> dict[str, Any]:
        engine = self._pipeline.engine
        return {
            "ok": True,
            "version": self._version,
            "uptime": time.monotonic() - self._began,
            "atlas": {
                "path": str(engine.config.atlas or "starter"),
                "count": len(engine.atlas),
                "patterns": len(engine.atlas.hierarchy.patterns),
            },
            "embedder": engine.embedder.plugin.name,
            "recognizer": engine.recognizer.name,
            "backlog": self._inbox.backlog,
            "streams": {
                name: {"rate": stream.rate, "seconds": stream.seconds}
                for name, stream in self._pipeline.streams.copy().items()
            },
            "events": {type_: self._totals[type_] for type_ in TYPES},
        }

    async def _reload(self) -> dict[str, Any]:
        """Build a whole new engine beside the running one, and swap only if that succeeds."""
        async with self._reloading:
            try:
                self._pipeline.engine = await _in_thread(self._new_engine)
            except Exception as error:
                message = f"kept the old config: {explain(error)}"
                self._publish(event("error", message=message))
                return {"ok": False, "error": message}
        log.info("reloaded")
        return self._status()

    def _new_engine(self) -> Engine:
        config = self._load_config()
        for key in _FIXED_AT_START:
            if getattr(config, key) != getattr(self._pipeline.engine.config, key):
                raise SopdError(f"a change of `{key}` needs a restart")
        engine = Engine(config)
        engine.warm_up(thoroughly=True)
        return engine


def _in_thread(function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but a thread that hangs cannot keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        future.set_running_or_notify_cancel()
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)
