"""Every hook of sopd, in the order that audio meets them.

The config names one plugin for each role. Any loaded plugin may wrap any hook with
`@hookimpl(wrapper=True)`. An implementation may leave out the arguments that it does not need.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from threading import Event as Flag
from typing import TYPE_CHECKING, Any, Protocol

import pluggy

if TYPE_CHECKING:
    import sopd

hookspec = pluggy.HookspecMarker("sopd")
hookimpl = pluggy.HookimplMarker("sopd")


class Hooks(Protocol):
    @hookspec(firstresult=True)
    def sopd_listen(self, stopping: Flag) -> Iterator[sopd.Chunk | sopd.Fault]:
        """Source: yield audio until `stopping` is set. Runs in a thread of its own."""

    @hookspec(firstresult=True)
    def sopd_devices(self) -> Sequence[Mapping[str, Any]]:
        """Source, optional: each input's `index`, `name`, `channels`, `rate` and `default`."""

    @hookspec(firstresult=True)
    def sopd_detect_speech(self, frames: sopd.Floats, state: dict[str, Any]) -> sopd.Floats:
        """Detector: the probability of speech (n,) in a stream's next frames (n, 512).

        `state` starts empty and belongs to that stream.
        """

    @hookspec(firstresult=True)
    def sopd_prefetch_frames(self, frames: sopd.Floats, state: dict[str, Any]) -> None:
        """Detector, optional: start on a live stream's frames in the background, and return.

        If `sopd_detect_speech` gets this `state` again, it gets these frames.
        """

    @hookspec(firstresult=True)
    def sopd_embed(self, windows: sopd.Floats) -> sopd.Floats:
        """Embedder: windows (n, samples) at 16 kHz to embeddings (n, dimensions)."""

    @hookspec(firstresult=True)
    def sopd_prefetch(self, windows: Sequence[sopd.Floats]) -> None:
        """Embedder, optional: start on windows in the background, and return at once.

        Most will soon come to `sopd_embed`. They differ in length, and must not be changed.
        """

    @hookspec(firstresult=True)
    def sopd_identify(self) -> sopd.Identity:
        """Embedder: say which weights these are, so that an atlas can refuse any others."""

    @hookspec(firstresult=True)
    def sopd_models(self) -> Sequence[sopd.Weights]:
        """Embedder, optional: the weights that `sopd models` lists and fetches."""

    @hookspec(firstresult=True)
    def sopd_train(self, job: sopd.TrainingJob) -> Mapping[str, Any]:
        """Embedder, optional: write new weights to `job.output` and return a JSON summary."""

    @hookspec(firstresult=True)
    def sopd_measures(self) -> Mapping[str, sopd.Measure]:
        """Describer: what it measures, by name."""

    @hookspec(firstresult=True)
    def sopd_describe(self, samples: sopd.Floats) -> Mapping[str, float]:
        """Describer: measure one window (samples,) at 16 kHz. Leave out what cannot be measured."""

    @hookspec(firstresult=True)
    def sopd_cluster(self, embeddings: sopd.Floats, min_size: int) -> sopd.Hierarchy:
        """Clusterer: find nested patterns of at least `min_size` in embeddings (n, dimensions)."""

    @hookspec(firstresult=True)
    def sopd_interpret(
        self, hierarchy: sopd.Hierarchy, labels: sopd.Labels
    ) -> Mapping[int, sopd.Interpretation]:
        """Interpreter: what the patterns mean, by id. Leave out those that mean nothing."""

    @hookspec(firstresult=True)
    def sopd_prepare(self, atlas: sopd.Atlas) -> None:
        """Recognizer, optional: learn from an atlas, or refuse it, before any voice comes."""

    @hookspec(firstresult=True)
    def sopd_recognize(
        self, embeddings: sopd.Floats, atlas: sopd.Atlas, seconds: sopd.Floats
    ) -> Sequence[sopd.Recognition]:
        """Recognizer: one recognition for each of the embeddings (n, dimensions).

        `seconds` (n,) is how much audio each was made from, or infinity if that is not known.
        """

    @hookspec(firstresult=True)
    def sopd_on_start(self, stream: sopd.Stream) -> None:
        """Stage: a stream has opened. Each stage hook may call `stream.publish`."""

    @hookspec(firstresult=True)
    def sopd_on_speech(self, stream: sopd.Stream, speech: sopd.Speech) -> None:
        """Stage: an utterance has started or stopped. Its windows come in between."""

    @hookspec(firstresult=True)
    def sopd_on_window(self, stream: sopd.Stream, window: sopd.Window) -> None:
        """Stage: a window has been recognised. It is called exactly once for each, in order."""

    @hookspec(firstresult=True)
    def sopd_on_silence(self, stream: sopd.Stream, at: float) -> None:
        """Stage: no one has spoken for `speech.silence` seconds. It is called once in a silence."""

    @hookspec(firstresult=True)
    def sopd_on_gap(self, stream: sopd.Stream, gap: sopd.Gap) -> None:
        """Stage: a span of the stream was never sent, or could not be analysed."""

    @hookspec(firstresult=True)
    def sopd_on_end(self, stream: sopd.Stream) -> None:
        """Stage: the stream is ending. What is in `stream.summary` goes into `stream_end`."""

    @hookspec(firstresult=True)
    def sopd_open(self, daemon: sopd.Daemon) -> None:
        """Sink or service, optional: get ready. An error here stops the daemon's start."""

    @hookspec(firstresult=True)
    def sopd_publish(self, events: Sequence[sopd.Event]) -> None:
        """Sink: take the daemon's events. Runs in a thread of its own."""

    @hookspec(firstresult=True)
    def sopd_close(self) -> None:
        """Sink, optional: finish up after the last events, within about half a second."""

    @hookspec(firstresult=True)
    def sopd_history(self, query: sopd.Query) -> Sequence[sopd.Event]:
        """Sink, optional: events that it has kept. Runs in any thread, or in another process."""

    @hookspec(firstresult=True)
    def sopd_amend(self, events: Sequence[sopd.Event]) -> None:
        """Sink, optional: replace the kept events that have these `type`, `time` and `seq`.

        It is called when a user renames a person or corrects a turn, and runs as `sopd_history`.
        """

    @hookspec(firstresult=True)
    def sopd_serve(self, daemon: sopd.Daemon) -> None:
        """Service: work beside the pipeline until `daemon.stopping` is set, in its own thread."""
