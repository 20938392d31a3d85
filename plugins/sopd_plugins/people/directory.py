"""The people of a running daemon. A change reaches their file, the recent turns and the history.

Every daemon loads this module, so it imports `enrolling`, and with that SciPy, only when needed.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock, RLock
from typing import Any

import numpy as np

import sopd
from sopd.audio import read_clip
from sopd.pipeline import speech_windows
from sopd_plugins.people import store
from sopd_plugins.people.clips import clip_minutes
from sopd_plugins.people.heard import Excerpts, HeardTurn, HeardVoice, HeardVoices

_PUBLISHED_WITHIN = 60
"""The seconds that may pass between the end of a turn and its event's `time`."""


class Directory:
    """Any thread may use it. A change is in force when its method returns."""

    def __init__(self, daemon: sopd.Daemon) -> None:
        self._daemon, self._heard = daemon, HeardVoices.of(daemon.shared)
        self.watchers: list[Callable[[sopd.Event], None]] = []
        """Each is given the new `turn_end` of a recent turn whose name has changed."""
        self._names: set[str] = set()
        self._changing = RLock()
        """Held until the history has a change too, so that it gets them in the file's order."""
        self._embedding = Lock()

    @classmethod
    def of(cls, daemon: sopd.Daemon) -> Directory:
        directory: Directory = daemon.shared.setdefault(__name__, cls(daemon))
        return directory

    def people(self) -> dict[str, int]:
        """Return the number of embeddings of each person."""
        path = self._daemon.engine().config.people
        return store.counts(store.read(path) if path else None)

    def voices(self) -> dict[tuple[str, str], HeardVoice]:
        self.expire()
        return self._heard.voices()

    def turn_finder(self) -> Callable[[str, float, float], HeardTurn | None]:
        """Return a function that finds a recent turn by its event's stream, start and time."""
        self.expire()
        alike: dict[tuple[str, float], list[HeardTurn]] = {}
        for turn in reversed(self._heard.turns()):  # A stream's id may have been used again.
            alike.setdefault((turn.event["stream"], turn.event["start"]), []).append(turn)

        def find(stream: str, start: float, time: float) -> HeardTurn | None:
            turns = alike.get((stream, start), ())
            return next((t for t in turns if 0 <= time - t.event["time"] < _PUBLISHED_WITHIN), None)

        return find

    def expire(self) -> None:
        self._heard.expire(60 * (clip_minutes(self._daemon.engine().config) or 0))

    def reread(self) -> None:
        """Take up the people's file, and clear the recent turns of anyone who has left it."""
        with self._changing:
            self._daemon.reread_people()
            previous, self._names = self._names, set(self.people())
            turns, gone = self._heard.turns(), previous - self._names
            theirs = [turn for turn in turns if _speaker(turn.event) in gone]
            self._rename(theirs, None)
            voices = {turn.voice for turn in theirs}
            for turn in turns:
                if turn.voice in voices:
                    turn.clip = b""

    def enrol(self, name: str, recording: Path) -> dict[str, Any]:
        """Enrol a person as `sopd enrol` does, with plugins that the pipeline does not share."""
        from sopd_plugins.people import enrolling, speech

        path = self._file()
        store.spelling(name, None)
        with self._embedding:
            chunks = read_clip(recording)
            host = enrolling.host_for(self._daemon.engine().config)
            embedder = enrolling.choose_embedder(host, store.read(path), lambda _: False)
            take = speech.Take.of("the recording", speech_windows(chunks, host))
            result = enrolling.enrol(name, [take], embedder, path)
        self.reread()
        return result

    def name_voice(self, stream: str, id_: str, name: str) -> dict[str, Any]:
        """Enrol a recent voice, and give the name to those of its turns that have none."""
        voices = self.voices()
        voice = voices.get((stream, id_))
        if voice is None or not self._can_enrol(voice):
            others = ", ".join("/".join(key) for key in list(voices)[-5:]) or "none"
            raise sopd.NotFoundError(
                f"the voice {stream}/{id_} has finished no turn in the last hour; "
                f"the latest voices are: {others}"
            )

        def is_unnamed(turn: sopd.Event) -> bool:
            return turn["voice"] == id_ and not _speaker(turn)

        with self._changing:
            result = self._add(name, voice.excerpts)
            turns = (t for t in self._heard.turns() if t.voice is voice and is_unnamed(t.event))
            self._rename(turns, result["name"])
            self._rename_stored(sopd.Query(stream, since=voice.since), result["name"], is_unnamed)
        return result

    def correct(self, stream: str, start: float, time: float, name: str | None) -> dict[str, Any]:
        """Give one turn another name or none, and enrol its speech if that is still in memory."""
        with self._changing:
            path = self._file()
            name = None if name is None else store.spelling(name, store.read(path))
            turn, enrolled = self.turn_finder()(stream, start, time), None
            if turn and name and self._can_enrol(turn.voice):
                enrolled = self._add(name, turn.excerpts)
            self._rename([turn] if turn else [], name)
            stored = self._correct_stored(stream, start, time, name)
        if not turn and not stored:
            raise sopd.NotFoundError("that turn is neither in memory nor in a history")
        return {"name": name, "stored": stored, "enrolled": enrolled}

    def rename(self, name: str, to: str) -> str:
        with self._changing:
            name, to = store.rename(self._file(), name, to)
            self._rename((turn for turn in self._heard.turns() if _speaker(turn.event) == name), to)
            self.reread()
            self._rename_stored(sopd.Query(speaker=name), to)
        return to

    def forget(self, name: str) -> str:
        with self._changing:
            self._names.add(name := store.forget(self._file(), name))
            self.reread()
        return name

    def _file(self) -> Path:
        if (path := self._daemon.engine().config.people) is None:
            raise sopd.SopdError("the daemon keeps no people, as its config has `people: null`")
        return path

    def _can_enrol(self, voice: HeardVoice) -> bool:
        return voice.weights == self._daemon.engine().voice_embedder.identity.fingerprint

    def _add(self, name: str, excerpts: Excerpts) -> dict[str, Any]:
        from sopd_plugins.people import enrolling

        lengths, embeddings = zip(*excerpts, strict=True)
        embedder = self._daemon.engine().voice_embedder
        result = enrolling.add(name, np.stack(embeddings), sum(lengths), embedder, self._file())
        self.reread()
        return result

    def _rename(self, turns: Iterable[HeardTurn], name: str | None) -> None:
        for turn in turns:
            turn.event = sopd.named(turn.event, name)
            for watcher in self.watchers:
                watcher(turn.event)

    def _correct_stored(self, stream: str, start: float, time: float, name: str | None) -> bool:
        """Rename the first stored turn that has this start, from `time` on, if there is one."""
        if not (history := self._daemon.turns):
            return False
        query = sopd.Query(stream, since=time, until=time + _PUBLISHED_WITHIN)
        times = (each["time"] for each in history.newest_first(query) if each["start"] == start)
        key = min(times, default=None), start
        return bool(history.rename(query, name, lambda each: (each["time"], each["start"]) == key))

    def _rename_stored(
        self, query: sopd.Query, name: str, where: Callable[[sopd.Event], bool] = lambda _: True
    ) -> None:
        """The people have changed already, so a history that cannot follow is only reported."""
        try:
            if self._daemon.turns:
                self._daemon.turns.rename(query, name, where)
        except sopd.SopdError as error:
            self._daemon.publish(sopd.Error(message=f"stored turns keep their names: {error}"))


def _speaker(turn: sopd.Event) -> str | None:
    name: str | None = turn["labels"].get("speaker")
    return name
