"""The steps that turn a raw input into a column that trees or a network read.

Each maps one cell to another in float64, rounding just as the libraries do. The names of these
classes and of their fields are part of the JSON format.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf, isfinite, nextafter
from typing import Literal, TypeAlias

from xdsl.ir.domains import Label, find_label

Cell: TypeAlias = Label | None  # None is the missing value


class Rejected(Exception):
    """The library raises an error on this cell."""


def as_number(cell: Cell) -> float | None:
    """The number that a cell spells, if any. False and true are 0 and 1."""
    if cell is None:
        return None
    try:
        number = float(cell)
    except (ValueError, OverflowError):
        position = find_label((False, True), cell)
        return None if position is None else float(position)
    return number if isfinite(number) else None


def _number(cell: Label) -> float:
    if isinstance(cell, float):
        return cell
    if (number := as_number(cell)) is None:
        raise Rejected
    return number


def _position(cells: Sequence[Cell], cell: Cell) -> int | None:
    """A number and a text that spells it are one category, but two texts never are."""
    if cell in cells:
        return cells.index(cell)
    for position, other in enumerate(cells):
        mixed = isinstance(other, str) != isinstance(cell, str)
        if mixed and (number := as_number(other)) is not None and number == as_number(cell):
            return position
    return None


@dataclass(frozen=True)
class Step:
    """From just above one of its `cuts` up to the next, a step is constant or `keeps` numbers."""

    def __call__(self, cell: Cell) -> Cell:
        raise NotImplementedError

    def mentions(self) -> Sequence[Cell]:
        """The single values that it tells from all others."""
        return ()

    def cuts(self) -> Iterable[float]:
        numbers = [number for number in map(as_number, self.mentions()) if number is not None]
        return [cut for number in numbers for cut in (nextafter(number, -inf), number)]

    def keeps(self, number: float) -> bool:
        return False


@dataclass(frozen=True)
class Scale(Step):
    """The one step that does arithmetic. It never reverses the order of two numbers."""

    subtract: float = 0.0
    divide: float = 1.0
    multiply: float = 1.0
    add: float = 0.0

    def __post_init__(self) -> None:
        finite = all(map(isfinite, (self.subtract, self.divide, self.multiply, self.add)))
        if not (finite and self.divide > 0 and self.multiply > 0):
            raise ValueError("a scaler needs finite numbers and positive factors")

    def __call__(self, cell: Cell) -> Cell:
        return None if cell is None else self.of(_number(cell))

    def of(self, number: float) -> float:
        return (number - self.subtract) / self.divide * self.multiply + self.add


@dataclass(frozen=True)
class Clip(Step):
    low: float
    high: float

    def __call__(self, cell: Cell) -> Cell:
        return None if cell is None else min(max(_number(cell), self.low), self.high)

    def cuts(self) -> Iterable[float]:
        return self.low, self.high

    def keeps(self, number: float) -> bool:
        return self.low < number <= self.high


@dataclass(frozen=True)
class Fill(Step):
    """Puts `value` in place of `marker`."""

    value: Cell
    marker: Cell = None

    def __call__(self, cell: Cell) -> Cell:
        return cell if _position([self.marker], cell) is None else self.value

    def mentions(self) -> Sequence[Cell]:
        return [self.marker]

    def keeps(self, number: float) -> bool:
        return _position([self.marker], number) is None


@dataclass(frozen=True)
class Blank(Step):
    """Numbers from `low` to `high` count as missing."""

    low: float
    high: float

    def __call__(self, cell: Cell) -> Cell:
        return cell if cell is not None and self.keeps(_number(cell)) else None

    def cuts(self) -> Iterable[float]:
        return nextafter(self.low, -inf), self.high

    def keeps(self, number: float) -> bool:
        return not self.low <= number <= self.high


@dataclass(frozen=True)
class Bin(Step):
    """How many of the edges are at most the number."""

    edges: tuple[float, ...]

    def __call__(self, cell: Cell) -> Cell:
        if cell is None:
            raise Rejected
        return sum(edge <= _number(cell) for edge in self.edges)

    def cuts(self) -> Iterable[float]:
        return [nextafter(edge, -inf) for edge in self.edges]


@dataclass(frozen=True)
class Known(Step):
    """Lets these categories through, in the model's own spelling."""

    categories: tuple[Cell, ...]
    otherwise: Literal["error", "missing"]

    def __call__(self, cell: Cell) -> Cell:
        if (position := _position(self.categories, cell)) is not None:
            return self.categories[position]
        if self.otherwise == "error":
            raise Rejected
        return None

    def mentions(self) -> Sequence[Cell]:
        return self.categories


@dataclass(frozen=True)
class Code(Step):
    """Each category's code, or else `default`."""

    categories: tuple[Cell, ...]
    codes: tuple[Cell, ...]
    default: Cell

    def __post_init__(self) -> None:
        if len(self.categories) != len(self.codes):
            raise ValueError("an encoder needs one code for each category")

    def __call__(self, cell: Cell) -> Cell:
        position = _position(self.categories, cell)
        return self.default if position is None else self.codes[position]

    def mentions(self) -> Sequence[Cell]:
        return self.categories


@dataclass(frozen=True)
class Is(Step):
    """1 for these values and 0 for all others."""

    values: tuple[Cell, ...]

    def __call__(self, cell: Cell) -> Cell:
        return int(_position(self.values, cell) is not None)

    def mentions(self) -> Sequence[Cell]:
        return self.values


@dataclass(frozen=True)
class Whole(Step):
    """A category's number. The libraries differ over fractions, so xpl takes none."""

    def __call__(self, cell: Cell) -> Cell:
        if cell is not None and not _number(cell).is_integer():
            raise Rejected
        return as_number(cell)

    def keeps(self, number: float) -> bool:
        return True


@dataclass(frozen=True)
class Numeric(Step):
    """Lets numbers through, as a network or a threshold needs."""

    takes_missing: bool

    def __call__(self, cell: Cell) -> Cell:
        if (number := as_number(cell)) is None and (cell is not None or not self.takes_missing):
            raise Rejected
        return number

    def keeps(self, number: float) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Derived:
    source: Column
    step: Step


Column: TypeAlias = int | Derived  # an int is the position of a raw input


def lineage(column: Column) -> tuple[int, list[Derived]]:
    """A column's raw input, and the columns that lead from there to it."""
    chain: list[Derived] = []
    while isinstance(column, Derived):
        chain.append(column)
        column = column.source
    return column, chain[::-1]
