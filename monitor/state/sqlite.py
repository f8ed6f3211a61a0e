"""The embedded mode's store: a SQLite database in a folder."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from monitor.errors import StateError, UnavailableError
from monitor.state.mark import Mark
from monitor.state.store import Entry, FencedError, GoneError

_LAYOUT = 1
# These write nothing, so the state can still be loaded from a full disk.
_PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA wal_autocheckpoint = 250;  -- within that limit: a file that grows is slower to sync
    PRAGMA secure_delete = OFF;
"""
_TABLES = f"""
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;  -- the file shrinks with the log
    PRAGMA journal_mode = WAL;  -- a backup can read while the server writes
    BEGIN;
    CREATE TABLE chunks (number INTEGER PRIMARY KEY, entry TEXT NOT NULL, data BLOB NOT NULL);
    PRAGMA user_version = {_LAYOUT};
    COMMIT;
"""


class SqliteStore:
    """A `Store` that one process at a time may claim. Use it from one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / "state.db"
        self._mark = Mark(folder / "state.db-mark")
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None

    def claim(self) -> None:
        with self._translated_errors():
            if self._lock is None:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._lock = self._take_lock()
            if self._database is None:
                self._refuse_loss()
                _make_private(self._path)
                for ending in ("-wal", "-shm"):  # SQLite gives new ones the database's mode
                    _restrict(Path(f"{self._path}{ending}"))
                _restrict(self._mark.path)
            database = self._connect()
            has_tables = self._has_tables(database)
            database.executescript(_PRAGMAS if has_tables else _PRAGMAS + _TABLES)

    def read(self, after: str | None = None) -> list[Entry]:
        found: dict[str, list[int]] = defaultdict(list)
        with self._translated_errors():
            if self._database is None:
                self._refuse_loss()
            if self._path.exists() and self._has_tables(database := self._connect()):
                for entry, number in database.execute(
                    "SELECT entry, number FROM chunks WHERE number >= "
                    "(SELECT coalesce(max(number), 0) FROM chunks WHERE entry = ?) ORDER BY number",
                    [after],
                ):
                    found[entry].append(number)
        if after is not None and not found.pop(after, None):
            raise GoneError(after)
        return [Entry(entry, partial(self._chunks, entry, found[entry])) for entry in found]

    def append(self, entry: Entry, after: str | None, keep_from: str | None = None) -> None:
        with self._translated_errors(), self._connect() as database:
            number, last = _last_chunk(database)
            if self._lock is None or last != after:
                raise FencedError(f"the state in {self._folder} has another writer")
            if keep_from is not None:  # first, so that the entry takes the pages that this frees
                database.execute(
                    "DELETE FROM chunks WHERE number < coalesce("
                    "(SELECT number FROM chunks WHERE entry = ? ORDER BY number LIMIT 1), ?)",
                    [keep_from, number + 1],
                )
            for chunk in entry.chunks():
                number += 1
                database.execute("INSERT INTO chunks VALUES (?, ?, ?)", [number, entry.id, chunk])
        self._mark.write(number)

    def close(self) -> None:
        for connection in filter(None, [self._database, self._lock]):
            connection.close()
        self._database = self._lock = None
        self._mark.close()

    def _chunks(self, entry: str, numbers: list[int]) -> Iterator[bytes]:
        query = "SELECT data FROM chunks WHERE number = ? AND entry = ?"
        for number in numbers:
            with self._translated_errors():
                found = self._connect().execute(query, [number, entry]).fetchall()
            if not found:
                raise GoneError(entry)
            yield found[0][0]

    def _refuse_loss(self) -> None:
        """SQLite takes a damaged WAL for one that a crash cut short, and an empty file for new."""
        written, held = self._mark.read(), 0  # the mark first, since a writer may be running
        if _size(self._path):
            # Read-only, or closing it would fold the WAL's first part in and delete the rest.
            address = f"{self._path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as database:
                held = _last_chunk(database)[0] if self._has_tables(database) else 0
        elif _size(Path(f"{self._path}-wal")):
            raise sqlite3.DatabaseError("it is empty or missing, though it has a WAL")
        if held < written:
            raise StateError(
                f"the state in {self._folder} is damaged: it lacks calls that were acknowledged. "
                "Move the folder away and restore a backup with `trustmon state import`, or delete "
                f"{self._mark.path} to go on with what is left"
            )

    def _take_lock(self) -> sqlite3.Connection:
        _make_private(self._folder / "lock")
        # A transaction left open is a portable file lock that ends with the process.
        lock = sqlite3.connect(self._folder / "lock", timeout=0, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            lock.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise StateError(
                f"another trustmon is using the state in {self._folder}: "
                "stop it, or choose another folder with --state"
            ) from None
        return lock

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(self._path, check_same_thread=False)
        return self._database

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        (layout,) = database.execute("PRAGMA user_version").fetchone()
        if layout > _LAYOUT:
            raise StateError(f"{self._path} was written by a newer trustmon: upgrade trustmon")
        return layout > 0

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise UnavailableError(
                f"cannot use the state in {self._folder} ({error}): "
                "check the folder's free space and permissions"
            ) from error
        except sqlite3.DatabaseError as error:
            raise StateError(
                f"{self._path} is damaged ({error}): move its folder away, "
                "and restore a backup with `trustmon state import`"
            ) from error


def _last_chunk(database: sqlite3.Connection) -> tuple[int, str | None]:
    """Its number, which never comes again, and its entry."""
    found = database.execute("SELECT number, entry FROM chunks ORDER BY number DESC LIMIT 1")
    return found.fetchone() or (0, None)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _make_private(path: Path) -> None:
    # One that exists is not opened: closing it would end this process's locks on it.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    _restrict(path)


def _restrict(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # only its owner decides
        path.chmod(0o600)
