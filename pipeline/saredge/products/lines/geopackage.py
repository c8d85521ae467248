"""A GeoPackage seen as the SQLite database that it is: whether it is whole, and its seal."""

import marshal
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from saredge.errors import InputError
from saredge.storage.seals import SIGNATURE

_SEALED = f"{SIGNATURE}, sha256 "
_DERIVED = ("rtree_", "sqlite_", "gpkg_contents", "gpkg_ogr_contents", "gpkg_extensions")
"""Tables that a GIS may bring up to date with no edit by its user."""
_ROWS = 256


def is_whole(path: Path, counts: Mapping[str, int], indexed: bool) -> bool:
    """Whether it holds these features, and all that GDAL adds on closing with no word of errors."""
    with _reading(path) as database:
        for name, count in counts.items():
            tables = [name, f"rtree_{name}_geom_rowid"] if indexed else [name]
            found = [_first(database, f"SELECT count(*) FROM {_quoted(t)}") for t in tables]
            noted = "SELECT feature_count FROM gpkg_ogr_contents WHERE table_name = ?"
            if {*found, _first(database, noted, name)} != {count}:
                return False
            extent = "SELECT min_x FROM gpkg_contents WHERE table_name = ?"
            if count and _first(database, extent, name) is None:
                return False
            trigger = "SELECT count(*) FROM sqlite_master WHERE name = ?"
            if indexed and not _first(database, trigger, f"rtree_{name}_geom_delete"):
                return False
        return bool(_first(database, "SELECT count(*) FROM gpkg_metadata_reference"))


def seal(path: Path) -> None:
    """Describe each layer as saredge's, with the digest of the content."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE gpkg_contents SET description = ?", [_SEALED + _digest(database)])


def seal_holds(path: Path) -> bool | None:
    """Whether the content is as it was sealed, or None if there is no seal."""
    try:
        with _reading(path) as database:
            query = "SELECT description FROM gpkg_contents WHERE description LIKE ?"
            found = _first(database, query, f"{_SEALED}%")
            return None if found is None else found == _SEALED + _digest(database)
    except sqlite3.Error:
        return False


def refuse_open(path: Path) -> None:
    """Refuse a file that is in use. The log of a program that has ended is folded into it."""
    logs = [Path(f"{path.resolve()}-{kind}") for kind in ("wal", "journal")]
    if any(map(Path.exists, logs)):
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0)) as database:
            _first(database, "SELECT count(*) FROM sqlite_master")
    if logs[0].exists() or (logs[1].exists() and logs[1].stat().st_size):
        raise InputError(f"{path} is open in another program: close it there or use another name")


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """As immutable, which leaves no log files beside it."""
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
        yield database


def _digest(database: sqlite3.Connection) -> str:
    """Of the tables' columns and rows, since a GIS changes the bytes of a file that it opens."""
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
    names = [name for (name,) in database.execute(query) if not name.startswith(_DERIVED)]
    digest = sha256()
    for name in names:
        cursor = database.execute(f"SELECT * FROM {_quoted(name)}")
        rows = [(name, *(column[0] for column in cursor.description))]
        while rows:
            digest.update(marshal.dumps(rows, 2))  # the last version that ignores identity
            rows = cursor.fetchmany(_ROWS)
    return digest.hexdigest()


def _first(database: sqlite3.Connection, query: str, *values: str) -> object:
    row = database.execute(query, values).fetchone()
    return row[0] if row else None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
