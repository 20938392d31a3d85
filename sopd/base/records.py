"""The plain values that pass through the hooks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from sopd.base.errors import SopdError, first_problem
from sopd.base.fields import MAX_CHANNELS, Channel, Meta, UnixTime

SAMPLE_RATE = 16_000
"""Hertz. Detectors and embedders get mono audio at this rate."""
MIN_RATE, MAX_RATE = 4_000, 768_000
MAX_ID_LENGTH = 256
MAX_OFFSET = 2**53

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

Labels = Mapping[str, Sequence[str]]
"""For each column, one value a row. An empty string is unknown."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """A piece of one stream's audio."""

    stream: str
    samples: Floats
    """Shaped (frames,) or (frames, channels), with full scale at 1."""
    rate: int
    offset: int | None = None
    """Frames since the stream's start. A jump is reported as a gap."""
    end: bool = False
    damaged: bool = False
    """Whether a jump to this offset skips audio that could not be decoded."""
    live: bool | None = None
    """Whether an overloaded daemon may skip it to stay current. With None, its pace decides."""
    channel: Channel | None = None
    """Which of its channels to analyse. This and the next two hold for the rest of the stream."""
    start_time: float | None = None
    """Unix seconds at which the stream's first sample, at offset 0, was captured."""
    meta: dict[str, Any] | None = None
    """A small JSON object, such as a call's id, that the stream's events carry."""

    def __post_init__(self) -> None:
        if not isinstance(self.stream, str) or not self.stream:
            raise SopdError("a stream's id must be some text")
        if not _is_whole(self.rate, MIN_RATE, MAX_RATE):
            raise SopdError(
                f"the rate is {self.rate!r}; sopd takes {MIN_RATE} to {MAX_RATE} whole Hz"
            )
        if self.offset is not None and not _is_whole(self.offset, 0, MAX_OFFSET):
            raise SopdError(f"the offset is {self.offset!r}; it counts whole frames from 0")
        # NumPy's numbers would not survive JSON.
        if type(self.rate) is not int:
            object.__setattr__(self, "rate", int(self.rate))
        if self.offset is not None and type(self.offset) is not int:
            object.__setattr__(self, "offset", int(self.offset))
        if type(self.samples) is not np.ndarray:
            object.__setattr__(self, "samples", np.asarray(self.samples))
        shape, kind = self.samples.shape, self.samples.dtype
        if kind.kind != "f" or len(shape) not in (1, 2) or not 1 <= self.channels <= MAX_CHANNELS:
            raise SopdError(
                f"audio must be floats shaped (frames,) or (frames, 1 to {MAX_CHANNELS}), "
                f"not {kind} shaped {shape}"
            )
        if self.channel is not None and self.channel != "mix":
            self._check("channel")
        if self.start_time is not None:
            self._check("start_time")
        if self.meta is not None:
            self._check("meta")

    def _check(self, name: str) -> None:
        try:
            object.__setattr__(self, name, _checker(name).validate_python(getattr(self, name)))
        except ValidationError as error:
            raise SopdError(f"{name}: {first_problem(error)}") from None

    @property
    def channels(self) -> int:
        return int(self.samples.shape[1]) if self.samples.ndim > 1 else 1

    def start_time_after(self, start_time: float | None, seconds: float) -> float | None:
        """Return the `start_time` by which this chunk follows so many seconds at another rate."""
        if start_time is None or not seconds:
            return start_time
        return max(0, start_time + seconds - (self.offset or 0) / self.rate)

    def pieces(self, seconds: float) -> list[Chunk]:
        """The same audio in chunks of at most this length."""
        step, count = max(1, round(seconds * self.rate)), len(self.samples)
        if count <= step:
            return [self]
        return [
            replace(
                self,
                samples=self.samples[start : start + step],
                offset=None if self.offset is None else self.offset + start,
                end=self.end and start + step >= count,
            )
            for start in range(0, count, step)
        ]


class StreamOptions(TypedDict, total=False):
    """The fields of a `Chunk` that describe its whole stream."""

    channel: Channel | None
    start_time: float | None
    meta: dict[str, Any] | None


def _is_whole(number: Any, least: int, most: int) -> bool:
    try:
        return bool(least <= number <= most and not number % 1)
    except TypeError:
        return False


@cache
def _checker(name: str) -> TypeAdapter[Any]:
    kinds: dict[str, Any] = {"channel": Channel, "start_time": UnixTime, "meta": Meta}
    return TypeAdapter(kinds[name])


@dataclass(frozen=True)
class Fault:
    """A source's trouble, which the daemon publishes as an `error` event."""

    message: str
    stream: str | None = None
    retry: float | None = None
    """The seconds until the source tries again."""

    def __str__(self) -> str:
        return self.message + (f". Trying again in {self.retry:g} s" if self.retry else "")


@dataclass(frozen=True)
class Speech:
    """The start or the end of an utterance, as the detector finds it."""

    stream: str
    at: float
    """Seconds on the stream's clock."""
    active: bool
    """True when speech starts, and False when it stops."""


@dataclass(frozen=True)
class Silence(Speech):
    """Says that no one has spoken for `speech.silence` seconds. `at` is where that was reached."""

    active: bool = False


@dataclass(frozen=True, eq=False)
class Window:
    """A stretch of one stream's speech. The pipeline adds its embedding and its labels."""

    stream: str
    start: float
    end: float
    """Seconds on the stream's clock."""
    samples: Floats
    """Mono at 16 kHz. An utterance's first windows are shorter than `window.seconds`."""
    voiced: Sequence[tuple[float, float]] = ()
    """The spans within it that the detector takes for speech."""
    certainty: float = 1
    """How sure the detector has been that its utterance is speech, from 0 to 1."""
    embeddings: Mapping[str, Floats] = field(default_factory=dict)
    """By the name of the atlas whose embedder made it, with the main atlas's first. Not scaled."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What all the atlases together say about it."""

    @property
    def embedding(self) -> Floats:
        """The main atlas's embedding."""
        return next(iter(self.embeddings.values()))


@dataclass(frozen=True)
class Cosines:
    """Typical cosines between a window's embedding and the mean of one person's embeddings."""

    stranger: float
    """The mean, for someone else's window."""
    threshold: float
    """What about 1 in 200 of other people's windows reach."""
    own: float
    """The mean, for the person's own window from another recording."""


@dataclass(frozen=True)
class Identity:
    """What makes an embedder's output what it is. Atlases record it."""

    fingerprint: str
    """A hash of the weights."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """JSON options that load the same weights again. Leave out the device and the like."""
    any_length: bool = False
    """Whether it takes windows at their true length. If not, short ones are filled by repeating."""
    axis: Sequence[float] | None = None
    """A direction that the network learnt to separate two classes along. See `stretch`."""
    cosines: Cosines | None = None
    """They set the scale for names and turns. Without them it is estimated from an atlas."""
    cohort: Floats | None = field(default=None, compare=False)
    """The mean embeddings of many other people (n, dimensions), to normalise name scores by."""
    speech: Sequence[float] | None = None
    """Weights, and then a bias, that give the log odds that a unit embedding is of speech."""


@dataclass(frozen=True)
class Measure:
    """A number that a describer gives for each window, and how to speak of it."""

    unit: str = ""
    higher: str = ""
    lower: str = ""
    """Such as `faster` and `slower`. By default, `higher NAME` and `lower NAME`."""
    resolution: float = 0
    """About the smallest difference that matters. If `logarithmic`, as a share of the value."""
    logarithmic: bool = False
    """Whether values are compared by their ratio, as pitches are."""


@dataclass(frozen=True)
class Excerpt:
    """A part of a recording, in seconds."""

    path: str
    start: float
    end: float
    channel: int | None = None
    """From 1, or None for the mix of them all."""


@dataclass(frozen=True)
class Interpretation:
    """What a pattern means."""

    labels: Mapping[str, str]
    score: float
    limited_by: Literal["precision", "recall"] | None = None


@dataclass(frozen=True)
class Candidate:
    """The verdict on one pattern of a candidate path."""

    pattern: int
    radius: float
    applies: bool
    confidence: float | None = None
    """The chance that the pattern is right about this voice, if the recognizer can tell."""


@dataclass(frozen=True)
class Recognition:
    """Where one embedding stands in an atlas."""

    distance: float
    """To the nearest known embedding."""
    path: Sequence[Candidate]
    """Widest pattern first."""
    confidence: float | None = None
    """The chance that its least sure label is right, if the recognizer can tell."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Labels that do not come from a pattern, such as a name. They overrule the patterns'."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """The few people whom the voice is most like, each with a score from 0 to 1."""


@dataclass(frozen=True)
class Needs:
    """What a grouper needs of each node for one estimate."""

    seconds: float
    """Of audio."""
    values: int
    """In each answer."""
    version: str = ""
    """Whatever else a node and the daemon must agree on, such as a hash of weights."""


@dataclass(frozen=True)
class Group:
    """Nodes that one talker dominates."""

    reference: str
    """The node that stands for the talker best."""
    membership: Mapping[str, float]
    """For each member, from 0 to 1."""


Exchange = Callable[[Mapping[str, Floats]], Mapping[str, Floats]]
"""One round of grouping: takes a question for each node, and returns the answers that came."""


@dataclass(frozen=True)
class Query:
    """Asks a history for its latest `limit` events that match, oldest first."""

    stream: str | None = None
    types: Sequence[str] = ()
    """Empty for all."""
    since: float = 0
    until: float = float("inf")
    """Unix seconds."""
    limit: int = 100
    speaker: str | None = None
    """Only events with this name, in any letter case, as their `labels.speaker`."""


@dataclass(frozen=True)
class Weights:
    """Weights that an embedder knows by name."""

    name: str
    description: str
    path: Path
    """Where they are, or will be once they are fetched."""
    url: str | None = None
    check: Callable[[Path], object] | None = None
    """Raises `SopdError` if a download is not such weights."""
    sha256: str | None = None
    """The hash that a download must have. Without one, the first download's hash is kept."""
    licence: str | None = None
    setting: str | None = None
    """What selects them after `--set`, if that is not `embedder.weights=NAME`."""

    @property
    def is_fetched(self) -> bool:
        return self.path.is_file()
