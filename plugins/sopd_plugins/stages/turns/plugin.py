"""The `turns` stage's hooks."""

import sopd
from sopd.config import Settings
from sopd_plugins.stages.turns.events import TalkTime, TurnEnd, TurnStart


class TurnSettings(Settings):
    refine: bool = False


class Turns:
    """Says who is speaking and when, with no enrolment and no number of speakers."""

    events = TurnStart, TurnEnd
    summary = TalkTime

    @sopd.hookimpl
    def sopd_on_start(self, stream: sopd.Stream) -> None:
        # Here, because clients import this module for its events alone.
        from sopd_plugins.stages.turns.conversation import Conversation

        stream.state = Conversation(stream, stream.config.settings(TurnSettings).refine)

    @sopd.hookimpl
    def sopd_on_window(self, stream: sopd.Stream, window: sopd.Window) -> None:
        stream.state.hear(window)

    @sopd.hookimpl
    def sopd_on_speech(self, stream: sopd.Stream, speech: sopd.Speech) -> None:
        if not speech.active:
            stream.state.pause(speech.at)

    @sopd.hookimpl
    def sopd_on_end(self, stream: sopd.Stream) -> None:
        stream.state.end()
