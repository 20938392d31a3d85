"""The bus's messages as JSON Schema. Tests hold the daemon's real events to it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from sopd.bus.audio import Header

Seconds = Annotated[float, Field(ge=0)]
Chance = Annotated[float, Field(ge=0, le=1)]
Labels = dict[str, str]


class _Event(BaseModel):
    time: float
    seq: int = Field(ge=0)


class _OfStream(_Event):
    stream: str


class _Span(_OfStream):
    start: Seconds
    end: Seconds


class Pattern(BaseModel):
    id: int
    size: int
    labels: Labels
    score: float | None
    radius: float
    applies: bool
    confidence: Chance | None = None


class Recognition(_OfStream):
    type: Literal["recognition"]
    start: Seconds | None
    end: Seconds | None
    row: int | None = None
    distance: float
    labels: Labels
    patterns: list[Pattern]
    confidence: Chance | None = None


class Change(_Span):
    type: Literal["change"]
    labels: Labels
    previous: Labels


class StreamStart(_OfStream):
    type: Literal["stream_start"]
    rate: int


class Summary(BaseModel):
    recognitions: int
    changes: int
    speech: Seconds
    gaps: Seconds
    labels: dict[str, dict[str, int]]


class StreamEnd(_OfStream):
    type: Literal["stream_end"]
    seconds: Seconds
    reason: Literal["end", "idle", "restart", "shutdown", "error"]
    summary: Summary


class Gap(_Span):
    type: Literal["gap"]
    reason: Literal["offset", "error", "shutdown"]


class Error(_Event):
    type: Literal["error"]
    stream: str | None = None
    message: str
    suppressed: int | None = None


class Source(_Event):
    type: Literal["source"]
    stream: str | None = None
    source: str
    state: Literal["listening", "retrying", "stalled", "failed", "finished"]
    message: str


class Group(BaseModel):
    id: int
    members: list[str]
    reference: str
    membership: dict[str, Chance]


class Groups(_Event):
    type: Literal["groups"]
    method: str
    groups: list[Group]


class GroupRecognition(_Event):
    type: Literal["group_recognition"]
    group: int
    reference: str
    labels: Labels
    support: dict[str, Chance]
    members: list[str]


class Heartbeat(_Event):
    type: Literal["heartbeat"]
    streams: int


AnyEvent = (
    Recognition
    | Change
    | StreamStart
    | StreamEnd
    | Gap
    | Error
    | Source
    | Groups
    | GroupRecognition
    | Heartbeat
)


def schema() -> dict[str, Any]:
    """It validates an event. `#/$defs/AudioHeader` validates the header of an audio message."""
    events = TypeAdapter(AnyEvent).json_schema()
    events["$defs"]["AudioHeader"] = Header.model_json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "sopd"} | events
