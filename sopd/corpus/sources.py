"""Opens a SOURCE: a manifest, a folder, audio files, or embeddings."""

import logging
import mimetypes
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sopd.audio.files import AUDIO_SUFFIXES, VIDEO_SUFFIXES, read_chunks
from sopd.base.errors import NoAudioError, SopdError
from sopd.base.records import Floats
from sopd.corpus import voxceleb
from sopd.corpus.corpus import Corpus
from sopd.corpus.tables import Table, read_table

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Floats
LabelSource = str | os.PathLike[str] | Mapping[str, Sequence[Any]]

log = logging.getLogger(__name__)

_MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
_WORKBOOK_SUFFIXES = {".ods", ".xls", ".xlsx"}
_DOCUMENT_SUFFIXES = {".json", ".md", ".npy", ".pdf", ".rttm", ".sopd", ".textgrid", ".yaml"}
_MEDIA_TYPES = mimetypes.MimeTypes().types_map[True]
"""Python's own table. The system's may take a `.ts` broadcast for a text."""


def open_corpus(source: Source, labels: LabelSource | None = None) -> Corpus:
    corpus = _open(source)
    if labels is None:
        return corpus
    columns = {**corpus.columns, **_aligned(_label_table(labels), corpus, labels)}
    return Corpus(corpus.paths, columns, corpus.embeddings)


def holds_embeddings(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def as_embeddings(source: Path | Floats) -> Floats:
    """Check an array, or a `.npy` file of one, and return it as float32 (rows, dimensions)."""
    what = str(source) if isinstance(source, Path) else "the array"
    try:
        array = np.load(source, allow_pickle=False) if isinstance(source, Path) else source
        embeddings = np.asarray(array).astype(np.float32, casting="same_kind", copy=False)
    except ValueError, TypeError, EOFError:
        raise SopdError(f"{what} is not a whole NumPy array of real numbers") from None
    if embeddings.ndim != 2 or not embeddings.shape[1]:
        raise SopdError(f"{what} has the shape {embeddings.shape}, not (rows, dimensions)")
    if len(bad := np.flatnonzero(~np.isfinite(embeddings).all(axis=1))):
        raise SopdError(f"{what} has NaN or infinity in row {bad[0]}, counting from 0")
    return embeddings


def _open(source: Source) -> Corpus:
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source))
    if isinstance(source, Sequence) and all(isinstance(x, str | os.PathLike) for x in source):
        return _joined([_open_path(Path(item)) for item in source])
    return Corpus([], {}, as_embeddings(np.asarray(source)))


def _open_path(path: Path) -> Corpus:
    if not path.exists():
        if re.match(r"[a-zA-Z][\w+.-]+:/", path.as_posix()):  # It may hold a password.
            raise SopdError("give a file, not a URL; `sopd send URL` streams one to the daemon")
        raise SopdError(f"{path} does not exist")
    if path.is_dir():
        return _open_folder(path)
    if holds_embeddings(path):
        return Corpus([], {}, as_embeddings(path))
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise SopdError(f"{path} is a workbook; save it as 'CSV UTF-8'")
    if path.suffix.lower() in _MANIFEST_SUFFIXES:
        return _open_manifest(path)
    return Corpus([path], {})


def _open_manifest(manifest: Path) -> Corpus:
    table = read_table(manifest, key="path")
    paths = _paths(table.pop("path"), manifest)
    if not paths:
        raise SopdError(f"{manifest} lists no files")
    if missing := [path for path in paths if not path.is_file()]:
        others = f", nor do {len(missing) - 1} more" if missing[1:] else ""
        raise SopdError(f"{manifest} lists {missing[0]}, which does not exist{others}")
    return Corpus(paths, table)


def _paths(cells: list[str], table: Path) -> list[Path]:
    if not all(cells):
        raise SopdError(f"{table}: row {cells.index('') + 1} under the header has no path")
    return [table.parent / cell.replace("\\", "/") for cell in cells]


def _open_folder(folder: Path) -> Corpus:
    """Return every recording below a folder. The first sub-folder names its speaker."""
    has_audio = {
        path: _is_recording(path)
        for path in sorted(_files_below(folder, above=set()))
        if not _is_document(path)
    }
    found = [path.relative_to(folder) for path in has_audio if has_audio[path]]
    if not found:
        raise SopdError(f"{folder} holds no audio files")
    if others := [path for path in has_audio if not has_audio[path]]:
        log.warning("left out %d of the files, with no audio, such as %s", len(others), others[0])
    speakers = [voxceleb.speaker_in(path) or next(iter(path.parent.parts), "") for path in found]
    if len(set(speakers)) == 1 and len({path.parent for path in found}) > 1:
        inner = folder / found[0].parts[0]
        log.warning(
            "all of %s counts as one speaker; if its sub-folders are people, give that", inner
        )
    return Corpus([folder / path for path in found], {"speaker": speakers} if any(speakers) else {})


def _is_document(path: Path) -> bool:
    """Return whether a name is that of a text, a picture or the like, which is not even opened."""
    kind = _MEDIA_TYPES.get(suffix := path.suffix.lower(), "")
    return suffix in _DOCUMENT_SUFFIXES or kind.startswith(("text/", "image/"))


def _is_recording(path: Path) -> bool:
    """Go by the content. A broken file with a recording's name counts, so that it is reported."""
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return True
    try:
        return path.is_file() and not next(read_chunks(path, str(path), seconds=0.1)).end
    except NoAudioError:
        return False
    except SopdError, OSError:
        return path.suffix.lower() in VIDEO_SUFFIXES


def _files_below(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Yield the files that are not hidden. Links are followed, unless they lead back up."""
    if (real := folder.resolve()) in above:
        return
    for entry in os.scandir(folder):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _files_below(folder / entry.name, above | {real})
        else:
            yield folder / entry.name


def _joined(corpora: list[Corpus]) -> Corpus:
    if len(corpora) == 1:
        return corpora[0]
    if not corpora or any(corpus.embeddings is not None for corpus in corpora):
        raise SopdError("give recordings, or one array of embeddings")
    names = dict.fromkeys(name for corpus in corpora for name in corpus.columns)
    return Corpus(
        [path for corpus in corpora for path in corpus.paths],
        {
            name: [cell for part in corpora for cell in part.columns.get(name, [""] * len(part))]
            for name in names
        },
    )


def _label_table(labels: LabelSource) -> Table:
    if isinstance(labels, str | os.PathLike):
        return voxceleb.as_label_table(read_table(Path(labels)))
    return {
        name.lower(): ["" if value is None or value != value else str(value) for value in values]
        for name, values in labels.items()
    }


def _aligned(table: Table, corpus: Corpus, origin: LabelSource) -> Table:
    """Put a label table's rows in the corpus's order: by path, by speaker, or else as they are."""
    file = Path(origin) if isinstance(origin, str | os.PathLike) else None
    what = file or "labels"
    listed = table.pop("path", None)
    if corpus.paths and listed is not None:
        keys = [str(path.resolve()) for path in _paths(listed, file or Path("labels"))]
        wanted = [str(path.resolve()) for path in corpus.paths]
    elif "speaker" in table and "speaker" in corpus.columns:
        keys = [name.casefold() for name in table.pop("speaker")]
        wanted = [name.casefold() for name in corpus.columns["speaker"]]
    elif corpus.paths and file:
        raise SopdError(f"{file} needs a `path` or `speaker` column that the recordings have too")
    else:
        for name, values in table.items():
            if len(values) != len(corpus):
                raise SopdError(
                    f"{what} has {len(values)} rows under {name!r}; the source has {len(corpus)}"
                )
        return table
    if unmatched := sorted(set(wanted) - set(keys)):
        problem = f"{what} has no row for {unmatched[0]}, nor for {len(unmatched) - 1} others"
        if len(unmatched) == len(set(wanted)):
            raise SopdError(problem)
        log.warning(problem)
    aligned = {}
    for name, values in table.items():
        by_key: dict[str, str] = {}
        for key, value in zip(keys, values, strict=True):
            if value and by_key.setdefault(key, value).casefold() != value.casefold():
                raise SopdError(f"{what} gives {key} two values of {name!r}")
        aligned[name] = [by_key.get(key, "") for key in wanted]
    return aligned
