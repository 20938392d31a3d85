"""The `enrolment` service. Clients import it to look for events, so it imports little else."""

from pathlib import Path
from typing import Any

import sopd
from sopd.config import Section, validated

_POLL_SECONDS = 0.25


class _Request(Section):
    command: str
    name: str
    stream: str
    voice: str
    people: Path | None = None


class Enrolment:
    """Takes up changes to the people's file, and enrols voices that the daemon has just heard."""

    @sopd.hookimpl
    def sopd_open(self, daemon: sopd.Daemon) -> None:
        daemon.answer("enrol", lambda request: sopd.in_background(_enrol, request, daemon))

    @sopd.hookimpl
    def sopd_serve(self, daemon: sopd.Daemon) -> None:
        from sopd_plugins.people.directory import Directory

        directory = Directory.of(daemon)
        seen: object = None
        while not daemon.stopping.wait(_POLL_SECONDS):
            directory.expire()
            # A reload may have read the file just before it changed, so a new host counts too.
            engine = daemon.engine()
            if (current := (engine.host, _version(engine.config.people))) != seen:
                seen = current
                try:
                    directory.reread()
                except (sopd.SopdError, OSError) as error:
                    daemon.publish(sopd.Error(message=f"kept the people as they were: {error}"))


def _version(path: Path | None) -> object:
    """Return something that changes whenever the file does."""
    try:
        file = path.stat() if path else None
    except OSError:
        return None
    return file and (file.st_ino, file.st_mtime_ns, file.st_size)


def _enrol(given: dict[str, Any], daemon: sopd.Daemon) -> dict[str, Any]:
    from sopd_plugins.people.directory import Directory

    request, path = validated(_Request, given, "the request"), daemon.engine().config.people
    if path is None or (request.people and request.people != path.resolve()):
        raise sopd.SopdError(f"the daemon keeps its people in {path or 'no file'}")
    return Directory.of(daemon).name_voice(request.stream, request.voice, request.name)
