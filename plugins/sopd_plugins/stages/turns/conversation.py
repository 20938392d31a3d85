"""Publishes one stream's turns, and keeps its talk time."""

from collections.abc import Iterable

import sopd
from sopd_plugins.people.heard import HeardVoices
from sopd_plugins.stages.turns.events import TurnEnd, TurnStart
from sopd_plugins.stages.turns.follower import Finished, Follower
from sopd_plugins.stages.turns.refining import refined

MAX_COUNTED = 256
"""The voices that a stream's talk time lists. Past it, the one that spoke least is left out."""


class Conversation:
    """With `refine`, turns wait until the stream ends, and are then given their voices anew."""

    def __init__(self, stream: sopd.Stream, refine: bool) -> None:
        self._stream = stream
        self._follower = Follower(stream)
        self._held: list[Finished] | None = [] if refine else None
        self._talk: dict[str, float] = {}
        self._heard = HeardVoices.of(stream.shared)
        self._heard.forget_stream(stream.id)
        self._open_turn: TurnStart | None = None
        self._heard_until = 0.0
        self._show()

    def hear(self, window: sopd.Window) -> None:
        self._follow_embedder()
        self._take(self._follower.hear(window))
        self._heard_until = window.end

    def pause(self, at: float) -> None:
        self._follow_embedder()
        self._take(self._follower.pause(at))

    def end(self) -> None:
        for turn in refined(self._held, self._follower.diarizer.voices) if self._held else ():
            self._publish(TurnStart.model_validate(turn.model_dump()))
            self._publish(turn)

    def _follow_embedder(self) -> None:
        """Start afresh if another network now tells voices apart: its embeddings differ."""
        if self._stream.engine.voice_embedder.identity.fingerprint == self._follower.weights:
            return
        number = self._follower.diarizer.voices.next_number + 1
        if self._open_turn:
            self._publish(TurnEnd(**self._open_turn.model_dump(), end=self._heard_until))
        self.end()
        self._follower, self._held = Follower(self._stream, number), self._held and []

    def _take(self, results: Iterable[TurnStart | Finished]) -> None:
        for each in results:
            if self._held is not None:
                self._held += [each] if isinstance(each, Finished) else []
            elif isinstance(each, Finished):
                excerpts = [(x.seconds, x.voice) for x in each.excerpts]
                clip = max((x.clip for x in each.excerpts), key=len)
                turn = self._publish(each.event).as_dict()
                self._heard.keep(turn, self._follower.weights, excerpts, clip)
            else:
                self._publish(each)

    def _publish(self, event: TurnStart | TurnEnd) -> sopd.EventModel:
        self._open_turn = event if isinstance(event, TurnStart) else None
        if isinstance(event, TurnEnd):
            self._talk[event.voice] = self._talk.get(event.voice, 0) + event.end - event.start
            if len(self._talk) > MAX_COUNTED:
                del self._talk[min(self._talk, key=self._talk.__getitem__)]
        self._show()
        return self._stream.publish(event)

    def _show(self) -> None:
        talk = {voice: round(seconds, 6) for voice, seconds in self._talk.items()}
        turn = self._open_turn and self._open_turn.model_dump(exclude={"stream", "embedding"})
        self._stream.summary["voices"] = talk
        self._stream.status = {"voices": talk, "turn": turn}
