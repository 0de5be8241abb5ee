"""What the cells of one column mean. Each distinct cell is read once."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from xdsl.ir.domains import Label
from xdsl.loaders.spelling import (
    MARKS,
    TRUTHS,
    Mark,
    folded,
    means_unknown,
    narrowest,
    read_number,
    tidy,
)

Cell: TypeAlias = str | int | float  # as the file holds it; "" where it is empty
Numbers: TypeAlias = Mapping[Cell, int | float]

_CURRENCY = re.compile("[$€£¥₹]")
_PADDED = re.compile(r"0[0-9]+")


@dataclass(frozen=True)
class Column:
    cells: Sequence[Cell]
    numbers: Numbers  # the cells that are numbers
    texts: Mapping[Cell, str]  # the others, tidied
    ambiguous: Cell | None = None  # a cell such as 1.234, where nothing tells the decimal mark

    @cached_property
    def words(self) -> dict[Cell, str]:
        """The cells that are neither numbers nor signs for a missing value."""
        return {cell: text for cell, text in self.texts.items() if not means_unknown(text)}

    @cached_property
    def numeric(self) -> bool:
        return bool(self.numbers) and not self.words

    @cached_property
    def boolean(self) -> bool:
        spellings = set(map(folded, self.words.values()))
        return bool(spellings) and not self.numbers and spellings <= {"true", "false"}

    @cached_property
    def coded(self) -> bool:
        """Whether its numbers, taken as names, must stay as written: 007 is not 7."""
        return not self.numeric or any(_PADDED.fullmatch(str(n).strip()) for n in self.numbers)

    def select(self, rows: Sequence[int]) -> Column:
        cells = [self.cells[row] for row in rows]
        numbers = {cell: self.numbers[cell] for cell in cells if cell in self.numbers}
        texts = {cell: self.texts[cell] for cell in cells if cell in self.texts}
        return Column(cells, numbers, texts, self.ambiguous)

    def number(self, cell: Cell) -> int | float | None:
        """The cell as a number, where yes and true are 1."""
        if cell in self.numbers:
            return self.numbers[cell]
        truth = TRUTHS.get(folded(self.texts[cell]))
        return None if truth is None or not set(self.numbers.values()) <= {0, 1} else int(truth)

    def label(self, cell: Cell) -> Label | None:
        """The cell as a category, a class or an id."""
        if cell in self.numbers:
            return tidy(str(cell)) if self.coded else self.numbers[cell]
        if (self.numeric or self.boolean) and cell not in self.words:
            return None
        return folded(self.texts[cell]) == "true" if self.boolean else self.texts[cell] or None


def read_column(cells: Sequence[Cell], mark_of_table: Callable[[str], Mark | None]) -> Column:
    """Where the column reads as well with either decimal mark, the table is asked about a cell."""
    distinct = list(dict.fromkeys(cells))
    point, comma = _readings(distinct)
    numbers, ambiguous = max(point, comma, key=len), None
    if len(point) == len(comma) and (
        torn := next((cell for cell in point if comma.get(cell) != point[cell]), None)
    ):
        mark = mark_of_table(str(torn))
        numbers = comma if mark == "," else point
        if mark is None:
            numbers, ambiguous = {}, torn
    texts = {cell: tidy(str(cell)) for cell in distinct if cell not in numbers}
    return Column(cells, numbers, texts, ambiguous)


def evident_mark(cells: Sequence[Cell]) -> Mark | None:
    """The decimal mark, if this is a number column that only one of them can read."""
    distinct = list(dict.fromkeys(cells))
    point, comma = _readings(distinct)
    if len(point) == len(comma) or 2 * max(len(point), len(comma)) < len(distinct):
        return None
    return MARKS[len(comma) > len(point)]


def _readings(distinct: list[Cell]) -> tuple[Numbers, Numbers]:
    """The numbers among the cells, under a decimal point and under a decimal comma."""
    written = {cell: cell.strip() for cell in distinct if isinstance(cell, str)}
    stored = {
        cell: number
        for cell in distinct
        if not isinstance(cell, str) and (number := narrowest(cell)) is not None
    }
    everything = "".join(written.values())
    if len(signs := set(_CURRENCY.findall(everything))) == 1:
        sign = signs.pop()
        written = {cell: text.replace(sign, "", 1).strip() for cell, text in written.items()}

    def reading(mark: Mark) -> Numbers:
        return stored | {
            cell: number
            for cell, text in written.items()
            if (number := read_number(text, mark)) is not None
        }

    point = reading(".")
    return point, reading(",") if "," in everything or "." in everything else point
