"""Enrols a person from recordings."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import sopd
from sopd.config import Config, PluginChoice
from sopd.corpus import open_corpus
from sopd.host import Embedder, Host
from sopd.pipeline import embedder_of, speech_windows
from sopd_plugins.common.cosines import atlas_cosines
from sopd_plugins.people import speech, store
from sopd_plugins.people.speech import Take

_BEST = PluginChoice(name="campplus")


def host_for(config: Config) -> Host:
    """Return a host that cuts full windows, half of each new."""
    cutting = {"seconds": speech.WINDOW_SECONDS, "hop": speech.WINDOW_SECONDS / 2, "first": None}
    return Host(config.model_copy(update={"window": config.window.model_copy(update=cutting)}))


def choose_embedder(
    host: Host, people: sopd.Atlas | None, may_fetch: Callable[[sopd.Weights], bool]
) -> Embedder:
    """Return the people's embedder, or the config's, or else the best one that is here."""
    choice = host.config.embedder
    if people is not None:
        remedy = "forget everyone in it first, or give another file as --people"
        return embedder_of(people, choice, host, f"the people's file {host.config.people}", remedy)
    if choice == PluginChoice():
        best = host.plugin("embedder", _BEST)
        (weights,) = best.call("sopd_models", list)
        if not weights.is_fetched and may_fetch(weights):
            sopd.fetch(weights)
        if weights.is_fetched:
            return Embedder(best)
    return Embedder(host.plugin("embedder", choice))


def takes_of(files: Sequence[Path], host: Host) -> list[Take]:
    def take(path: Path) -> Take:
        return Take.of(str(path), speech_windows(sopd.read_chunks(path, str(path)), host))

    return [take(path) for path in sopd.track(open_corpus(files).paths, "Reading")]


def enrol(name: str, takes: Sequence[Take], embedder: Embedder, path: Path) -> dict[str, Any]:
    """Add the takes to a person, and return what `sopd enrol --json` prints."""
    seconds = sum(take.seconds for take in takes)
    if seconds < speech.LEAST_SECONDS:
        raise sopd.SopdError(
            f"there is too little speech to enrol: {seconds:.1f} s; about 30 s gives good results"
        )
    warnings = [f"{take.origin} holds no speech" for take in takes if not take.windows]
    heard = [(take, speech.embedded(take, embedder)) for take in takes if take.windows]
    copies = np.concatenate([embeddings for _, embeddings in heard], axis=1)
    result = add(name, speech.to_enrol(copies, embedder), seconds, embedder, path)
    atlas = store.read(path)
    warnings += [
        f"{take.origin} seems to hold two voices; "
        f"if so, forget {result['name']} and enrol them from another"
        for take, embeddings in heard
        if atlas and speech.holds_two_voices(embeddings[0], atlas_cosines(atlas))
    ]
    return result | {"warnings": warnings + result["warnings"]}


def add(
    name: str, rows: sopd.Floats, seconds: float, embedder: Embedder, path: Path
) -> dict[str, Any]:
    """Store some speech under a name, and say if it is too short or too like someone else's."""
    is_new = store.spelling(name, old := store.read(path)) not in store.counts(old)
    atlas = store.add(path, name, rows, embedder)
    name = store.spelling(name, atlas)
    warnings = [
        f"{name} and {other} are too alike, and may be taken for each other"
        for other in speech.lookalikes(name, rows, atlas)
    ]
    if is_new and seconds < speech.ENOUGH_SECONDS:
        warnings.append(
            f"{seconds:.0f} s is too little speech to name {name} reliably; "
            "enrol them again with more, for about 30 s in all"
        )
    network = embedder.plugin.short_name
    return {"name": name, "seconds": seconds, "embedder": network, "warnings": warnings}
