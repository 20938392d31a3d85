import re
import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Option

from sopd.cli.options import ConfigFile, Json, Overrides, configure
from sopd.cli.output import event_text, say, say_json
from sopd.errors import SopdError, suggest
from sopd.events import TYPES

When = Annotated[str | None, Option(metavar="WHEN", help="Such as 90m, 2d or 2027-01-31T08:00.")]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def history(
    stream: Annotated[str | None, Option(metavar="ID", help="Only this stream.")] = None,
    types: Annotated[list[str] | None, Option("--type", metavar="TYPE", help="Only these.")] = None,
    since: When = None,
    until: When = None,
    limit: Annotated[int, Option(min=1, max=10**7, help="The latest so many.")] = 100,
    file: Annotated[Path | None, Option(help="Default: the config's, or your own.")] = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Show events that the `history` sink has kept. No daemon need be running."""
    from sopd.config.sections import PluginChoice
    from sopd.host import loading, stages
    from sopd.host.host import Host
    from sopd.records import Query

    settings = configure(config, overrides)
    for type_ in set(types or ()) - set(TYPES):
        raise SopdError(f"there are no {type_!r} events; {suggest(type_, TYPES)}")
    keepers = (
        sink
        for sink in (() if file else settings.sinks)
        if "sopd_history" in loading.hooks_of(loading.find(str(sink.name)))
    )
    keeper = Host(settings).plugin(
        "sink", next(keepers, PluginChoice().over("history", {"path": file}))
    )
    query = Query(
        stream, types or (), _moment(since or "1970-01-02"), _moment(until or "0s"), limit
    )
    for event in stages.history(keeper, query):
        if json:
            say_json(event)
        else:
            when = time.strftime("%F %T", time.localtime(event["time"]))
            say(f"{when}  {event.get('stream') or 'sopd'}  {event_text(event)}")


def _moment(text: str) -> float:
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", text):
        return time.time() - float(ago[1]) * _SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise SopdError(f"{text!r} is not a time; write 90m, 2d or 2027-01-31T08:00") from None
