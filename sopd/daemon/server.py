"""The daemon. Its event loop publishes events and answers commands, and never runs a hook.

intake, sources  ->  inbox  ->  worker (the pipeline)  ->  publisher  ->  bus, sinks
"""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

from sopd.base.errors import SopdError, explain
from sopd.base.events import Error
from sopd.base.messages import Event
from sopd.base.parallel import in_background
from sopd.bus import keys
from sopd.config.keys import Config
from sopd.daemon import control, systemd
from sopd.daemon.analysis import Analysis
from sopd.daemon.binding import Binding, claimed
from sopd.daemon.claims import Claims
from sopd.daemon.feeds import Feeds
from sopd.daemon.guard import Guard
from sopd.daemon.handle import Command, Daemon
from sopd.daemon.inbox import Inbox
from sopd.daemon.intake import Intake
from sopd.daemon.memory import pool_memory, tidy
from sopd.daemon.publisher import Publisher
from sopd.daemon.sinks import Sink
from sopd.daemon.sources import Source
from sopd.daemon.status import Status
from sopd.daemon.worker import Worker
from sopd.host import calls
from sopd.pipeline.engine import Engine
from sopd.pipeline.pipeline import Pipeline
from sopd.tasks.history import StoredTurns

log = logging.getLogger(__name__)


_RELOAD_SECONDS = 110

# Shutdown, in seconds after the signal. Each stage empties into the next.
_HOOKS_UNTIL, _SENDERS_UNTIL, _WORKER_UNTIL, _SINKS_UNTIL, _EXIT_BY = 2, 2.4, 3.7, 4.1, 4.8


def serve(load_config: Callable[[], Config], echo: Callable[[Event], None] | None = None) -> None:
    """Run until SIGINT or SIGTERM. `load_config` is called again on each reload.

    `echo` gets every event, as a sink does.
    """

    async def main() -> None:
        config = load_config()
        async with claimed(config.bus, config.curve) as binding:
            await Server(config, load_config, binding, echo).run()

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Or one that came early would kill it.
    pool_memory()
    asyncio.run(main())


class Server:
    def __init__(
        self,
        config: Config,
        load_config: Callable[[], Config],
        binding: Binding,
        echo: Callable[[Event], None] | None,
    ) -> None:
        self._load_config, self._binding = load_config, binding
        self._guard, self._inbox = Guard(config.hook_timeout), Inbox(config.channel)
        self._pipeline = Pipeline(self._engine(config), self._guard.perform)
        self._feeds = Feeds(self._inbox, self._is_open, config.channel)
        self._analysis = Analysis(self._feeds)
        self._publisher = Publisher(
            binding.events, lambda: len(self._pipeline.streams), self._feeds
        )
        host, publish = self._pipeline.engine.host, self._publisher.publish
        self._worker = Worker(
            self._pipeline,
            self._inbox,
            self._guard,
            self._publisher.publish_all,
            self._feeds.is_private,
        )
        owners: dict[str, Source] = {}
        self._sources = [
            Source(host.plugin("source", c), self._inbox, publish, owners) for c in config.sources
        ]
        self._services = [host.plugin("service", choice) for choice in config.all_services]
        sinks = [host.plugin("sink", choice) for choice in config.sinks]
        outputs = list(dict.fromkeys([*sinks, *self._services]))
        self._keeper = next((each for each in outputs if each.implements("sopd_history")), None)
        self._sinks = self._publisher.sinks
        self._sinks += [
            Sink.of(each, publish) for each in outputs if each.implements("sopd_publish")
        ]
        if echo:
            self._add_sink("stdout", lambda events: list(map(echo, events)))
        parts = self._inbox, self._worker, self._guard, self._sources, self._sinks
        self._status = Status(
            self._pipeline,
            *parts,
            self._publisher.totals,
            lambda: binding.problem,
            self._feeds.is_private,
        )
        self._commands: dict[str, control.Handler] = {"reload": self._reload}
        self._add_command("status", lambda _: self._status())
        self._add_command("claim", Claims(self._is_open, self._status.id))
        self._add_command("analyze", self._analysis.command)
        self._stopping = threading.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._reloading, self._swapping = asyncio.Lock(), threading.Lock()
        for plugin in outputs:
            plugin.notify("sopd_open", daemon=self._handle())

    async def run(self) -> None:
        loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, told_to_stop.set)
        loop.add_signal_handler(signal.SIGHUP, lambda: self._start(self._reload({})))
        intake, sources_done = Intake(self._binding, self._inbox), threading.Event()
        self._binding.listen()
        for service in self._services:
            serve = partial(service.notify, "sopd_serve", daemon=self._handle())
            in_thread(self._reporting, serve)
        sources = [in_thread(source.run, self._stopping) for source in self._sources]
        sinks = [in_thread(sink.run) for sink in self._sinks]
        worker = in_thread(self._worker.run, sources_done)
        receiver = in_thread(intake.run)
        for vital in (worker, receiver):
            vital.add_done_callback(lambda _: told_to_stop.set())
        for duty in (self._beat(), tidy(lambda: self._pipeline.engine), self._serve_control()):
            self._start(duty)
        log.info("listening on %s", self._binding.bus)
        systemd.notify("READY=1")

        await told_to_stop.wait()
        systemd.notify("STOPPING=1")
        told_at = time.monotonic()
        backstop = threading.Timer(_EXIT_BY, os._exit, [1])  # A plugin's own threads may never end.
        backstop.daemon = True
        backstop.start()
        self._stopping.set()
        self._guard.closes_at = told_at + _HOOKS_UNTIL
        intake.stop(told_at + _SENDERS_UNTIL)
        await receiver
        await _until(told_at + _SENDERS_UNTIL, sources)
        sources_done.set()
        await _until(told_at + _WORKER_UNTIL, [worker])
        self._publisher.report_suppressed()
        for task in self._tasks:
            task.cancel()
        for sink in self._sinks:
            sink.close()
        await _until(min(told_at + _SINKS_UNTIL, time.monotonic() + 1), sinks)
        self._publisher.close()
        if not worker.done():
            raise SopdError("stopped with audio that is neither processed nor named in a gap")
        worker.result()

    def _engine(self, config: Config) -> Engine:
        engine = Engine(config)
        engine.warm_up(thoroughly=True)
        engine.host.supervisor = self._guard.supervise
        return engine

    def _start(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _handle(self) -> Daemon:
        return Daemon(
            config=self._pipeline.engine.config,
            host=self._pipeline.engine.host,
            stopping=self._stopping,
            status=self._status,
            atlas=lambda: self._pipeline.engine.atlas,
            history=partial(calls.history, self._keeper) if self._keeper else None,
            publish=self._publisher.publish,
            answer=self._add_command,
            tap=self._worker.taps.append,
            subscribe=self._add_sink,
            engine=lambda: self._pipeline.engine,
            shared=self._pipeline.stages.shared,
            reread_people=self._reread_people,
            analyze=self._analysis.of_file,
            feed=self._feeds.open,
            turns=StoredTurns(self._keeper) if self._keeper else None,
        )

    def _reread_people(self) -> None:
        while True:
            old = self._pipeline.engine
            new = old.with_current_people()
            with self._swapping:
                if self._pipeline.engine is old:  # Or else a reload came in between.
                    self._pipeline.engine = new
                    return

    def _add_sink(self, name: str, deliver: Callable[[list[Event]], object]) -> None:
        self._sinks.append(Sink(name, deliver, self._publisher.publish))

    def _reporting(self, service: Callable[[], None]) -> None:
        try:
            service()
        except Exception as error:
            self._publisher.publish(Error(message=explain(error)))

    def _is_open(self, stream: str) -> bool:
        if self._feeds.find(stream):
            return True
        names = stream, f"{stream}/1"  # The second, if each of its channels is a stream.
        return any(name in self._pipeline.streams or self._inbox.backlog(name) for name in names)

    def _add_command(self, name: str, handler: Command) -> None:
        async def at_once(request: dict[str, Any]) -> Mapping[str, Any]:
            reply = handler(request)
            return await asyncio.wrap_future(reply) if isinstance(reply, Future) else reply

        self._commands[name] = at_once

    async def _beat(self) -> None:
        while True:
            config = self._pipeline.engine.config
            self._publisher.heartbeat()
            self._publisher.report_suppressed()
            if not self._stopping.is_set() and (news := self._binding.repair()):
                self._publisher.publish(Error(message=news))
            for source in self._sources:
                source.check(config.idle_timeout)
            for sink in self._sinks:
                sink.check(config.hook_timeout)
            # A restart cures a stuck plugin, but not a microphone that is unplugged.
            if self._worker.stuck_for < 3 * config.hook_timeout and not self._guard.has_given_up:
                systemd.notify("WATCHDOG=1")
            await asyncio.sleep(1)

    async def _serve_control(self) -> None:
        socket = self._binding.control
        while True:
            self._start(control.answer(socket, await socket.recv_multipart(), self._commands))
            await asyncio.sleep(0)

    async def _reload(self, _: dict[str, Any]) -> Mapping[str, Any]:
        """Build a whole new engine beside the running one, and swap only if that succeeds."""
        async with self._reloading:
            try:
                done, _pending = await asyncio.wait(
                    [in_thread(self._load_anew)], timeout=_RELOAD_SECONDS
                )
                if not done:
                    raise SopdError(f"the new one did not load within {_RELOAD_SECONDS} s")
                engine, clients = done.pop().result()
            except Exception as error:
                message = f"kept the old config: {explain(error)}"
                self._publisher.publish(Error(message=message))
                return {"ok": False, "error": message}
            with self._swapping:
                self._pipeline.engine, self._binding.clients = engine, clients
            self._guard.reset(engine.config.hook_timeout)
        log.info("reloaded")
        return self._status()

    def _load_anew(self) -> tuple[Engine, set[bytes]]:
        config = self._load_config()
        old, new = self._pipeline.engine.config.fixed_at_start(), config.fixed_at_start()
        for key in old | new:
            if old.get(key) != new.get(key):
                raise SopdError(f"a change of `{key}` needs a restart")
        return self._engine(config), keys.allowed(config.curve.clients)


def in_thread[T](function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but a thread that hangs cannot keep the process alive."""
    return asyncio.wrap_future(in_background(function, *arguments))


async def _until(deadline: float, futures: list[asyncio.Future[Any]]) -> None:
    if futures:
        await asyncio.wait(futures, timeout=max(0.05, deadline - time.monotonic()))
