"""A feature from the cells of a column, as `features from` declares it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Choice, Feature, Kind, Label, between
from xdsl.loaders.columns import Cell, Column
from xdsl.loaders.rows import exact, not_a_number
from xdsl.loaders.spelling import TRUTHS, folded, means_unknown, quoted
from xdsl.loaders.tables import Table

_AMOUNT = re.compile(
    r"""(?! \d+\.\d\d?\.\d | \d+(st|nd|rd|th)$ )       # not a date, a version or a rank
    ( (USD|EUR|GBP|CHF)\s? | [A-Z]{0,2}[$€£¥₹]\s? | \( )?  # USD 12, R$12, (12)
    [-+]? \d [\d.,'\s]*
    ( [%°$€£¥₹)-] | °?[^\W\d_][^\d\s]{0,7}[23]? )?        # 12%, 12-, 12 km/h, 12 m2
    """,
    re.VERBOSE,
)
_FEW = 12  # categories that a person would list


def infer_feature(table: Table, column: str, kind: Kind | None = None) -> Feature:
    """The narrowest feature that holds the column's cells."""
    read = table.column(column)
    counts = Counter(read.cells)
    if kind is None and column in table.categories:
        kind = "ordinal" if table.categories[column][0] else "nominal"
    if kind in ("ordinal", "nominal") or (kind is None and _is_text(read, counts)):
        labels = _categories(table, column, counts)
        missing = any(read.label(cell) is None for cell in counts)
        domain = Choice(frozenset(range(len(labels))), len(labels), missing)
        return Feature(column, kind or "nominal", domain, labels, inferred=True)

    numbers = {cell: read.number(cell) for cell in counts}
    for cell, number in numbers.items():
        if number is None and cell in read.words:
            raise not_a_number(table, column, read.cells.index(cell))
        if kind == "int" and isinstance(number, float) and not number.is_integer():
            problem = f"is {quoted(cell)}, which is not a whole number"
            raise table.fault(column, read.cells.index(cell), problem, "make the feature real")
    present = [number for number in numbers.values() if number is not None]
    kind = kind or ("int" if all(number % 1 == 0 for number in present) else "real")
    low, high = exact(min(present, default=0)), exact(max(present, default=0))
    grid = INTEGERS if kind == "int" else None
    interval = between(low, high, missing=len(present) < len(numbers), grid=grid)
    return Feature(column, kind, interval, inferred=True)


def _is_text(column: Column, counts: Mapping[Cell, int]) -> bool:
    """False wherever it may be a number column with flaws, so that those are reported."""
    numbers, words = column.numbers, column.words
    if not numbers and not words:
        return any(column.texts.values())
    if column.ambiguous is not None or len(numbers) >= len(words):
        return False
    rows = sum(counts[cell] for cell in words)
    if sum(counts[cell] for cell in numbers) > rows:
        return False
    # A few amounts that recur are categories, as `36 months` and `60 months` are.
    recurring = len(words) <= _FEW and 5 * len(words) <= rows
    amounts = sum(_AMOUNT.fullmatch(word) is not None for word in words.values())
    return recurring or 2 * amounts <= len(words) or _many_units(words.values())


def _many_units(words: Iterable[str]) -> bool:
    """Whether the letters differ too much to be units, as in 12A, 14C, 3F."""
    units = {re.sub(r"[-+\d.,' ]", "", word) for word in words}
    return len(units) > 2 and all(unit.isalpha() for unit in units)


def _categories(table: Table, column: str, counts: Counter[Cell]) -> tuple[Label, ...]:
    """In sorted order, each in its commonest spelling."""
    read = table.column(column)
    chosen: dict[Label, Label] = {}
    for cell, _ in counts.most_common():
        if (label := read.label(cell)) is None:
            continue
        key = folded(label) if isinstance(label, str) else label
        usual = chosen.setdefault(key, label)
        if usual != label and (len(str(key)) <= 2 or means_unknown(str(key))) and key not in TRUTHS:
            raise XplError(
                f"{table.name}: {quoted(column)} has both {quoted(usual)} and {quoted(label)}, "
                "which may be one category or two",
                hint="spell them alike, or declare the feature with its categories",
            )
    if not chosen:
        raise XplError(f"{table.name}: {quoted(column)} has no values to take categories from")
    ordered, order = table.categories.get(column, (False, ()))
    if ordered:
        listed = (read.label(cell) for cell in order if cell in counts)
        return tuple(label for label in listed if label in chosen.values() and label is not None)
    return tuple(sorted(chosen.values()))
