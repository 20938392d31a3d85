"""Print the model card's figures for a manifest of strangers with `speaker` and `gender` columns.

Usage: python scripts/measure_model.py MANIFEST [ATLAS]
"""

import sys
from collections.abc import Sequence

import numpy as np

import sopd
from sopd.atlas.atlas import unit_length
from sopd.config import load_config
from sopd.corpus.sources import open_corpus
from sopd.engine import Engine

WINDOW = 4 * sopd.SAMPLE_RATE


def centre(samples: sopd.Floats) -> sopd.Floats:
    return np.resize(samples[max(0, len(samples) - WINDOW) // 2 :][:WINDOW], WINDOW)


def equal_error_rate(embeddings: sopd.Floats, speakers: Sequence[str]) -> float:
    """Over all pairs, by cosine."""
    unit, pairs = unit_length(embeddings), np.triu_indices(len(embeddings), 1)
    same = np.equal.outer(speakers, speakers)[pairs][np.argsort(-(unit @ unit.T)[pairs])]
    misses, false_alarms = 1 - np.cumsum(same) / same.sum(), np.cumsum(~same) / (~same).sum()
    crossing = np.abs(misses - false_alarms).argmin()
    return float(misses[crossing] + false_alarms[crossing]) / 2


def main(manifest: str, atlas: str | None = None) -> None:
    corpus = open_corpus(manifest)
    embedder = Engine(load_config(None, {"atlas": atlas})).embedder
    embeddings = embedder(np.stack([centre(sopd.read_audio(path)) for path in corpus.paths]))
    print(f"equal error rate {equal_error_rate(embeddings, corpus.columns['speaker']):.2%}")

    truth = dict(zip(map(str, corpus.paths), corpus.columns["gender"], strict=True))
    events = [e for e in sopd.analyze(manifest, atlas) if e["type"] == "recognition"]
    labelled = [e for e in events if "gender" in e["labels"]]
    right = sum(e["labels"]["gender"] == truth[e["stream"]] for e in labelled)
    print(f"gender recall {right / len(events):.1%}, precision {right / len(labelled):.1%}")
    print(f"over {len(events)} windows of {len(corpus)} clips")


if __name__ == "__main__":
    main(*sys.argv[1:])
