"""Tables from files, from scikit-learn's bundled sets and from data frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Label
from xdsl.loaders.columns import Cell, Column, evident_mark, read_column
from xdsl.loaders.files import as_cell, read_file
from xdsl.loaders.spelling import Mark, folded_name, quoted

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")


class Table:
    """Named columns of equal height. A column is interpreted when it is first used."""

    def __init__(
        self,
        name: str,
        columns: Iterable[tuple[str, Sequence[Cell]]],
        separator: str | None = None,
        default_target: str | None = None,
        categories: Mapping[str, tuple[bool, Sequence[Cell]]] | None = None,
    ) -> None:
        named = list(columns)
        self.name = name
        self.columns = tuple(column for column, _ in named)
        self.height = len(named[0][1]) if named else 0
        self.default_target = default_target
        # For a frame's categorical columns: whether they are ordered, and their categories.
        self.categories = categories or {}
        self._separator = separator
        self._cells = dict(named)
        self._places: Sequence[int] = range(self.height)  # of the rows, in the whole table
        self._read: dict[str, Column] = {}
        for column, count in Counter(self.columns).items():
            if count > 1:
                raise XplError(
                    f"{name} has {count} columns called {quoted(column)}",
                    hint="give each column its own name, in the first row",
                )
        if not self.height:
            raise XplError(f"{name} has no rows of data")

    def find(self, name: str) -> str | None:
        """The column of that name or else the only one that differs just in case and spacing."""
        if name in self._cells:
            return name
        alike = self._by_folded_name.get(folded_name(name), [])
        if len(alike) > 1:
            raise XplError(
                f"{quoted(name)} fits several columns of {self.name}: "
                + ", ".join(map(quoted, alike)),
                hint="spell it exactly as one of them",
            )
        return alike[0] if alike else None

    def column(self, name: str) -> Column:
        if name not in self._read:
            self._read[name] = read_column(self._cells[name], self._decimal_mark)
        return self._read[name]

    def cell(self, column: str, row: int) -> Label | None:
        read = self.column(column)
        return read.label(read.cells[row])

    def select(self, rows: Sequence[int]) -> Table:
        """Those rows alone, counted from 0 again. Their cells mean what they do in the whole."""
        part = copy(self)
        part.height = len(rows)
        part._read = {name: self.column(name).select(rows) for name in self.columns}
        part._places = [self._places[row] for row in rows]
        return part

    def fault(self, column: str, row: int, problem: str, hint: str | None) -> XplError:
        """An error about one cell."""
        place = self._places[row]
        where = f"row {row}" if place == row else f"row {row} (row {place} before `where`)"
        return XplError(f"{self.name}, {where}: {quoted(column)} {problem}", hint=hint)

    def _decimal_mark(self, cell: str) -> Mark | None:
        """The mark of a cell such as 1.234 or 1,234, which its own column leaves open."""
        if self._separator in (",", None) and "." in cell:
            return "."
        if self._evident_marks:
            return min(self._evident_marks) if len(self._evident_marks) == 1 else None
        return "." if self._separator == "," or (self._separator != ";" and "." in cell) else None

    @cached_property
    def _evident_marks(self) -> set[Mark]:
        return {mark for cells in self._cells.values() if (mark := evident_mark(cells))}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for column in self.columns:
            alike.setdefault(folded_name(column), []).append(column)
        return alike


def read_table(location: str, base: Path) -> Table:
    """A bundled set, or a local file that is named relative to `base`."""
    if location.startswith("sklearn:"):
        return _bundled(location)
    if "://" in location:
        raise XplError(
            f"{quoted(location)} is a URL, and tables are read from local files only",
            hint="download it and name the file",
        )
    return Table(location, *read_file(base / location, location))


def from_frame(frame: Any, name: str) -> Table:
    """The columns of a pandas frame. Rows count from 0, whatever its index."""
    if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
        raise XplError(
            f"the table {quoted(name)} is of type {type(frame).__name__}",
            hint="pass a pandas DataFrame",
        )
    columns, categories = [], {}
    for column, series in frame.items():
        values = series.astype(object).where(series.notna(), None)
        columns.append((str(column), list(map(as_cell, values))))
        if series.dtype == "category":
            categories[str(column)] = series.cat.ordered, list(map(as_cell, series.cat.categories))
    return Table(name, columns, categories=categories)


def _bundled(location: str) -> Table:
    name = location.removeprefix("sklearn:")
    if name not in BUNDLED:
        raise XplError(
            f"scikit-learn bundles no table called {quoted(name)}", hint=did_you_mean(name, BUNDLED)
        )
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    columns = zip(map(str, bunch.feature_names), bunch.data.T.tolist(), strict=True)
    return Table(location, [*columns, ("target", target.tolist())], default_target="target")
