"""Embeds a corpus's recordings: in parallel, and only those that the cache lacks."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np

from sopd.audio.files import check_readable
from sopd.config.keys import Config, Speech
from sopd.corpus.cache import Cache
from sopd.corpus.corpus import Corpus
from sopd.corpus.listener import Listener
from sopd.errors import SopdError
from sopd.host.host import Host
from sopd.parallel import spread
from sopd.progress import track
from sopd.records import Floats
from sopd.system import keep_freed_memory

log = logging.getLogger(__name__)

_JOB_FILES, _JOB_BYTES = 32, 2**22


def embed_windows(paths: Sequence[Path], listener: Listener) -> list[Floats]:
    """For each file, the embeddings of its windows."""
    paths = [path.absolute() for path in paths]
    cache = Cache(listener.recipe, paths)
    with cache.opened() if listener.config.cache else nullcontext():
        done = cache.known()
        wanted = [path for path in dict.fromkeys(paths) if path not in done]
        for path in track(wanted, "Checking"):  # A bad file is named now, and not in an hour.
            check_readable(path)
        keep_freed_memory()
        jobs = list(_jobs(wanted))
        results = spread(listener, jobs, threads=None if listener.is_concurrent else 1)
        try:
            with closing(results):
                for heard in track(results, "Embedding", len(wanted), map(len, jobs)):
                    cache.keep(heard.embeddings)
                    done |= heard.embeddings
                    if heard.problems:
                        raise SopdError(heard.problems[0])
        except BaseException:
            listener.stopped = True
            raise
    return [done[path] for path in paths]


def embed_corpus(corpus: Corpus, listener: Listener) -> tuple[Corpus, Floats]:
    """A corpus with a row for every window of speech, and those windows' embeddings."""
    found = embed_windows(corpus.paths, listener)
    counts = np.array([len(embeddings) for embeddings in found])
    if not counts.any():
        raise SopdError("found no speech; --set detector=null takes all audio as speech")
    if len(silent := np.flatnonzero(counts == 0)):
        example = corpus.paths[silent[0]]
        log.warning(
            "%d of the files had too little speech to use, such as %s", len(silent), example
        )
    files = np.arange(len(corpus)).repeat(counts).tolist()
    columns = {name: [values[file] for file in files] for name, values in corpus.columns.items()}
    windows = Corpus([corpus.paths[file] for file in files], columns)
    return windows, np.concatenate([embeddings for embeddings in found if len(embeddings)])


def whole_file_listener(config: Config, speed: float = 1) -> Listener:
    """One that takes all audio as speech, however short."""
    config = config.model_copy(update={"detector": None, "speech": Speech(shortest=0)})
    return Listener(Host(config), speed=speed)


def embed_files(paths: Sequence[Path], config: Config, speed: float = 1) -> Floats:
    """One row a file: the mean of its windows, with no speech detection and no scaling."""
    found = embed_windows(paths, whole_file_listener(config, speed))
    for path, embeddings in zip(paths, found, strict=True):
        if not len(embeddings):
            raise SopdError(f"{path} holds no samples")
    return np.stack([embeddings.mean(axis=0) for embeddings in found])


def _jobs(paths: Sequence[Path]) -> Iterator[list[Path]]:
    job: list[Path] = []
    size = 0
    for path in paths:
        job.append(path)
        size += path.stat().st_size
        if len(job) == _JOB_FILES or size >= _JOB_BYTES:
            yield job
            job, size = [], 0
    if job:
        yield job
