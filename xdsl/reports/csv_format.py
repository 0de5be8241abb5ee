"""Results as CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from xdsl.reports.flat import flattened
from xdsl.results.records import Result, Shown
from xdsl.results.terminal import harmless

# Where a spreadsheet would begin a formula. In many locales it also ends a cell at a semicolon.
_FORMULA = re.compile(r'^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20])|(?<=;)(?="*[=+\-@])')
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def csv_table(results: Iterable[Result]) -> Iterator[str]:
    columns, rows = flattened(results)
    line = io.StringIO()
    writer = csv.writer(line, lineterminator="\n")
    for cells in chain([columns], (map(row.get, columns) for row in rows)):
        writer.writerow(map(_inert, cells))
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _inert(cell: Shown) -> Shown:
    """An apostrophe makes a spreadsheet read what follows as text."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA.sub("'", harmless(cell))
