"""DuckDB, set up to stay off the network, with the catalogue of files as the table `files`."""

import glob
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from emorank.archive.layout import FILE_COLUMNS
from emorank.errors import InputError
from emorank.ratings.sheet import interruptible
from emorank.tables import printable

Database = duckdb.DuckDBPyConnection


def connect(jobs: int | None = None) -> Database:
    spill = tempfile.mktemp(prefix="emorank-")  # DuckDB makes and removes it, and would use the working folder
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill})
    database.execute("SET enable_progress_bar = false")
    if jobs:
        database.execute(f"SET threads = {int(jobs)}")
    return database


def name(column: str) -> str:
    """A column's name, quoted so that any text stays a name. Values are always passed as parameters."""
    return '"' + column.replace('"', '""') + '"'


def names(columns: Iterable[str]) -> str:
    return ", ".join(map(name, columns))


def parquet(paths: Iterable[Path]) -> str:
    """The SQL that reads exactly these files, whatever characters their folders hold."""
    listed = ", ".join("'" + glob.escape(str(path)).replace("'", "''") + "'" for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false)"


def load_catalogue(database: Database, path: Path) -> list[str]:
    """Fill the table `files`, and return its columns of metadata."""
    if not path.exists():
        columns = ", ".join(f"{column} {kind}" for column, kind in FILE_COLUMNS.items())
        database.execute(f"CREATE OR REPLACE TABLE files ({columns})")
        return []
    # DuckDB opens a file more than once and caches by name, so it reads a copy that no commit can replace.
    with explained(database, path), tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copyfile(path, Path(scratch, path.name)))
        database.execute(f"CREATE OR REPLACE TABLE files AS FROM {parquet([copy])}")
        database.execute(f"SELECT {names(FILE_COLUMNS)} FROM files LIMIT 0")
    return [column for column in database.table("files").columns if column not in FILE_COLUMNS]


@contextmanager
def explained(database: Database, where: object) -> Iterator[None]:
    """Turn DuckDB's failures on the archive's files into refusals, and its word for Ctrl-C into Python's."""
    try:
        with interruptible(database):
            yield
    except duckdb.Error as error:
        cause = printable(str(error).partition("\n")[0])
        raise InputError(
            f"Cannot read {where} ({cause}). Restore it from a copy if it is damaged, or index into a new archive."
        ) from error


def make_table(database: Database, table: str, kinds: Mapping[str, str], rows: Sequence[Sequence[Any]]) -> None:
    """A table of Python's values, by way of arrays, since inserting rows is a thousand times slower."""
    types = {"BIGINT": np.int64, "DOUBLE": float}
    arrays = {
        f"c{at}": np.array([row[at] for row in rows], types.get(kind, object)) for at, kind in enumerate(kinds.values())
    }
    database.register("arrays", arrays)
    columns = ", ".join(f"c{at}::{kind} AS {name(column)}" for at, (column, kind) in enumerate(kinds.items()))
    database.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT {columns} FROM arrays")
    database.unregister("arrays")
