"""Print how well five enrolled people are named, and strangers are not. See docs/voices.md.

Usage: python scripts/measure_naming.py MANIFEST [EMBEDDER]
"""

import logging
import sys

import numpy as np

import sopd
from sopd.corpus.sources import open_corpus

DRAWS, PEOPLE, HELD_OUT = 100, 5, 2


def main(manifest: str, embedder: str = "resnetse34l") -> None:
    logging.disable(logging.WARNING)
    corpus, config, random = open_corpus(manifest), {"embedder": embedder}, np.random.default_rng(0)
    # An atlas holds each window's embedding, so one of everything serves as the table to draw on.
    table = sopd.fit(manifest, {"clip": corpus.paths}, columns=["speaker", "clip"], config=config)
    speakers, clips = np.array(table.labels["speaker"]), np.array(table.labels["clip"])
    own = {name: sorted(set(clips[speakers == name])) for name in sorted(set(speakers))}
    enough = [name for name, each in own.items() if len(each) >= 4 * HELD_OUT]
    shares = []
    for _ in range(DRAWS):
        people = random.choice(enough, PEOPLE, replace=False)
        is_held = np.isin(clips, [random.choice(own[p], HELD_OUT, replace=False) for p in people])
        is_stranger = ~np.isin(speakers, people)
        known = ~is_held & ~is_stranger
        atlas = sopd.fit(
            table.embeddings[known], {"speaker": speakers[known].tolist()}, columns=["speaker"]
        )
        said = np.array(
            [e["labels"].get("speaker", "") for e in sopd.analyze(table.embeddings, atlas)]
        )
        is_right, is_named = said == speakers, said != ""
        shares.append(
            [
                is_right[is_held].mean(),
                (is_named & ~is_right)[is_held].mean(),
                is_named[is_stranger].mean(),
            ]
        )
    right, confused, strangers = np.mean(shares, axis=0)
    print(f"named rightly {right:.1%}, as another {confused:.1%}; strangers named {strangers:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
