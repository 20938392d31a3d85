"""The `sopd` command. Commands import what they need as they run, which keeps `--help` quick."""

import logging
import sys
from io import TextIOWrapper
from typing import NoReturn, cast

import typer

from sopd.cli import (
    analyze,
    demo,
    devices,
    embed,
    eval,
    fit,
    history,
    inspect,
    keygen,
    models,
    network,
    plugins,
    report,
    run,
    schema,
    send,
    status,
    train,
    watch,
)
from sopd.cli.logs import log_to_stderr
from sopd.errors import SopdError

app = typer.Typer(
    help="Says how a speaker network organises each voice that it hears. Try `sopd demo`.",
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
    history.history,
    analyze.analyze,
    fit.fit,
    inspect.inspect,
    eval.eval,
    report.report,
    embed.embed,
    train.train,
    devices.devices,
    keygen.keygen,
    schema.schema,
):
    app.command()(command)
app.add_typer(models.models)
app.add_typer(network.network)
app.add_typer(plugins.plugins)


def main() -> None:
    log_to_stderr()
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        arguments = sys.argv[1:] or ["--help"]
        sys.exit(typer.main.get_command(app).main(arguments, "sopd", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), status=2)
    except SopdError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str, status: int = 1) -> NoReturn:
    logging.getLogger("sopd").error(" ".join(message.split()))
    sys.exit(status)
