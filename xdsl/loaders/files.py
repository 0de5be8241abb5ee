"""The cells of a table file: delimited text, a workbook or Parquet."""

from __future__ import annotations

import csv
import glob
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from statistics import median
from sys import intern

from xdsl.errors import XplError, no_such_file
from xdsl.loaders.columns import Cell
from xdsl.loaders.layout import MAX_CELLS, Columns, Line, find_columns, too_large

MAX_BYTES = 500_000_000
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_file(path: Path, name: str) -> tuple[Columns, str | None]:
    """The file's columns and, if it is text, its separator."""
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise _not_a_file(path, name)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, name), None
        if suffix in WORKBOOKS:
            return find_columns(_sheet_lines(path, name), name), None
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise too_large(name, f"{MAX_BYTES:,} bytes")
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
        separator = _separator(text)
        return find_columns(_text_lines(text, separator, name), name), separator
    except UnicodeDecodeError:
        raise XplError(f"{name} is not UTF-8 text", hint="save it as CSV UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _damaged(name, "gzip", error) from None
    except OSError as error:
        raise XplError(f"cannot read {name}: {error.strerror or error}") from None


def as_cell(value: object) -> Cell:
    """A library's value: a number, or else the text that a CSV file would hold."""
    if type(value) is float or type(value) is int:
        return value if value == value else ""
    match value:
        case None:
            return ""
        case str() | bool():
            return str(value)
        case Integral():
            return int(value)
        case Real() | Decimal():
            return as_cell(float(value))
        case datetime() if value.time() == time():
            return str(value.date())
    return str(value)


def _separator(text: io.TextIOWrapper) -> str:
    """The library's verdict on the first lines, titles aside. It has none on a single column."""
    lines = list(islice(text, 50))
    text.seek(0)
    counts = [sum(map(line.count, SEPARATORS)) for line in lines]
    usual = median([count for count in counts if count] or [1])
    sample = [line for line, count in zip(lines, counts, strict=True) if 2 * count >= usual]
    try:
        return csv.Sniffer().sniff("".join(sample)[:20_000], SEPARATORS).delimiter
    except csv.Error:
        return ","


def _text_lines(text: io.TextIOWrapper, separator: str, name: str) -> Iterator[Line]:
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield Line(start, tuple(map(intern, cells)))  # equal cells share their memory
            start = reader.line_num + 1
    except csv.Error as error:
        raise XplError(
            f"{name}, line {start}: a quoted cell does not end properly ({error})",
            hint='the file may be cut off; a quote inside a quoted cell is written ""',
        ) from None


def _sheet_lines(path: Path, name: str) -> Iterator[Line]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            load = partial(book.get_sheet_by_index, load_merged_cells=False)
            sheets = map(load, range(len(book.sheet_names)))
            # A cover sheet is no table: it has one row or one column.
            sheet = next((s for s in sheets if min(s.width, s.height) > 1), None) or load(0)
            rows: Sequence[Sequence[object]] = sheet.to_python(
                skip_empty_area=False, preserve_errors=True
            )
    except CalamineError as error:
        raise _damaged(name, "workbook", error) from None
    return (Line(number, tuple(map(as_cell, row))) for number, row in enumerate(rows, start=1))


def _read_parquet(path: Path, name: str) -> Columns:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**offline}) as connection:
            stored = connection.read_parquet(
                glob.escape(str(path.resolve())), hive_partitioning=False
            )
            if len(stored) * len(stored.columns) > MAX_CELLS:
                raise too_large(name, f"{MAX_CELLS:,} cells")
            # Python's form of a time with a zone needs a further package.
            picks = (
                f"#{place}::VARCHAR" if "ZONE" in str(kind) else f"#{place}"
                for place, kind in enumerate(stored.types, start=1)
            )
            rows: Sequence[Sequence[object]] = stored.project(", ".join(picks)).fetchall()
            return [
                (column, [as_cell(row[place]) for row in rows])
                for place, column in enumerate(stored.columns)
                if not column.startswith("__index_level_")  # where pandas keeps its index
            ]
    except (duckdb.Error, RuntimeError) as error:
        raise _damaged(name, "Parquet", error) from None


def _not_a_file(path: Path, name: str) -> XplError:
    if path.exists():
        return XplError(f"{name} is not a file", hint="name one table file")
    return no_such_file(path, name)


def _damaged(name: str, kind: str, error: Exception) -> XplError:
    reason = str(error).partition("\n")[0]
    return XplError(f"{name} is not a whole {kind} file: {reason}", hint="save or copy it again")
