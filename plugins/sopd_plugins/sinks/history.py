"""The `history` sink: events in SQLite, for the dashboard and `sopd history`."""

import json
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import Field

import sopd
from sopd_plugins.sinks.overwrites import Overwrites
from sopd_plugins.sinks.retention import Retention
from sopd_plugins.sinks.selection import Types, is_selected

log = logging.getLogger(__name__)

APPLICATION, VERSION = int.from_bytes(b"sopd"), 1

_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    BEGIN;
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {VERSION};
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, type TEXT NOT NULL, stream TEXT,
        json TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS by_time ON events (time);
    CREATE INDEX IF NOT EXISTS by_stream ON events (stream, time);
    CREATE INDEX IF NOT EXISTS by_type ON events (type, time);
    COMMIT;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
"""


class History:
    """Stores events in SQLite, and deletes them after `days`."""

    def __init__(
        self,
        path: Path | None = None,
        days: Annotated[float, Field(gt=0)] | None = 30,
        types: Types = None,
    ) -> None:
        self._path = path or platformdirs.user_data_path("sopd") / "history.sqlite"
        self._days, self._types = days, types
        self._opened: dict[str, tuple[int, int]] = {}

    @sopd.hookimpl
    def sopd_open(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.touch(mode=0o600)
        with self._errors_named():
            self._writer = self._connect("mode=rw")
            self._writer.executescript(_SCHEMA)
            # A user's own VACUUM may hold the lock for long. Events queue in the daemon meanwhile.
            self._writer.execute("PRAGMA busy_timeout = 3600000")
            self._retention = Retention(self._writer, self._days)
            with self._writer:
                self._retention.expire()
            self._writer.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self._overwrites = Overwrites(self._beside(""), self._retention.wall)
        self._opened = self._inodes()

    @sopd.hookimpl
    def sopd_publish(self, events: Sequence[sopd.Event]) -> None:
        if not self._is_in_place():
            self._release()
            self.sopd_open()
            log.warning("the history %s was deleted or replaced, and is reopened", self._path)
        rows = (
            (event["time"], event["type"], event.get("stream"), json.dumps(event))
            for event in events
            if is_selected(event, self._types)
        )
        with self._errors_named(), self._writer:
            self._writer.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)
            self._retention.expire()
        self._overwrites.note_commit(self._retention.wall)

    @sopd.hookimpl
    def sopd_close(self) -> None:
        if not self._is_in_place():
            self._release()
        self._writer.close()

    @sopd.hookimpl
    def sopd_history(self, query: sopd.Query) -> list[sopd.Event]:
        if not self._path.is_file():
            advice = "run with --set 'sinks=[history]'"
            raise sopd.NotFoundError(f"there is none at {self._path}; {advice}")
        terms: dict[str, list[object]] = {"time >= ?": [query.since], "time < ?": [query.until]}
        if query.stream is not None:
            terms["stream = ?"] = [query.stream]
        if query.types:
            terms[f"type IN ({', '.join('?' * len(query.types))})"] = list(query.types)
        if query.speaker is not None:
            terms["folded(json_extract(json, '$.labels.speaker')) = ?"] = [query.speaker.casefold()]
        where = " AND ".join(terms)
        select = f"SELECT json FROM events WHERE {where} ORDER BY time DESC, id DESC LIMIT ?"
        with self._errors_named(), closing(self._reader()) as reader:
            reader.create_function("folded", 1, lambda name: name and str(name).casefold())
            rows = reader.execute(select, [*chain(*terms.values()), query.limit]).fetchall()
        return [json.loads(text) for (text,) in reversed(rows)]

    @sopd.hookimpl
    def sopd_amend(self, events: Sequence[sopd.Event]) -> None:
        update = """
            UPDATE events SET json = ?
            WHERE type = ? AND time = ? AND stream IS ? AND json_extract(json, '$.seq') IS ?
        """
        rows = (
            (json.dumps(event), event["type"], event["time"], event.get("stream"), event.get("seq"))
            for event in events
        )
        with self._errors_named(), closing(self._connect("mode=rw")) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            database.executemany(update, rows)

    def _beside(self, suffix: str) -> Path:
        """Return the path of the database, its write-ahead log (`-wal`) or its index (`-shm`)."""
        return Path(f"{self._path.resolve()}{suffix}")

    def _inodes(self) -> dict[str, tuple[int, int]]:
        """Identify the database's files. An open file can be written long after it is deleted."""
        found = {}
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                status = self._beside(suffix).stat()
                if suffix or status.st_size:  # An emptied database is as good as deleted.
                    found[suffix] = status.st_dev, status.st_ino
        return found

    def _is_in_place(self) -> bool:
        if self._opened and self._inodes() == self._opened:
            self._overwrites.move_aside_if_overwritten()
        return bool(self._opened) and self._inodes() == self._opened

    def _release(self) -> None:
        """Close a file that is no longer at the path, and leave nothing of it for its successor."""
        if "" not in self._inodes():  # Writing the log into an emptied file would corrupt it.
            self._beside("").unlink(missing_ok=True)
        with suppress(sqlite3.Error):  # It may be closed already.
            self._writer.execute("PRAGMA busy_timeout = 1000")
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._writer.close()
        for suffix, inode in self._inodes().items():
            if suffix and inode == self._opened.get(suffix):
                self._beside(suffix).unlink()
        self._opened = {}

    def _reader(self) -> sqlite3.Connection:
        try:
            return self._connect("mode=rw")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise
        # The disk is read-only, and no writer has made the index that readers share. So read
        # without one, and include the log if a crash or a snapshot has left it.
        if self._beside("-wal").exists():
            return self._connect("mode=ro&vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE")
        return self._connect("immutable=1")

    def _connect(self, options: str, first: str = "") -> sqlite3.Connection:
        """Open the database with some URI options, and check that it is a history."""
        address = f"{self._path.absolute().as_uri()}?{options}"
        with ExitStack() as on_failure:
            # A transaction that began by reading would fail at once if another then wrote.
            database = sqlite3.connect(
                address, uri=True, isolation_level="IMMEDIATE", check_same_thread=False
            )
            on_failure.callback(database.close)
            database.execute(first)
            application, version, schemas = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            if schemas and application != APPLICATION:
                raise sopd.SopdError(f"{self._path} is another program's database")
            if version > VERSION:
                raise sopd.SopdError(f"{self._path} has format version {version}; upgrade sopd")
            on_failure.pop_all()
        return database

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise sopd.SopdError(f"{self._path}: {error}") from None
