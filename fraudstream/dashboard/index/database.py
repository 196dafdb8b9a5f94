"""Opens the index's file, and keeps the few facts that say what it is an index of."""

import fcntl
import hashlib
import itertools
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from fraudcore.errors import SetupError
from fraudcore.kafka.settings import Kafka

log = logging.getLogger(__name__)

_TABLES = Path(__file__).with_name("tables.sql").read_text(encoding="utf-8")
_LAYOUT = hashlib.sha256(_TABLES.encode()).hexdigest()
_BUSY_TIMEOUT_S = 30
_CACHE_KB = 16_000
_LOG_PAGES = 20_000


@contextmanager
def own_index_file(folder: Path, kafka: Kafka) -> Iterator[Path]:
    """Yields an index that no other dashboard has open. One that cannot be used is made anew."""
    name = hashlib.sha256(f"{kafka.broker} {kafka.topics.prefix}".encode()).hexdigest()[:16]
    for number in itertools.count(1):
        path = folder / f"{name}-{number}.sqlite"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = path.with_suffix(".lock").open("w")
        except OSError as error:
            raise SetupError(
                f"Cannot keep the index in {folder}: {error.strerror}. Name a folder with --index."
            ) from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if not _is_usable(path):
                _create(path)
            yield path
            return


def connect(path: Path) -> Connection:
    """One thread at a time may use the connection."""
    database = sqlite3.connect(path, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
    return database


@contextmanager
def writing(database: Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def fact(database: Connection, name: str) -> Any:
    return one_value(database, "SELECT value FROM facts WHERE name = ?", name)


def set_fact(database: Connection, name: str, value: Any) -> None:
    database.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))


def one_value(database: Connection, query: str, *values: Any) -> Any:
    """Returns None if the query finds no row."""
    row = database.execute(query, values).fetchone()
    return row[0] if row else None


def empty(database: Connection) -> None:
    """Call it while `writing`."""
    database.execute("DELETE FROM facts WHERE name != 'layout'")
    of_kafka = ("topics", "positions", "messages", "words", "alerts", "labels")
    for table in (*of_kafka, "live_models", "pairs", "compared", "cases"):
        database.execute(f"DELETE FROM {table}")


def delete(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _is_usable(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with closing(connect(path)) as database:
            return bool(fact(database, "layout") == _LAYOUT)
    except sqlite3.DatabaseError as error:
        log.warning("Rebuilding the index, which cannot be read: %s.", error)
        return False


def _create(path: Path) -> None:
    delete(path)
    path.touch(mode=0o600)
    with closing(connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript(_TABLES)
        set_fact(database, "layout", _LAYOUT)
