"""What follows from a stream's events: `change`, the summary at its end, and the audio's totals."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from sopd.events import Event, event


@dataclass
class Totals:
    """Seconds of audio, exact to the sample."""

    taken: Fraction = Fraction()
    """Put on a stream's clock."""
    lost: Fraction = Fraction()
    """Of those, named in a gap because a plugin failed or time ran out."""
    refused: Fraction = Fraction()
    """Answered with an error."""
    missing: Fraction = Fraction()
    """Never sent: a jump in the offset."""


@dataclass
class _Covered:
    """The length of spans that may overlap, and that come in the order of their starts."""

    rate: int
    frames: int = 0
    _until: int = 0

    def add(self, span: Event) -> Fraction:
        start, end = (round(span[key] * self.rate) for key in ("start", "end"))
        added = max(0, end - max(start, self._until))
        self.frames, self._until = self.frames + added, max(self._until, end)
        return Fraction(added, self.rate)


@dataclass
class _History:
    speech: _Covered
    gaps: _Covered
    recognitions: int = 0
    changes: int = 0
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    settled: dict[str, str] = field(default_factory=dict)
    streak: list[Event] = field(default_factory=list)
    """The latest recognitions that agree with each other, and not with what is settled."""

    def summary(self) -> dict[str, Any]:
        return {
            "recognitions": self.recognitions,
            "changes": self.changes,
            "speech": self.speech.frames / self.speech.rate,
            "gaps": self.gaps.frames / self.gaps.rate,
            "labels": {
                column: dict(values.most_common()) for column, values in self.counts.items()
            },
        }


class Tracker:
    def __init__(self, totals: Totals) -> None:
        self._totals = totals
        self._streams: dict[str, _History] = {}

    def follow(self, happened: Event, settle: int) -> Iterator[Event]:
        """The event, and a `change` if it is the last of `settle` windows that agree on news."""
        name = happened.get("stream", "")
        match happened["type"]:
            case "stream_start":
                self._streams[name] = _History(
                    _Covered(happened["rate"]), _Covered(happened["rate"])
                )
            case "stream_end":
                happened["summary"] = self._streams.pop(name).summary()
            case "gap" if happened["reason"] == "offset":
                self._totals.missing += self._streams[name].gaps.add(happened)
            case "gap":
                self._totals.lost += self._streams[name].gaps.add(happened)
        yield happened
        if happened["type"] == "recognition":
            yield from _recognised(self._streams[name], happened, settle)


def _recognised(history: _History, recognition: Event, settle: int) -> Iterator[Event]:
    labels = recognition["labels"]
    history.recognitions += 1
    history.speech.add(recognition)
    for column, value in labels.items():
        history.counts[column][value] += 1
    agreeing = [earlier for earlier in history.streak if earlier["labels"] == labels]
    history.streak = [] if labels == history.settled else [*agreeing, recognition]
    if len(history.streak) >= settle:
        span = {"start": history.streak[0]["start"], "end": recognition["end"]}
        yield event(
            "change", recognition["stream"], **span, labels=dict(labels), previous=history.settled
        )
        history.settled, history.streak = dict(labels), []
        history.changes += 1
