"""Hands a corpus and a teacher to the embedder plugin that trains itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sopd.config.keys import Config, Training
from sopd.corpus.corpus import Corpus
from sopd.corpus.embedding import embed_files, whole_file_listener
from sopd.errors import SopdError
from sopd.host.host import Host
from sopd.records import Floats


@dataclass(frozen=True)
class TrainingJob:
    corpus: Corpus
    """Recordings, each with a `speaker`."""
    settings: Training
    output: Path
    folder: Path
    """For checkpoints and caches. What an earlier run left here is there to be resumed."""
    teacher: Callable[..., Floats] | None = None
    """Computes the teacher's embedding of each recording, played at `speed`. It may take long."""
    teacher_fingerprint: str = ""


def train(corpus: Corpus, output: Path, config: Config) -> Mapping[str, Any]:
    speakers = corpus.columns.get("speaker", [])
    if not corpus.paths or not all(speakers) or len(set(speakers)) < 2:
        raise SopdError("training needs recordings of two or more people, each with a `speaker`")
    student = Host(config).plugin("embedder")
    teach, fingerprint = None, ""
    if config.train.teacher:
        lesson = config.model_copy(update={"embedder": config.train.teacher})
        teach = partial(embed_files, corpus.paths, lesson)
        fingerprint = str(whole_file_listener(lesson).maker.fingerprint)
    folder = output.with_name(f"{output.name}.training")
    folder.mkdir(exist_ok=True)
    job = TrainingJob(corpus, config.train, output, folder, teach, fingerprint)
    return student.call("sopd_train", dict, job=job)
