"""Keeps each file's embeddings and measurements, so that work is never done twice."""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import platformdirs

from sopd.base.records import Floats

log = logging.getLogger(__name__)

KEEP_DAYS = 30
"""How long a file's embeddings are kept after their last use."""

_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS files (key BLOB PRIMARY KEY, day INT, width INT, embeddings BLOB);
    CREATE INDEX IF NOT EXISTS by_day ON files (day);
"""


class Cache:
    """Stores named float32 matrices for each file. A name's recipe must differ whenever they could.

    If the cache cannot be used, it logs a warning and the work goes on without it.
    """

    def __init__(self, recipes: Mapping[str, str], paths: Sequence[Path]) -> None:
        self._file = platformdirs.user_cache_path("sopd") / "embeddings" / "1.sqlite"
        # Keys come first, so that a file that changes while it is embedded is embedded again.
        self._keys = {path: _keys(recipes, path) for path in paths}
        self._today = int(time.time() // 86_400)
        self._database: sqlite3.Connection | None = None

    def __enter__(self) -> Cache:
        with self._trying():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._file, timeout=10)
            self._database.executescript(_SCHEMA)
        return self

    def __exit__(self, *_: object) -> None:
        if self._database:
            self._database.close()

    def known(self) -> dict[Path, dict[str, Floats]]:
        """Return the matrices of the files that have them all."""
        found = {}
        with self._trying():
            if database := self._database:
                query = "SELECT width, embeddings FROM files WHERE key = ?"
                for path, keys in self._keys.items():
                    matrices = {
                        name: np.frombuffer(data, np.float32).reshape(-1, width)
                        for name, key in keys.items()
                        for width, data in database.execute(query, [key])
                    }
                    if len(matrices) == len(keys):
                        found[path] = matrices
                with database:
                    used = ([self._today, k] for path in found for k in self._keys[path].values())
                    database.executemany(
                        "UPDATE files SET day = ?1 WHERE key = ?2 AND day < ?1", used
                    )
                    database.execute("DELETE FROM files WHERE day < ?", [self._today - KEEP_DAYS])
        return found

    def keep(self, files: Mapping[Path, Mapping[str, Floats]]) -> None:
        rows = (
            (key, self._today, matrices[name].shape[1], matrices[name].tobytes())
            for path, matrices in files.items()
            for name, key in self._keys[path].items()
        )
        with self._trying():
            if self._database:
                with self._database:
                    self._database.executemany("REPLACE INTO files VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            log.warning("going on without the cache %s: %s", self._file, error)
            self._database = None


def _keys(recipes: Mapping[str, str], path: Path) -> dict[str, bytes]:
    """Identify a file by its inode, size and times, as git does. Every write changes its ctime."""
    file = path.stat()
    identity = str(path.absolute()), file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
    return {
        name: hashlib.sha256(repr((name, recipe, identity)).encode()).digest()
        for name, recipe in recipes.items()
    }
