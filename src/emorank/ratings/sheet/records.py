"""Reading Parquet, JSON and JSON Lines."""

import glob
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emorank.errors import InputError
from emorank.ratings.sheet.columns import CHUNK_CELLS, HeaderTest, Row, format_cells
from emorank.ratings.sheet.text import open_text

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Record = tuple[int, dict[str, Any]]  # a row's number and its JSON object
_NANOSECONDS = {"timedelta64[s]": 10**9, "timedelta64[ms]": 10**6, "timedelta64[us]": 10**3, "timedelta64[ns]": 1}


@contextmanager
def interruptible(database: DuckDBPyConnection) -> Iterator[None]:
    """Turn DuckDB's word for Ctrl-C into Python's."""
    try:
        yield
    except RuntimeError as error:
        if str(error) != "Query interrupted":
            raise
        database.interrupt()  # or its other threads would finish the query first
        raise KeyboardInterrupt from None


def read_parquet(path: Path, _: HeaderTest) -> Iterator[Row]:
    import duckdb

    source, parameters = "read_parquet(?, hive_partitioning = false)", [glob.escape(str(path.resolve()))]
    try:
        with duckdb.connect() as database, interruptible(database):
            schema = database.execute(f"DESCRIBE FROM {source}", parameters).fetchall()
            units_ns = _read_timedelta_units(database, parameters)
            expressions = [_cast_to_text(name, sql_type, units_ns.get(name)) for name, sql_type, *_ in schema]
            table = database.execute(f"SELECT {', '.join(expressions)} FROM {source}", parameters)
            yield 0, [name for name, *_ in schema]
            batches = iter(lambda: table.fetchmany(CHUNK_CELLS), [])
            yield from enumerate(map(format_cells, chain.from_iterable(batches)), 1)
    except duckdb.Error as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error


def _read_timedelta_units(database: DuckDBPyConnection, parameters: list[str]) -> dict[str, int]:
    """Nanoseconds per unit of each timedelta column. Parquet stores integers; only pandas' metadata has the unit."""
    query = """SELECT entry->>'field_name', entry->>'numpy_type' FROM (
        SELECT unnest(try(json_extract(decode(value), '$.columns[*]'))) AS entry
        FROM parquet_kv_metadata(?) WHERE key = 'pandas')"""
    dtypes = database.execute(query, parameters).fetchall()
    return {name: _NANOSECONDS[dtype] for name, dtype in dtypes if dtype in _NANOSECONDS}


def _cast_to_text(name: str, sql_type: str, unit_ns: int | None) -> str:
    """The SQL expression for a column's text. Binary data is never read."""
    column = '"' + name.replace('"', '""') + '"'
    if sql_type.startswith("STRUCT(") and ("path VARCHAR" in sql_type or '"path" VARCHAR' in sql_type):
        return f"{column}.path"  # a Hugging Face audio value
    if "BLOB" in sql_type:
        return "NULL"
    if unit_ns and sql_type == "BIGINT":
        return f"to_microseconds(round({column} * {unit_ns / 1000}::DOUBLE)::BIGINT)::VARCHAR"
    if sql_type in ("DOUBLE", "FLOAT"):  # pandas stores integer ids as floats if any is missing
        return rf"regexp_replace({column}::VARCHAR, '\.0$', '')"
    return f"{column}::VARCHAR"


def read_json(path: Path, _: HeaderTest) -> Iterator[Row]:
    """Read JSON Lines, or one array of objects."""
    with open_text(path) as file:

        def parse_lines() -> Iterator[Record]:
            file.seek(0)
            return (_check_record(path, number, _parse_line(line), line) for number, line in enumerate(file, 1))

        if not next((line for line in file if line.strip()), "").lstrip().startswith("["):
            yield from tabulate_records(parse_lines)
            return
        file.seek(0)
        try:
            values = json.load(file)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}. Write an array of objects, or JSON Lines.") from error
        yield from tabulate_records(lambda: (_check_record(path, n, v, v) for n, v in enumerate(values, 1)))


def tabulate_records(iterate_records: Callable[[], Iterable[Record]]) -> Iterator[Row]:
    """A header with every key, then a row for each record. `iterate_records` is called twice."""
    header = list(dict.fromkeys(key for _, record in iterate_records() for key in record))
    yield 0, header
    for number, record in iterate_records():
        yield number, format_cells(map(record.get, header))


def _parse_line(line: str) -> object:
    try:
        return json.loads(line.strip() or "{}")
    except ValueError, RecursionError:
        return None


def _check_record(path: Path, number: int, value: object, original: object) -> Record:
    if not isinstance(value, dict):
        raise InputError(
            f"{path}, row {number}: {str(original).strip()[:80]!r} is not a JSON object. "
            "Write JSON Lines, with one object on each line, or one array of objects."
        )
    return number, value
