"""Everything that one config loads: its atlases and its plugins. A reload builds a new engine."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sopd.assets import STARTER_ATLAS
from sopd.atlas.atlas import Atlas
from sopd.audio.windows import FRAME, STEP, to_samples
from sopd.base.errors import SopdError
from sopd.base.events import RecognitionEvent, Verdict
from sopd.base.records import Floats, Window
from sopd.config.keys import Config
from sopd.config.sections import PluginChoice
from sopd.host import calls
from sopd.host.host import Host, Plugin
from sopd.pipeline.recognizer import Recognizer, as_fitted, embedder_of, open_atlas
from sopd.pipeline.relabelling import relabelled
from sopd.pipeline.screening import is_speech

log = logging.getLogger(__name__)

MAIN, PEOPLE = "main", "people"
"""The names of the config's `atlas` and `people`, among its other `atlases`."""


class Recognized(NamedTuple):
    window: Window
    event: RecognitionEvent


class Engine:
    def __init__(self, config: Config, atlas: Atlas | None = None) -> None:
        is_starter = atlas is None and config.atlas is None
        if atlas is None:
            atlas = Atlas.load(config.atlas or STARTER_ATLAS)
        self.config = config = as_fitted(config, atlas)
        self.host = Host(config)
        self.atlas = open_atlas(self.host, atlas)
        self.recognizers = {MAIN: Recognizer(self.host, MAIN, self.atlas, config.recognizer)}
        """By the name of their atlas, in the order in which their labels count."""
        self._is_warm = False
        self._embedders: dict[object, calls.Embedder] = {}
        self._choices = {MAIN: config.embedder}
        # The starter atlas cannot use another network, so one that is chosen serves the turns.
        self._is_for_voices = is_starter and not _is_recorded(config.embedder, atlas)
        if self._is_for_voices:
            self._choices[MAIN] = PluginChoice()
        for extra in config.atlases:
            name = extra.name or extra.path.stem
            if name in self.recognizers or (name == PEOPLE and config.people):
                raise SopdError(f"two atlases are called {name!r}; give one another `name`")
            self._add(name, Atlas.load(extra.path), extra.recognizer, extra.embedder)
        self._add_people()

    def with_current_people(self) -> Engine:
        """Return an engine with the same plugins, which has read the people's file again."""
        engine = copy(self)
        engine.recognizers = {k: each for k, each in self.recognizers.items() if k != PEOPLE}
        engine._choices = dict(self._choices)
        for stale in ("embedders", "voice_embedder", "window_atlases"):
            vars(engine).pop(stale, None)
        engine._add_people()
        _ = [each.plugin for each in engine.recognizers.values()]
        if engine.voice_embedder is not self.voice_embedder:
            noise = np.random.default_rng(0).normal(
                0, 0.001, to_samples(self.config.window.seconds)
            )
            engine._warm_voices(noise.astype(np.float32), thoroughly=True)
        return engine

    @cached_property
    def detect(self) -> calls.Detector:
        return calls.Detector.of(self.host)

    @cached_property
    def embedders(self) -> dict[str, calls.Embedder]:
        """Each atlas's embedder. Atlases that were made with the same weights share one."""
        for name, each in self.recognizers.items():
            if (weights := _weights_of(each.atlas)) not in self._embedders:
                self._embedders[weights] = embedder_of(each.atlas, self._choices[name], self.host)
        return {k: self._embedders[_weights_of(each.atlas)] for k, each in self.recognizers.items()}

    @cached_property
    def voice_embedder(self) -> calls.Embedder:
        """The embedder that tells voices apart: the people's, if there are any."""
        if self._is_for_voices and PEOPLE not in self.recognizers:
            return calls.Embedder(self.host.plugin("embedder"))
        return self.embedders.get(PEOPLE, self.embedders[MAIN])

    @cached_property
    def window_atlases(self) -> list[str]:
        """The atlases that judge every window. An embedder of the people alone is too costly."""
        weights = {name: _weights_of(each.atlas) for name, each in self.recognizers.items()}
        return [k for k in weights if k != PEOPLE or list(weights.values()).count(weights[k]) > 1]

    @cached_property
    def stages(self) -> list[Plugin]:
        return [self.host.plugin("stage", choice) for choice in self.config.all_stages]

    def warm_up(self, thoroughly: bool = False) -> None:
        """Load everything that audio needs, so that a mistake shows now and no stream waits."""
        if self._is_warm:
            return
        self._is_warm = True
        _ = self.detect, self.stages, self.host.event_models
        if self._is_for_voices:
            self._say_who_tells_voices_apart()
        # Runtimes prepare each code path on first use, and silence may take another than sound.
        levels = np.array([0.001, 0.001, 0, 0] if thoroughly else [0.001])[:, None]
        shape = len(levels), to_samples(self.config.window.seconds)
        noise = list(np.random.default_rng(0).normal(0, levels, shape).astype(np.float32))
        for name, embeddings in self.embed(noise).items():
            recognizer = self.recognizers[name]
            _ = recognizer.plugin, recognizer.atlas.nearest(recognizer.atlas.scaled(embeddings))
        self._warm_voices(noise[0], thoroughly)
        for length in (STEP, 4 * STEP) if thoroughly else ():
            self.detect(np.resize(noise[0], length).reshape(-1, FRAME), {})

    def _say_who_tells_voices_apart(self) -> None:
        name = self.voice_embedder.plugin.short_name
        if PEOPLE in self.recognizers and not _is_recorded(
            self.config.embedder, self.recognizers[PEOPLE].atlas
        ):
            log.warning(
                "`embedder` is not used: the people in %s were enrolled with %s, which therefore "
                "tells voices apart; enrol them again, or set people=null",
                *(self.config.people, name),
            )
        else:
            log.info("%s tells voices apart, and the starter atlas keeps its own embedder", name)

    def _warm_voices(self, noise: Floats, thoroughly: bool) -> None:
        """Turns come in many lengths, and a runtime may compile a model for each."""
        lengths = [to_samples(seconds) for seconds in (1, 1.5) if thoroughly]
        if self._is_for_voices or PEOPLE in self.recognizers:
            lengths.append(len(noise))
        for length in lengths:
            self.voice_embedder.each([noise[:length]], self.config.window.seconds)

    def embed(
        self, windows: Sequence[Floats], atlases: Iterable[str] | None = None
    ) -> dict[str, Floats]:
        """Return the embeddings (windows, dimensions) for some atlases by name, or for all."""
        embedders = {name: self.embedders[name] for name in atlases or self.recognizers}
        seconds = self.config.window.seconds
        results = {each: each.each(windows, seconds) for each in dict.fromkeys(embedders.values())}
        return {name: results[embedder] for name, embedder in embedders.items()}

    def prefetch(self, windows: Sequence[Window]) -> None:
        """Let the embedders start on windows that `recognize` will soon be given."""
        for embedder in dict.fromkeys(self.embedders[name] for name in self.window_atlases):
            embedder.prefetch([window.samples for window in windows])

    def verdicts(
        self, embeddings: Mapping[str, Floats], seconds: Floats | None = None
    ) -> list[dict[str, Any]]:
        """Return the fields of a `recognition` event for each row of the atlases' embeddings."""
        verdicts = [self.recognizers[k].verdicts(rows, seconds) for k, rows in embeddings.items()]
        return [
            _merged(dict(zip(embeddings, row, strict=True))) for row in zip(*verdicts, strict=True)
        ]

    def recognize(self, windows: Sequence[Window]) -> list[Recognized | None]:
        """Return each window's result, or None if it turns out not to be speech."""
        embeddings = self.embed([window.samples for window in windows], self.window_atlases)
        verdicts = self.verdicts(embeddings, np.array([w.end - w.start for w in windows]))
        certainties = np.array([w.certainty if self.config.detector else 1 for w in windows])
        spoken = is_speech(embeddings[MAIN], certainties, self.embedders[MAIN].identity)
        return [
            Recognized(
                replace(
                    window,
                    embeddings={name: rows[row] for name, rows in embeddings.items()},
                    labels=dict(fields["labels"]),
                ),
                RecognitionEvent(
                    stream=window.stream,
                    start=window.start,
                    end=window.end,
                    embedding=embeddings[MAIN][row].tolist() if self.config.embeddings else None,
                    **fields,
                ),
            )
            if spoken[row]
            else None
            for row, (window, fields) in enumerate(zip(windows, verdicts, strict=True))
        ]

    def _add(
        self, name: str, atlas: Atlas, recognizer: PluginChoice, embedder: PluginChoice
    ) -> None:
        self.recognizers[name] = Recognizer(
            self.host, name, relabelled(atlas, self.host), recognizer
        )
        self._choices[name] = embedder

    def _add_people(self) -> None:
        if self.config.people and self.config.people.exists():
            atlas, chosen = Atlas.load(self.config.people), self.config.embedder
            embedder = chosen if chosen.name and _is_recorded(chosen, atlas) else PluginChoice()
            self._add(PEOPLE, atlas, PluginChoice(), embedder)


def _weights_of(atlas: Atlas) -> object:
    recorded = atlas.provenance.get("embedder")
    return recorded and (recorded.name, recorded.fingerprint)


def _is_recorded(choice: PluginChoice, atlas: Atlas) -> bool:
    """Return whether a choice of embedder is the plugin that made an atlas, or leaves it open."""
    recorded = atlas.provenance.get("embedder")
    return choice.name is None or recorded is None or Path(choice.name).name == recorded.name


def _merged(verdicts: dict[str, Verdict]) -> dict[str, Any]:
    """Where atlases disagree about a label column, the one that is listed first wins."""
    labels: dict[str, str] = {}
    for verdict in verdicts.values():
        labels |= {column: v for column, v in verdict.labels.items() if column not in labels}
    scores = next((verdict.scores for verdict in verdicts.values() if verdict.scores), None)
    main = vars(verdicts.pop(MAIN))
    return main | {"labels": labels, "scores": scores, "atlases": verdicts or None}
