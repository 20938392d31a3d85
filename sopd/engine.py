"""An atlas together with the plugins that recognise against it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sopd.assets import STARTER_ATLAS
from sopd.atlas.atlas import Atlas, Maker, unit_length
from sopd.audio.windows import Detect, to_samples
from sopd.config.keys import NAMING_RECOGNIZER, Config
from sopd.config.sections import PluginChoice
from sopd.errors import SopdError
from sopd.host import loading, stages
from sopd.host.host import Host, Plugin
from sopd.records import Candidate, Floats, Recognition


def open_atlas(host: Host, atlas: Atlas | None = None) -> Atlas:
    """The given atlas or the config's, interpreted afresh if the config has an `interpreter`."""
    if atlas is None:
        atlas = Atlas.load(host.config.atlas or STARTER_ATLAS)
    if "interpreter" not in host.config.model_fields_set:
        return atlas
    plugin = host.plugin("interpreter", _as_recorded(host.config, "interpreter", atlas))
    return replace(
        atlas,
        meanings=stages.interpret(plugin, atlas.hierarchy, atlas.labels),
        makers={**atlas.makers, "interpreter": stages.maker(plugin)},
    )


def _as_recorded(config: Config, role: str, atlas: Atlas) -> PluginChoice:
    """The config's choice for a role, completed by what the atlas was made with."""
    choice: PluginChoice = getattr(config, role)
    maker = atlas.makers[role]
    # Opening an atlas must never run a file that the atlas names.
    if choice.name is None and loading.is_file(maker.name):
        raise SopdError(f"the atlas was made with {maker.name}; name that file as the {role}")
    is_same = choice.name is not None and Path(choice.name).name == maker.name
    return choice.over(str(choice.name) if is_same else maker.name, maker.options)


class Engine:
    def __init__(self, config: Config, atlas: Atlas | None = None) -> None:
        self.config = config
        self.host = Host(config)
        self.atlas = open_atlas(self.host, atlas)
        self._prepared: list[Plugin] = []
        self._is_warm = False

    @cached_property
    def recognizer(self) -> Plugin:
        choice = self.config.recognizer
        # The paper's radii reach as far as the next known person, so they would name strangers.
        return self.recognizer_for(
            choice.over(NAMING_RECOGNIZER) if "speaker" in self.atlas.labels else choice
        )

    def recognizer_for(self, choice: PluginChoice) -> Plugin:
        plugin = self.host.plugin("recognizer", choice)
        if plugin not in self._prepared:
            stages.notify(plugin, "sopd_prepare", atlas=self.atlas)
            self._prepared.append(plugin)
        return plugin

    @cached_property
    def detect(self) -> Detect:
        return stages.configured_detector(self.host)

    @cached_property
    def embedder(self) -> stages.Embedder:
        """The embedder, once it has proved to be the one that made the atlas."""
        if "embedder" not in self.atlas.makers:
            raise SopdError(
                "the atlas was fitted on bare embeddings, so it takes only embeddings; "
                "for audio, fit one on recordings"
            )
        choice = _as_recorded(self.config, "embedder", self.atlas)
        embedder = stages.Embedder(
            self.host.plugin("embedder", choice), self.atlas.embeddings.shape[1]
        )
        recorded, loaded = self.atlas.makers["embedder"], embedder.maker()
        if loaded.fingerprint != recorded.fingerprint:
            raise SopdError(
                f"the atlas was made with {_weights(recorded)}, not {_weights(loaded)}; "
                "use those weights, or run `sopd fit` with these and pass the result as --atlas"
            )
        return embedder

    def warm_up(self, thoroughly: bool = False) -> None:
        """Load everything that audio needs, so that a mistake shows now and no stream waits."""
        if self._is_warm:
            return
        self._is_warm = True
        _ = self.detect, self.recognizer
        # Runtimes prepare each path on first use, and silence may take another one than sound.
        levels = np.array([0.001, 0.001, 0, 0] if thoroughly else [0.001])[:, None]
        shape = len(levels), to_samples(self.config.window.seconds)
        windows = np.random.default_rng(0).normal(0, levels, shape)
        self.atlas.nearest(self.scaled(self.embedder(windows.astype(np.float32))))

    def recognize(self, embeddings: Floats) -> list[dict[str, Any]]:
        """For each embedding, a recognition event's `distance`, `labels` and `patterns`."""
        scaled = self.scaled(embeddings)
        return [self._fields(r) for r in stages.recognize(self.recognizer, scaled, self.atlas)]

    def scaled(self, embeddings: Floats) -> Floats:
        given, known = embeddings.shape[1], self.atlas.embeddings.shape[1]
        if given != known:
            raise SopdError(f"the embeddings have {given} dimensions, and the atlas has {known}")
        return unit_length(embeddings) if self.atlas.normalize else embeddings

    def _fields(self, recognition: Recognition) -> dict[str, Any]:
        patterns: list[dict[str, Any]] = [
            self.atlas.describe(c.pattern)
            | {"radius": c.radius, "applies": c.applies}
            | _confidence(c)
            for c in recognition.path
        ]
        labels: dict[str, str] = {}
        applying = [pattern for pattern in patterns if pattern["applies"] and pattern["labels"]]
        for pattern in sorted(applying, key=lambda pattern: pattern["score"]):
            labels.update(pattern["labels"])  # The best-scoring pattern has the last word.
        fields = {"distance": recognition.distance, "labels": labels, "patterns": patterns}
        return fields | _confidence(recognition)


def _confidence(verdict: Candidate | Recognition) -> dict[str, float]:
    return {} if verdict.confidence is None else {"confidence": verdict.confidence}


def _weights(maker: Maker) -> str:
    options = "".join(f"{key}={value}, " for key, value in maker.options.items())
    return f"{maker.name} ({options}fingerprint {maker.fingerprint!s:.12})"
