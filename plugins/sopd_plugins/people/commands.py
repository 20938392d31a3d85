"""`sopd enrol`, `people`, `rename` and `forget`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, confirm

import sopd
from sopd.cli import (
    Bus,
    ConfigFile,
    Json,
    Overrides,
    PeopleFile,
    configure,
    connect,
    say,
    say_json,
    say_table,
)

if TYPE_CHECKING:
    from sopd.config import Config

log = logging.getLogger(__name__)

Name = Annotated[str, Argument(help="The person's name.")]


def enrol(
    name: Name,
    files: Annotated[
        list[Path] | None, Argument(help="Recordings of them alone, or folders.")
    ] = None,
    mic: Annotated[bool, Option("--mic", help="Record them now.")] = False,
    device: Annotated[str | None, Option(metavar="NAME", help="Which one. Implies --mic.")] = None,
    seconds: Annotated[float, Option(min=2, max=600, help="The speech to record.")] = 25,
    voice: Annotated[
        str | None, Option(metavar="STREAM/VOICE", help="A voice that the daemon has just heard.")
    ] = None,
    people: PeopleFile = None,
    bus: Bus = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Add a person to be named, or more of their speech."""
    settings = configure(config, overrides, people=people, bus=bus)
    if sum(map(bool, (files, mic or device, voice))) != 1:
        raise sopd.SopdError("give recordings, --mic or --voice, and only one of those")
    if voice:
        stream, _, id_ = voice.rpartition("/")
        if not stream:
            raise sopd.SopdError(f"--voice takes the stream too, as in mic/{id_}")
        request = {"command": "enrol", "name": name, "stream": stream, "voice": id_}
        with connect(settings) as client:
            client.status()  # It fails within seconds if there is no daemon.
            reply = client.ask(request | {"people": people and str(people.resolve())}, timeout=60)
        result = {key: value for key, value in reply.items() if key != "ok"}
    else:
        from sopd_plugins.people import enrolling, microphone, store

        host, path = enrolling.host_for(settings), _file(settings)
        store.spelling(name, enrolled := store.read(path))  # A bad name shows before the recording.
        embedder = enrolling.choose_embedder(host, enrolled, _may_fetch)
        takes = (
            enrolling.takes_of(files, host) if files else [microphone.record(host, device, seconds)]
        )
        result = enrolling.enrol(name, takes, embedder, path)
    for warning in result["warnings"]:
        log.warning(warning)
    if json:
        say_json(result)
    else:
        say("enrolled {name} from {seconds:.0f} s of speech, with {embedder}".format_map(result))


def people(
    people: PeopleFile = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """List the enrolled people."""
    from sopd_plugins.people import store

    counts = store.counts(store.read(_file(configure(config, overrides, people=people))))
    if json:
        say_json([{"name": name, "embeddings": count} for name, count in counts.items()])
    elif counts:
        say_table(["name", "embeddings"], counts.items())
    else:
        say("no one is enrolled; try `sopd enrol NAME --mic`")


def rename(
    name: Name,
    to: Annotated[str, Argument(metavar="NEW_NAME", help="What to call them from now on.")],
    people: PeopleFile = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Give an enrolled person another name, also in the history's turns."""
    from sopd_plugins.people import store

    settings = configure(config, overrides, people=people)
    name, to = store.rename(_file(settings), name, to)
    try:
        if settings.sinks or not people:  # The user's own history is about their own people.
            sopd.StoredTurns.of(settings).rename(sopd.Query(speaker=name), to)
    except sopd.SopdError as error:
        if not isinstance(error.__cause__, sopd.NotFoundError):
            log.warning("the history still has the old name: %s", error)
    if json:
        say_json({"name": to})
    else:
        say(f"renamed {name} to {to}")


def forget(
    name: Name,
    people: PeopleFile = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Remove an enrolled person, with every embedding of theirs."""
    from sopd_plugins.people import store

    name = store.forget(_file(configure(config, overrides, people=people)), name)
    if json:
        say_json({"name": name})
    else:
        say(f"forgot {name}")


def _file(config: Config) -> Path:
    if config.people is None:
        raise sopd.SopdError("the config has `people: null`; give --people FILE")
    return config.people


def _may_fetch(weights: sopd.Weights) -> bool:
    """Ask, if there is a terminal to ask in."""
    question = f"{weights.name} names people far better. Download it from {weights.url}?"
    return sys.stdin.isatty() and sys.stderr.isatty() and confirm(question, err=True)
