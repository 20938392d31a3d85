"""The `sopd` command. Commands import what they need as they run, which keeps `--help` quick."""

import logging
import sys
from io import TextIOWrapper
from typing import Annotated, Any, NoReturn, cast

import typer

from sopd.base.errors import SopdError
from sopd.base.text import without_credentials
from sopd.cli import (
    analyze,
    compare,
    demo,
    devices,
    embed,
    eval,
    fit,
    history,
    inspect,
    keygen,
    members,
    models,
    plugins,
    reload,
    report,
    run,
    schema,
    send,
    status,
    train,
    watch,
)
from sopd.cli.logs import log_to_stderr

app = typer.Typer(
    help="Says which groups of known voices each voice belongs to. Try `sopd demo`.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    run.run,
    send.send,
    watch.watch,
    status.status,
    reload.reload,
    history.history,
    analyze.analyze,
    fit.fit,
    inspect.inspect,
    members.members,
    eval.eval,
    compare.compare,
    report.report,
    embed.embed,
    train.train,
    devices.devices,
    keygen.keygen,
    schema.schema,
):
    app.command()(command)
app.add_typer(models.models)
app.add_typer(plugins.plugins)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"sopd {version('sopd')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    log_to_stderr()
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        arguments = sys.argv[1:] or ["--help"]
        sys.exit(_command_line(arguments[0]).main(arguments, "sopd", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), status=2)
    except SopdError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _command_line(first_argument: str) -> Any:
    """Return sopd's commands. Those of plugins are imported only if they may be wanted."""
    own: Any = typer.main.get_command(app)
    if first_argument in (*own.commands, "--version"):
        return own
    from sopd.base import entry_points

    points = entry_points.installed("sopd.commands")
    for name in [first_argument] if first_argument in points else points.keys() - own.commands:
        try:
            added = entry_points.load(points[name])
        except SopdError as error:
            if name == first_argument:
                raise
            logging.getLogger("sopd").warning(str(error))
            continue
        if not isinstance(added, typer.Typer):
            (added, function) = typer.Typer(rich_markup_mode=None, add_completion=False), added
            added.command(name)(function)
        own.add_command(typer.main.get_command(added), name)
    return own


def _fail(message: str, status: int = 1) -> NoReturn:
    logging.getLogger("sopd").error(without_credentials(" ".join(message.split())))
    sys.exit(status)
