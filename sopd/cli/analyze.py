import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import sopd
from sopd.cli.options import AtlasFile, ConfigFile, Json, Overrides, check_output, configure
from sopd.cli.output import Errors, event_line
from sopd.errors import SopdError
from sopd.events import Event, Stamper, to_json

Format = Literal["text", "json", "csv", "rttm", "audacity"]

_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".rttm": "rttm", ".txt": "audacity"}


def analyze(
    inputs: Annotated[list[Path], Argument(help="Audio files, folders, manifests or .npy files.")],
    atlas: AtlasFile = None,
    format: Annotated[Format | None, Option(help="Default: by the output's suffix.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file to write.")] = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Print the daemon's events for files, with no daemon."""
    from sopd.analysis import analyze_files, expand
    from sopd.engine import Engine
    from sopd.system import replacing

    if json and format not in (None, "json"):
        raise SopdError(f"choose --json or --format {format}")
    format = (
        "json"
        if json
        else format or (_BY_SUFFIX.get(output.suffix.lower(), "json") if output else "text")
    )
    engine, paths = Engine(configure(config, overrides, atlas=atlas)), expand(inputs)
    if format == "audacity" and len(paths) > 1:
        raise SopdError("Audacity labels belong to one recording; give one at a time")
    if output:
        check_output(output, *inputs, *paths, engine.config.atlas, config)
    assert sys.__stdout__
    # On a terminal the events themselves show the progress.
    files = paths if sys.__stdout__.isatty() and not output else sopd.track(paths, "Analysing")
    errors = Errors()
    lines = _lines(errors.noted(map(Stamper(), analyze_files(files, engine))), format, engine.atlas)
    if output:
        with replacing(output) as file:
            file.writelines(f"{line}\n".encode() for line in lines)
    else:
        for line in lines:
            print(line, file=sys.__stdout__, flush=True)
    errors.fail_if_any()


def _lines(events: Iterable[Event], format: Format, atlas: "sopd.Atlas") -> Iterator[str]:
    from sopd.formats import WRITERS

    if format in WRITERS:
        return WRITERS[format]((e for e in events if e["type"] == "recognition"), [*atlas.labels])
    return map(to_json if format == "json" else event_line, events)
