import logging
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, count
from json import loads
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sopd.base.errors import SopdError, StreamTakenError
from sopd.base.text import printable
from sopd.cli.options import Bus, ConfigFile, Json, Overrides, configure, connect, stop_on_sigterm
from sopd.cli.output import EventPrinter

if TYPE_CHECKING:
    from sopd.base.records import Chunk, Fault, StreamOptions
    from sopd.config.keys import Config

log = logging.getLogger(__name__)


def send(
    file: Annotated[
        str | None,
        Argument(
            help="An audio file, a URL, or - for raw PCM on standard input. Write '$NAME' for a "
            "URL or a password that is in the environment, where other users cannot see it."
        ),
    ] = None,
    stream: Annotated[
        str | None,
        Option(
            metavar="ID",
            help="Default: the file's name, numbered if it is in use, or one after this machine.",
        ),
    ] = None,
    realtime: Annotated[
        bool, Option("--realtime", help="Send a file at the pace it plays.")
    ] = False,
    mic: Annotated[bool, Option("--mic", help="Send a microphone, until stopped.")] = False,
    device: Annotated[str | None, Option(metavar="NAME", help="Which one. Implies --mic.")] = None,
    rate: Annotated[int, Option(help="Of raw PCM.")] = 16_000,
    channels: Annotated[int, Option(help="Of raw PCM.")] = 1,
    format: Annotated[
        str, Option(help="Of raw PCM: s16le, s32le, f32le, mulaw or alaw.")
    ] = "s16le",
    start_time: Annotated[
        str | None,
        Option(metavar="WHEN", help="When the first sample was captured: Unix seconds, or ISO."),
    ] = None,
    meta: Annotated[
        str | None, Option(metavar="JSON", help="An object for the stream's events to carry.")
    ] = None,
    bus: Bus = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Send a file to the daemon and print its events, or forward live audio."""
    from sopd.config.defaults import MICROPHONE, STDIN, URL

    settings = configure(config, overrides, bus=bus)
    if (file is None) != bool(mic or device):
        raise SopdError("give a file or --mic, and not both")
    machine, about = socket.gethostname(), _stream_options(settings, start_time, meta)
    if file is None:
        name = f"{machine}-{device}" if device else machine
        inputs = {"device": device, "channel": about.get("channel")}  # It opens only what it needs.
        _forward(settings, stream or name, about, MICROPHONE, **inputs)
    elif file == "-" or "://" in file or (file.startswith("$") and not Path(file).exists()):
        name = stream or f"{machine}-{os.getpid()}"
        if file == "-":
            _forward(settings, name, about, STDIN, rate=rate, channels=channels, format=format)
        else:
            _forward(settings, name, about, URL, url=file)
    else:
        stem, printer = printable(Path(file).stem), EventPrinter(settings, json)
        with connect(settings) as client:
            for name in chain([stream or stem], (f"{stem}-{number}" for number in count(2))):
                try:
                    printer.say_all(client.analyze(name, file, realtime, **about))
                    break
                except StreamTakenError:
                    if stream:
                        raise


def _forward(
    config: Config, stream: str, about: StreamOptions, source: str, **options: object
) -> None:
    from sopd.config.sections import PluginChoice
    from sopd.host.host import Host

    plugin = Host(config).plugin("source", PluginChoice.named(source, options | {"stream": stream}))
    stopping = Flag()

    def listen() -> Iterator[Chunk | Fault]:
        log.info("sending the stream %r; `sopd watch` shows its events", stream)
        yield from plugin.call("sopd_listen", iter, stopping=stopping)

    stop_on_sigterm()
    with suppress(KeyboardInterrupt), connect(config) as client:
        try:
            client.forward(listen(), claim=stream, **about)
        finally:
            stopping.set()


def _stream_options(config: Config, start_time: str | None, meta: str | None) -> StreamOptions:
    """Return only what was given, which leaves the rest to the source and the daemon."""
    options: StreamOptions = {}
    if "channel" in config.model_fields_set:
        options["channel"] = config.channel
    if start_time:
        try:
            options["start_time"] = _unix_seconds(start_time)
        except ValueError:
            raise SopdError("--start-time takes Unix seconds, or an ISO date and time") from None
    if meta:
        try:
            options["meta"] = loads(meta)
        except ValueError, RecursionError:
            raise SopdError("""--meta takes a JSON object, such as '{"call": 7}'""") from None
    return options


def _unix_seconds(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    return datetime.fromisoformat(text).timestamp()
