"""Runs recognizers on a corpus of unseen voices."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import xxhash

from sopd.atlas.atlas import Atlas
from sopd.base.errors import SopdError
from sopd.base.parallel import on_cores
from sopd.base.progress import track
from sopd.base.records import Floats, Ints, Labels
from sopd.config.defaults import CALIBRATED, EMPIRICAL, FIXED, GCR
from sopd.config.reading import parse_value
from sopd.config.sections import PluginChoice, validated
from sopd.corpus.corpus import Corpus
from sopd.geometry.sketch import slices
from sopd.host import loading
from sopd.pipeline.engine import MAIN, Engine
from sopd.pipeline.files import FileEmbedder
from sopd.pipeline.recognizer import Recognizer
from sopd.tasks.embed import embed_corpus
from sopd.tasks.metrics import ranges, summarise, tally
from sopd.tasks.refitting import FOLDS, known_groups, refitted

log = logging.getLogger(__name__)


DEFAULT_REFITS = 20
MOST_ROWS_FOR_DEFAULT_REFITS = 3000
"""With more rows, known and unseen together, refits take long enough to have to be asked for."""
_BLOCK = 4096


class _Searched(Atlas):
    """An atlas that finds the unseen rows' neighbours once, for all the recognizers."""

    @classmethod
    def of(cls, atlas: Atlas) -> _Searched:
        return cls(**{field.name: getattr(atlas, field.name) for field in fields(atlas)})

    def search(self, unseen: Floats) -> None:
        """Do one large search, which a cluster can share, and keep the answer for each block."""
        blocks, scaled = slices(len(unseen), _BLOCK), self.scaled(unseen)
        rows, distances = super().nearest(scaled)
        self._answers.update({_digest(scaled[b]): (rows[b], distances[b]) for b in blocks})

    def nearest(self, embeddings: Floats) -> tuple[Ints, Floats]:
        rows, distances = self._answers.get(_digest(embeddings)) or super().nearest(embeddings)
        return rows.copy(), distances.copy()

    @cached_property
    def _answers(self) -> dict[bytes, tuple[Ints, Floats]]:
        return {}


def score_recognizers(
    corpus: Corpus, engine: Engine, names: Sequence[str], match_magnitude: bool, refits: int | None
) -> dict[str, dict[str, Any]]:
    """Return the metrics by recognizer, as `sopd eval --json` prints them."""
    atlas = _Searched.of(engine.atlas)
    choices = _choices(names, engine.config.recognizer, atlas)
    if match_magnitude and FIXED in choices and "magnitude" in choices[FIXED].options:
        raise SopdError("give a magnitude or --match-magnitude, and not both")

    def prepared(choice: PluginChoice, atlas: Atlas = atlas) -> Recognizer:
        recognizer = Recognizer(engine.host, MAIN, atlas, choice)
        _ = recognizer.plugin
        return recognizer

    # Now, so that a mistake shows before the long part.
    recognizers = {name: prepared(choice) for name, choice in choices.items()}
    columns = _columns(corpus, atlas)
    overlap = atlas.speakers.among(corpus.speakers()) if atlas.speakers else []
    if overlap:
        log.warning(
            "known and unseen speakers overlap (%d, such as %s), so the figures are too high",
            *(len(overlap), overlap[0]),
        )
    embeddings = corpus.embeddings
    if embeddings is None:
        corpus, embeddings = embed_corpus(corpus, FileEmbedder(engine.host, engine.embedders[MAIN]))
    if not len(embeddings):
        raise SopdError("there are no embeddings to evaluate")
    truth = corpus.labels(columns) if columns else {}
    groups, unit = _groups(corpus)
    facts = {
        "count": len(embeddings),
        "resampled": unit,
        "overlapping_speakers": len(overlap),
        "atlas": fingerprint(atlas),
    }

    def tallies(recognizer: Recognizer, blocks: Iterable[slice]) -> Floats:
        recognised = ((recognizer.recognitions(embeddings[b]), _part(truth, b)) for b in blocks)
        return np.concatenate([tally(*each, recognizer.atlas) for each in recognised])

    def measure(recognizer: Recognizer) -> dict[str, Any]:
        counted = tallies(recognizer, track(blocks, recognizer.plugin.name))
        return summarise(counted, columns, groups) | facts

    def refit(other: Atlas) -> list[Floats]:
        (other := _Searched.of(other)).search(embeddings)
        return [tallies(prepared(each, other), blocks).sum(axis=0) for each in choices.values()]

    atlas.search(embeddings)
    blocks, results = slices(len(embeddings), _BLOCK), {}
    if match_magnitude:
        results[GCR] = measure(prepared(PluginChoice.named(GCR)))
        matched = {"magnitude": results[GCR]["extrapolation_magnitude"]}
        choices[FIXED] = PluginChoice.named(FIXED, matched)
        recognizers[FIXED] = prepared(choices[FIXED])
    results = {name: results.get(name) or measure(each) for name, each in recognizers.items()}
    sums = _over_refits(refit, engine, refits, len(embeddings))
    for index, result in enumerate(results.values()):
        own = [each[index] for each in sums]
        result |= {"refits": len(own), "refitted": ranges(own, columns) if own else None}
    return results


def _over_refits[T](
    score: Callable[[Atlas], T], engine: Engine, count: int | None, unseen: int
) -> list[T]:
    """Score `count` refitted atlases. By default, score some if that is quick and can be done."""
    if count is not None:
        atlases = islice(refitted(engine.atlas, engine.host), count)
        # For its limit on BLAS, whose threads make small products slow on a busy machine.
        return list(on_cores(score, track(atlases, "Refitting", count), threads=1))
    is_quick = len(engine.atlas) + unseen <= MOST_ROWS_FOR_DEFAULT_REFITS
    if not is_quick or known_groups(engine.atlas).max() + 1 < FOLDS:
        return []
    try:
        return _over_refits(score, engine, DEFAULT_REFITS, unseen)
    except SopdError as error:
        log.warning("the atlas was not refitted: %s", error)
        return []


def fingerprint(atlas: Atlas) -> str:
    """Return a hash of everything in an atlas that its evaluation depends on."""
    digest = hashlib.sha256(np.ascontiguousarray(atlas.embeddings, np.float32).data)
    speakers = atlas.speakers.of_rows.tolist() if atlas.speakers else None
    patterns = [(atlas.describe(p.id), p.parent, p.birth) for p in atlas.hierarchy.patterns]
    labels = {column: list(values) for column, values in atlas.labels.items()}
    stretch = atlas.stretch and vars(atlas.stretch)
    digest.update(json.dumps([atlas.normalize, stretch, speakers, patterns, labels]).encode())
    return digest.hexdigest()[:16]


def _choices(
    names: Sequence[str], configured: PluginChoice, atlas: Atlas
) -> dict[str, PluginChoice]:
    """Return the recognizers to score, each with those of the config's options that are its own.

    An option goes to the recognizer that the config names, or else to all that take it.
    """
    if not names:
        can_calibrate = atlas.speakers is not None and len(atlas.speakers.hashes) > 1
        names = [
            EMPIRICAL,
            FIXED,
            GCR,
            *[CALIBRATED] * can_calibrate,
            *filter(None, [configured.name]),
        ]
    choices = {name: _choice(name) for name in names}
    for option, value in configured.options.items():
        takers = {name: each for name, each in choices.items() if _takes(each, option)}
        if configured.name and _takes(configured, option):
            takers = {name: each for name, each in takers.items() if each.name == configured.name}
        if not takers:
            raise SopdError(f"none of {', '.join(names)} takes the option {option!r}")
        choices |= {
            name: each.over(str(each.name), {option: value}) for name, each in takers.items()
        }
    return choices


def _choice(text: str) -> PluginChoice:
    """Read a recognizer's name, or `{name: ..., option: value}`."""
    written = parse_value(text, "--recognizer") if text.startswith("{") else text
    choice = validated(PluginChoice, written, "--recognizer")
    if not choice.name:
        raise SopdError(f"--recognizer {text} needs a `name`")
    return choice


def _takes(choice: PluginChoice, option: str) -> bool:
    return option in loading.options_of(loading.find(str(choice.name))).model_fields


def _columns(corpus: Corpus, atlas: Atlas) -> list[str]:
    """Return the atlas's label columns for which the unseen rows have values."""
    columns = []
    for column, known in atlas.labels.items():
        values = {value.casefold() for value in corpus.columns.get(column, ())} - {""}
        if not values:
            log.warning("%s is not scored: the source has no such column; see --labels", column)
            continue
        columns.append(column)
        if values.isdisjoint(value.casefold() for value in set(known)):
            log.warning("no %s of the source, such as %r, is one in the atlas", column, min(values))
    return columns


def _groups(corpus: Corpus) -> tuple[Ints, str]:
    """Return each row's bootstrap group, and its unit. One speaker's rows are not independent."""
    unit = "speakers" if any(corpus.speakers()) else "files" if corpus.paths else "rows"
    if unit != "speakers":
        log.warning("with no `speaker` column the intervals resample %s, and are too narrow", unit)
    return corpus.groups(), unit


def _part(labels: Labels, rows: slice) -> Labels:
    return {column: values[rows] for column, values in labels.items()}


def _digest(array: Floats) -> bytes:
    return xxhash.xxh3_128_digest(np.ascontiguousarray(array).data)
