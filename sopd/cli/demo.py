import logging
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from tempfile import TemporaryDirectory

from typer import Exit

import sopd
from sopd.base.errors import SopdError
from sopd.cli.options import ConfigFile, Json, Overrides, Web, configure, stop_on_sigterm
from sopd.cli.output import EventPrinter
from sopd.cli.run import check_platform

log = logging.getLogger(__name__)

_ALONE = "sources=[]", "sinks=[]", "services=[]", "curve={}", "people=null"
_REST_SECONDS = 2


def demo(
    web: Web = None, config: ConfigFile = None, overrides: Overrides = None, json: Json = False
) -> None:
    """Start a daemon, stream a short synthetic sample to it, and show the events."""
    check_platform()
    printer = EventPrinter(configure(config, overrides), json)
    stop_on_sigterm()
    log.info("starting a daemon")
    arguments = [f"--set={item}" for item in (*(overrides or ()), *_ALONE)]
    arguments += [f"--{name}={flag}" for name, flag in (("config", config), ("web", web)) if flag]
    # A socket's path is short, and TMPDIR may not be.
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="sopd-", dir="/tmp") as folder:
        if web:
            arguments += [f"--set={item}" for item in _for_the_page(folder)]
        with _daemon(f"ipc://{folder}", arguments) as client:
            log.info("streaming synthetic speech: a female voice, then a male one")
            if web:
                log.info("it repeats until you press Ctrl-C; names that you give last until then")
                log.info("to use your own voice, open the page and choose Try it")
            events = _on_repeat(client) if web else client.analyze("demo", sopd.DEMO_AUDIO)
            printer.say_all(events)
    if not json:
        log.info("● marks a pattern that applies: the distance is under its radius")
        log.info("next: `sopd inspect` shows the patterns, and `sopd run --mic` listens to you")


def _for_the_page(folder: str) -> list[str]:
    """Return the settings that make every view work. What they store is deleted at the end."""
    from sopd.config.defaults import HISTORY

    history = f"{{name: {HISTORY}, path: {folder}/history}}"
    return [f"people={folder}/people.sopd", f"sinks=[{history}]", "clips=10"]


def _on_repeat(client: sopd.Client) -> Iterator[sopd.Event]:
    """Play the sample for ever as one stream, so that its two voices keep their ids."""
    import numpy as np

    rate = sopd.SAMPLE_RATE
    samples = np.pad(sopd.read_audio(sopd.DEMO_AUDIO), (0, _REST_SECONDS * rate))
    events, due = client.subscribe(), time.monotonic()
    for block in cycle(np.array_split(samples, 10 * len(samples) // rate)):
        # After a suspend it goes on from the present, and does not race to catch up.
        due = max(due + len(block) / rate, time.monotonic() - 1)
        time.sleep(max(0, due - time.monotonic()))
        client.send("demo", block, rate)
        yield from (event for event in events.waiting() if event["type"] != "heartbeat")


@contextmanager
def _daemon(bus: str, arguments: list[str]) -> Iterator[sopd.Client]:
    """The real daemon, in a process and on a bus of its own."""
    command = [sys.executable, "-P", "-m", "sopd", "run", "--bus", bus, *arguments]
    with subprocess.Popen(command) as process:
        try:
            _wait_for(process, bus)
            with sopd.Client(bus) as client:
                yield client
        finally:
            process.terminate()


def _wait_for(process: subprocess.Popen[bytes], bus: str) -> None:
    with sopd.Client(bus, timeout=0.5) as client:
        while process.poll() is None:
            with suppress(SopdError):
                client.status()
                return
    raise Exit(1)  # The daemon has said why.
