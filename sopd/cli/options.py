"""The options that commands share."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

import sopd
from sopd.base.errors import SopdError
from sopd.cli.logs import log_to_stderr

if TYPE_CHECKING:
    from sopd.config.keys import Config

ConfigFile = Annotated[Path | None, Option("--config", "-c", metavar="FILE", help="A YAML config.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any config key, such as window.hop=0.5."),
]
Json = Annotated[bool, Option("--json", help="Print strict JSON and nothing else.")]
Bus = Annotated[
    str | None,
    Option(metavar="ADDR", help="ipc://DIR or tcp://HOST:PORT. Default: your private bus."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, to spread the work over.")
]
Web = Annotated[
    str | None, Option(metavar="[HOST:]PORT", help="Serve the dashboard, /healthz and /metrics.")
]
LabelFile = Annotated[Path | None, Option(metavar="CSV", help="A table of labels.")]
PeopleFile = Annotated[
    Path | None,
    Option("--people", metavar="FILE", help="Enrolled people. Default: in your data folder."),
]
AtlasFile = Annotated[
    Path | None, Option("--atlas", metavar="FILE", help="Default: the starter atlas.")
]


def configure(file: Path | None, overrides: list[str] | None, **flags: object) -> Config:
    """The file, then `--set` over it, then a command's own flags over both."""
    from sopd.config.reading import load_config, parse_value

    # Results are written to the real standard output. Whatever a plugin prints is a log.
    sys.stdout = sys.stderr
    keys = {}
    for override in overrides or ():
        key, equals, value = override.partition("=")
        if not equals:
            raise SopdError(f"--set takes KEY=VALUE, not {override!r}")
        keys[key.strip()] = parse_value(value, f"--set {key}")
    config = load_config(
        file, keys | {key: flag for key, flag in flags.items() if flag is not None}
    )
    log_to_stderr(config.log.format, config.log.level)
    return config


def connect(config: Config) -> sopd.Client:
    """Return a client of the config's bus."""
    return sopd.Client(config.bus, secret=config.curve.secret, server=config.curve.server)


def is_for_subcommand(context: Context) -> bool:
    """For a command that also works with no subcommand, and so has options of its own."""
    if context.invoked_subcommand and any(context.params.values()):
        raise SopdError(f"put the options after `{context.invoked_subcommand}`")
    return bool(context.invoked_subcommand)


def stop_on_sigterm() -> None:
    """So that a service manager's stop is as tidy as Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def check_output(path: Path, *inputs: Path | None) -> None:
    """Refuse before the work, not after it."""
    from sopd.audio.files import SUFFIXES

    if path.resolve() in (given.resolve() for given in inputs if given):
        raise SopdError(f"{path} is an input; choose another name for the output")
    if path.exists() and path.suffix.lower() in SUFFIXES:
        raise SopdError(f"{path} is a recording; choose another name for the output")
    if path.exists() and not path.is_file():
        raise SopdError(f"{path} is a folder or a device; give the name of a file")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise SopdError(f"cannot write {path}: its folder is missing or read-only")


def pattern_id(text: str, atlas: sopd.Atlas) -> int:
    """Read the id of one of an atlas's patterns, written as `7` or `#7`."""
    id_, count = text.removeprefix("#"), len(atlas.hierarchy.patterns)
    if id_ not in map(str, range(1, count + 1)):
        raise SopdError(f"there is no pattern {text}; the atlas has {count}, numbered from 1")
    return int(id_)
