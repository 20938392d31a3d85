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
    def sopd_embed(self, windows: sopd.Floats) -> sopd.Floats:
        """Embedder: windows (n, samples) at 16 kHz to embeddings (n, dimensions)."""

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
        self, embeddings: sopd.Floats, atlas: sopd.Atlas
    ) -> Sequence[sopd.Recognition]:
        """Recognizer: one recognition for each of the embeddings (n, dimensions)."""

    @hookspec(firstresult=True)
    def sopd_open(self) -> None:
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
    def sopd_serve(self, daemon: sopd.Daemon) -> None:
        """Service: work beside the pipeline until `daemon.stopping` is set, in its own thread."""

    @hookspec(firstresult=True)
    def sopd_needs(self) -> sopd.Needs:
        """Grouper: how much audio an estimate takes, and how large a node's answer is."""

    @hookspec(firstresult=True)
    def sopd_summarise(
        self, samples: sopd.Floats, question: sopd.Floats, state: dict[str, Any]
    ) -> sopd.Floats:
        """Grouper, on a node: answer one round. `state` lasts for the estimate."""

    @hookspec(firstresult=True)
    def sopd_group(self, nodes: Sequence[str], ask: sopd.Exchange) -> Sequence[sopd.Group]:
        """Grouper, in the daemon: each call of `ask` is a round, which any node may miss."""

    @hookspec(firstresult=True)
    def sopd_guess_female(self, utterances: sopd.Floats) -> sopd.Floats:
        """Only in `ucfl`: a chance for each utterance, by which every simulation is scored."""


ROLES = {
    "source": ["sopd_listen"],
    "detector": ["sopd_detect_speech"],
    "embedder": ["sopd_embed", "sopd_identify"],
    "clusterer": ["sopd_cluster"],
    "interpreter": ["sopd_interpret"],
    "recognizer": ["sopd_recognize"],
    "sink": ["sopd_publish"],
    "service": ["sopd_serve"],
    "grouper": ["sopd_group", "sopd_summarise", "sopd_needs"],
}
"""The hooks that a plugin must implement to fill each role."""
