"""The voices that the daemon has heard lately, kept in memory so that one can be named."""

import time
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import sopd

MAX_VOICES, MAX_EXCERPTS = 1024, 12
MAX_TURNS, MAX_TURN_EXCERPTS = 4096, 4
MAX_CLIPS = 1024
KEEP_SECONDS = 3600

Excerpts = Sequence[tuple[float, sopd.Floats]]
"""The seconds and the embedding of some stretches of speech, latest last."""


@dataclass(eq=False)
class HeardVoice:
    weights: str
    """The fingerprint of the embedder."""
    since: float
    """No turn of this voice was published before this Unix time."""
    latest: HeardTurn = field(init=False, repr=False)
    excerpts: Excerpts = ()
    turns: int = 0
    seconds: float = 0


@dataclass(eq=False)
class HeardTurn:
    event: sopd.Event
    """Its `turn_end`, with a `time` just before that of the published one."""
    voice: HeardVoice
    excerpts: Excerpts
    at: float
    """On the monotonic clock."""
    clip: bytes = b""
    """Some of its audio, as 16-bit PCM."""


class HeardVoices:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._voices: OrderedDict[tuple[str, str], HeardVoice] = OrderedDict()
        self._turns: deque[HeardTurn] = deque(maxlen=MAX_TURNS)
        self._with_clips: deque[HeardTurn] = deque()
        self._lock = Lock()

    @classmethod
    def of(cls, shared: dict[str, Any]) -> HeardVoices:
        heard: HeardVoices = shared.setdefault(__name__, cls())
        return heard

    def keep(self, turn: sopd.Event, weights: str, excerpts: Excerpts, clip: bytes = b"") -> None:
        """Remember a `turn_end` that is about to be published."""
        key, turn = (turn["stream"], turn["voice"]), turn | {"time": time.time()}
        with self._lock:
            voice = self._voices.pop(key, None) or HeardVoice(weights, turn["time"])
            heard = HeardTurn(turn, voice, excerpts[-MAX_TURN_EXCERPTS:], time.monotonic(), clip)
            voice.latest = heard
            voice.excerpts = [*voice.excerpts, *excerpts][-MAX_EXCERPTS:]
            voice.turns += 1
            voice.seconds += turn["end"] - turn["start"]
            self._voices[key] = voice
            if len(self._voices) > MAX_VOICES:
                self._voices.popitem(last=False)
            self._turns.append(heard)
            if clip:
                self._with_clips.append(heard)
            if len(self._with_clips) > MAX_CLIPS:
                self._with_clips.popleft().clip = b""

    def expire(self, clip_seconds: float) -> None:
        """Drop the voices and turns that are over an hour old, and clips over `clip_seconds`."""
        with self._lock:
            while self._with_clips and self._with_clips[0].at < time.monotonic() - clip_seconds:
                self._with_clips.popleft().clip = b""
            oldest = time.monotonic() - KEEP_SECONDS
            while self._voices and next(iter(self._voices.values())).latest.at < oldest:
                self._voices.popitem(last=False)
            while self._turns and self._turns[0].at < oldest:
                self._turns.popleft()

    def voices(self) -> dict[tuple[str, str], HeardVoice]:
        """Return the voices by stream and id, with the latest to speak last."""
        with self._lock:
            return dict(self._voices)

    def turns(self) -> list[HeardTurn]:
        with self._lock:
            return list(self._turns)

    def forget_stream(self, stream: str) -> None:
        """Forget an earlier stream of this id, whose voices' ids are about to be used again."""
        with self._lock:
            for key in [key for key in self._voices if key[0] == stream]:
                del self._voices[key]
