"""One atlas together with the plugins that recognise voices against it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from sopd.assets import STARTER_ATLAS
from sopd.atlas.atlas import Atlas
from sopd.atlas.data import NO_DETECTOR, Provenance
from sopd.base.errors import SopdError
from sopd.base.events import PatternVerdict, Recording, Verdict
from sopd.base.records import Floats, Recognition
from sopd.base.text import printable
from sopd.config.defaults import CALIBRATED
from sopd.config.keys import Config
from sopd.config.sections import PluginChoice, validated
from sopd.host import calls, loading
from sopd.host.host import Host, Plugin
from sopd.pipeline.relabelling import relabelled

log = logging.getLogger(__name__)


def open_atlas(host: Host, atlas: Atlas | None = None) -> Atlas:
    """Return the given atlas or the config's, interpreted afresh if `interpreter` is set."""
    if atlas is None:
        atlas = Atlas.load(host.config.atlas or STARTER_ATLAS)
    if "interpreter" not in host.config.model_fields_set:
        return relabelled(atlas, host)
    plugin = host.plugin("interpreter", as_recorded(host.config.interpreter, "interpreter", atlas))
    return replace(
        atlas,
        meanings=calls.interpret(plugin, atlas.hierarchy, atlas.labels),
        provenance={**atlas.provenance, "interpreter": calls.provenance(plugin)},
    )


def as_fitted(config: Config, atlas: Atlas) -> Config:
    """Fill in what a config leaves unsaid about cutting audio with how the atlas's was cut.

    The hop only sets how often results come, so it is not taken over.
    """
    updates: dict[str, object] = {}
    if window := atlas.cutting.get("window"):
        if "seconds" not in config.window.model_fields_set:
            updates["window"] = config.window.model_copy(update={"seconds": window["seconds"]})
        elif config.window.seconds != window["seconds"]:
            log.warning(
                "the atlas was fitted on windows of %g s, so fewer of %g s may get a label",
                *(window["seconds"], config.window.seconds),
            )
    if speech := atlas.cutting.get("speech"):
        given = config.speech.model_dump(exclude_unset=True)
        updates["speech"] = validated(type(config.speech), speech | given, "the atlas")
    if (recorded := atlas.provenance.get("detector")) == NO_DETECTOR:
        updates["detector"] = config.detector if "detector" in config.model_fields_set else None
    elif recorded and config.detector:
        updates["detector"] = as_recorded(config.detector, "detector", atlas)
    return config.model_copy(update=updates)


class Recognizer:
    """Gives one atlas's verdicts. It has a plugin of its own, which may learn from the atlas."""

    def __init__(self, host: Host, name: str, atlas: Atlas, choice: PluginChoice) -> None:
        self.name, self.atlas = name, atlas
        self._host, self._phrase = host, cache(atlas.phrase)
        if host.config.nearest and atlas.members is None and "speaker" not in atlas.labels:
            log.warning(
                "`nearest` names no recording of the %s atlas, as it keeps no members", name
            )
        # The paper's recognizers would give a stranger the name of the nearest known person.
        options = {"naming": host.config.naming} if host.config.naming else {}
        self._choice = choice.over(CALIBRATED, options) if "speaker" in atlas.labels else choice

    @cached_property
    def plugin(self) -> Plugin:
        plugin = self._host.plugin("recognizer", self._choice, owner=self.name)
        plugin.notify("sopd_prepare", atlas=self.atlas)
        return plugin

    def recognitions(self, embeddings: Floats, seconds: Floats | None = None) -> list[Recognition]:
        return calls.recognize(self.plugin, self.atlas.scaled(embeddings), self.atlas, seconds)

    def verdicts(self, embeddings: Floats, seconds: Floats | None = None) -> list[Verdict]:
        recognitions = self.recognitions(embeddings, seconds)
        return list(map(self._verdict, recognitions, self._nearest(embeddings), strict=True))

    def _nearest(self, embeddings: Floats) -> Sequence[Recording | None]:
        """Return each one's nearest known recording, if that is wanted and the atlas keeps them."""
        members = self.atlas.members
        if not self._host.config.nearest or members is None:
            return [None] * len(embeddings)
        excerpts = (members[row] for row in self.atlas.nearest(self.atlas.scaled(embeddings))[0])
        return [Recording(path=printable(e.path), start=e.start, end=e.end) for e in excerpts]

    def _verdict(self, recognition: Recognition, nearest: Recording | None) -> Verdict:
        patterns = [
            PatternVerdict(
                **self.atlas.describe(c.pattern),
                radius=c.radius,
                applies=c.applies,
                confidence=c.confidence,
            )
            for c in recognition.path
        ]
        labels: dict[str, str] = {}
        applying = [pattern for pattern in patterns if pattern.applies]
        for pattern in sorted(applying, key=lambda p: p.score or 0):
            labels.update(pattern.labels)  # The best-scoring pattern comes last, and so wins.
        return Verdict(
            distance=recognition.distance,
            labels={**labels, **recognition.labels},
            scores=dict(recognition.scores) or None,
            patterns=patterns,
            confidence=recognition.confidence,
            phrase=(self._phrase(applying[-1].id) or None) if applying else None,
            nearest=nearest,
        )


def embedder_of(
    atlas: Atlas,
    choice: PluginChoice,
    host: Host,
    title: str = "the atlas",
    remedy: str = "run `sopd fit` with these and pass the result as --atlas",
) -> calls.Embedder:
    """Load the embedder that made an atlas. Refuse any other weights, in the given words."""
    if "embedder" not in atlas.provenance:
        raise SopdError(
            "the atlas was fitted on bare embeddings, so it takes only embeddings; "
            "for audio, fit one on recordings"
        )
    plugin = host.plugin("embedder", as_recorded(choice, "embedder", atlas))
    embedder = calls.Embedder(plugin, atlas.embeddings.shape[1])
    recorded, loaded = atlas.provenance["embedder"], embedder.provenance
    if loaded.fingerprint != recorded.fingerprint:
        raise SopdError(
            f"{title} was made with {_weights(recorded)}, not {_weights(loaded)}; "
            f"use those weights, or {remedy}"
        )
    return embedder


def as_recorded(choice: PluginChoice, role: str, atlas: Atlas) -> PluginChoice:
    """Complete the config's choice for a role with what the atlas was made with."""
    recorded = atlas.provenance[role]
    # Opening an atlas must never run a file that the atlas names.
    if choice.name is None and loading.is_file(recorded.name):
        raise SopdError(f"the atlas was made with {recorded.name}; name that file as the {role}")
    is_same = choice.name is not None and Path(choice.name).name == recorded.name
    return choice.over(str(choice.name) if is_same else recorded.name, recorded.options)


def _weights(embedder: Provenance) -> str:
    options = "".join(f"{key}={value}, " for key, value in embedder.options.items())
    return f"{embedder.name} ({options}fingerprint {embedder.fingerprint!s:.12})"
