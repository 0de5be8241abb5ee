"""Finds the header and the data among the lines of a sheet. No row of data is ever left out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from xdsl.errors import XplError
from xdsl.loaders.columns import Cell
from xdsl.loaders.spelling import MARKS, folded, narrowest, quoted, read_number, tidy

Columns: TypeAlias = list[tuple[str, Sequence[Cell]]]

MAX_CELLS = 50_000_000
_TOTAL = re.compile(r"(grand )?(totals?|sum):?")


class Line(NamedTuple):
    number: int
    cells: tuple[Cell, ...]


def too_large(name: str, limit: str) -> XplError:
    return XplError(f"{name} is over the limit of {limit}", hint="split it, or drop unused columns")


def find_columns(sheet: Iterable[Line], name: str) -> Columns:
    lines, size = [], 0
    for line in sheet:
        if (size := size + len(line.cells) + 1) > MAX_CELLS:
            raise too_large(name, f"{MAX_CELLS:,} cells")
        if any(map(_filled, line.cells)):
            lines.append(line)
    if not lines:
        raise XplError(f"{name} is empty")
    header, *body = lines[_title_height(lines) :]
    names = [tidy(str(narrowest(c) if isinstance(c, float) else c)) for c in header.cells]
    while not names[-1] and len(names) > 1:
        names.pop()
    _check_lines(header, names, body, name)
    below = zip(*(line.cells for line in body), strict=False)
    columns: Columns = list(zip(names, below, strict=False))
    _check_header(header, columns, name)
    _check_ends(body, name)
    # A first column without a name is the index that pandas or R wrote.
    return [(n, cells) for n, cells in columns if n and not re.fullmatch(r"Unnamed: 0(\.\d+)*", n)]


def _filled(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _is_number(cell: Cell) -> bool:
    return any(read_number(str(cell).strip(), mark) is not None for mark in MARKS)


def _title_height(lines: list[Line]) -> int:
    """Titles and notes fill at most half of the columns. An index has no name, but it counts."""
    widths = [1 + sum(map(_filled, line.cells[1:])) for line in lines[:50]]
    usual = sorted(widths)[3 * len(widths) // 4]
    return next(place for place, width in enumerate(widths) if 2 * width > usual)


def _check_lines(header: Line, names: list[str], body: list[Line], name: str) -> None:
    width = len(names)
    joined = (
        any(re.search(r"\S[;\t|]", str(c)) for c in line.cells) for line in [header, *body[:1]]
    )
    if all(joined):
        raise XplError(
            f"{name}, line {header.number}: cannot tell what separates the cells",
            hint="give every line the same number of cells, with one kind of separator",
        )
    for number, cells in body:
        if len(cells) < width or (len(cells) > width and any(map(_filled, cells[width:]))):
            raise XplError(
                f"{name}, line {number}: the header on line {header.number} names {width} "
                f"columns, but this line has {len(cells)}",
                hint="the file may be cut off; otherwise complete or delete the line"
                if len(cells) < width
                else "name every column, and put quotes around a cell that holds the separator",
            )
        if cells == header.cells and not _numbered(names):
            raise XplError(
                f"{name}, line {number} repeats the header", hint="keep one header, on top"
            )


def _check_ends(body: list[Line], name: str) -> None:
    """A line of units or of totals would pass for data."""
    if len(body) < 2:
        return
    first, second, last = body[0], body[1], body[-1]
    stacked = [pair for pair in zip(first.cells, second.cells, strict=False) if _filled(pair[0])]
    if all(_is_number(below) and not _is_number(above) for above, below in stacked):
        raise XplError(
            f"{name}, line {first.number} has text wherever the next line has numbers",
            hint="if it holds units or more of the header, delete it",
        )
    opening = str(next(filter(_filled, last.cells)))
    if _TOTAL.fullmatch(folded(opening)) and not any(opening in line.cells for line in body[:-1]):
        raise XplError(
            f"{name}, line {last.number}: {quoted(opening)} starts a line of totals",
            hint="delete it, so that every line below the header is one case",
        )


def _check_header(header: Line, columns: Columns, name: str) -> None:
    names = [column for column, _ in columns]
    like_data = sum(
        _is_number(column) or column in cells[:1000] for column, cells in columns if column
    )
    if 2 * like_data > len(columns) and not _numbered(names):
        raise XplError(
            f"{name}, line {header.number} looks like data, so the columns have no names",
            hint="add a first line that names them",
        )
    first = next((p for p, (n, cells) in enumerate(columns) if n or any(map(_filled, cells))), 0)
    for place, (column, cells) in enumerate(columns):
        if place > first and not column and any(map(_filled, cells)):
            raise XplError(
                f"{name}, line {header.number}: column {place + 1} has values but no name",
                hint="name every column, in a single header line",
            )


def _numbered(names: list[str]) -> bool:
    """Whether the numbers among the names rise in even steps, as positions and years do."""
    numbers = [int(name) for name in names if name.isdecimal() and len(name) < 10]
    steps = {b - a for a, b in pairwise(numbers)}
    return len(steps) == 1 and min(steps) > 0 and (len(numbers) > 2 or numbers == [0, 1])
