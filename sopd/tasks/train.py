"""Hands a corpus and a teacher to the embedder plugin that trains itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sopd.base.errors import SopdError
from sopd.base.records import Floats
from sopd.base.system import keep_freed_memory
from sopd.config.keys import Config, Training
from sopd.corpus.corpus import Corpus
from sopd.host.host import Host
from sopd.pipeline.files import FileEmbedder
from sopd.tasks.embed import embed_files, whole_file_embedder


@dataclass(frozen=True)
class TrainingJob:
    corpus: Corpus
    """Recordings, each with a `speaker`."""
    settings: Training
    """The config's `train` section. `settings.recipe(Model)` gives the plugin's own keys."""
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
        lesson = config.model_copy(update={"embedder": config.train.teacher, "channel": "mix"})
        teacher = whole_file_embedder(lesson)
        teach = partial(_teach, corpus, teacher)
        fingerprint = str(teacher.provenance.fingerprint)
    folder = output.with_name(f"{output.name}.training")
    folder.mkdir(exist_ok=True)
    keep_freed_memory()
    job = TrainingJob(corpus, config.train, output, folder, teach, fingerprint)
    return student.call("sopd_train", dict, job=job)


def _teach(corpus: Corpus, teacher: FileEmbedder, speed: float = 1) -> Floats:
    return embed_files(corpus.paths, teacher.at_speed(speed))
