"""Rows of a table as exact values of a spec's features."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature, Interval, Label, Value, find_label
from xdsl.ir.numbers import Number, decimal, number_text
from xdsl.ir.spec import Given
from xdsl.loaders.columns import Cell
from xdsl.loaders.spelling import TRUTHS, folded, means_unknown, quoted
from xdsl.loaders.tables import Table


class TableRows:
    """Implements `xdsl.ir.spec.Rows`. A bad cell is reported when its own row is read."""

    def __init__(
        self,
        table: Table,
        features: Sequence[Feature],
        numbers: Sequence[int],
        id_column: str | None = None,
    ) -> None:
        self.table = table
        self.numbers = numbers
        self._id_column = id_column
        self._readers: dict[int, Reader] = {}
        owners: dict[str, Feature] = {}
        for index, feature in enumerate(features):
            if (column := table.find(feature.name)) is None:
                continue
            if (owner := owners.setdefault(column, feature)) is not feature:
                raise XplError(
                    f"{quoted(owner.name)} and {quoted(feature.name)} both fit the column "
                    f"{quoted(column)} of {table.name}",
                    hint="make their names differ by more than case and spacing",
                )
            self._readers[index] = Reader(table, column, feature)
        self.features = frozenset(self._readers)

    def given(self, row: int) -> Given:
        return {index: reader.value(row) for index, reader in self._readers.items()}

    def identity(self, row: int) -> Label | None:
        return None if self._id_column is None else self.table.cell(self._id_column, row)

    def values(self, feature: int, rows: Iterable[int]) -> list[Value]:
        """One feature in many rows."""
        return list(map(self._readers[feature].value, rows))


class Reader:
    """Reads one column as one feature, and remembers each distinct cell's value."""

    def __init__(self, table: Table, column: str, feature: Feature) -> None:
        self._table = table
        self._name = column
        self._column = table.column(column)
        self._feature = feature
        self._known: dict[Cell, Value] = {}
        self._spellings: dict[str, list[int]] = {}
        for position, label in enumerate(feature.labels):
            self._spellings.setdefault(folded(str(label)), []).append(position)

    def value(self, row: int) -> Value:
        cell = self._column.cells[row]
        try:
            return self._known[cell]
        except KeyError:
            pass
        value = self._category(cell, row) if self._feature.labels else self._number(cell, row)
        if value is None and not self._feature.domain.missing:
            written = self._column.texts[cell]
            problem = f"is missing ({quoted(written)})" if written else "is missing"
            raise self._fault(row, problem, "fill it in, or declare the feature `or missing`")
        self._known[cell] = value
        return value

    def _number(self, cell: Cell, row: int) -> Value:
        number = self._column.number(cell)
        if number is None:
            if cell in self._column.words:
                raise not_a_number(self._table, self._name, row)
            return None
        value, domain = exact(number), self._feature.domain
        assert isinstance(domain, Interval)
        if not self._feature.inferred:
            value = domain.meant(value)
        if (grid := domain.grid) and grid.at_most(value) != value:
            if self._feature.kind == "int":
                problem, hint = "not a whole number", "round it, or declare the feature real"
            else:
                problem = f"off its steps of {number_text(grid.step)}"
                hint = "round it, or declare a finer step"
        elif not self._feature.inferred and value not in domain:
            ends = (domain.low, domain.high)
            span = "..".join("" if isinstance(end, float) else number_text(end) for end in ends)
            problem, hint = f"outside {span}", "correct it, or widen the feature's range"
        else:
            return value
        raise self._fault(row, f"is {quoted(number)}, which is {problem}", hint)

    def _category(self, cell: Cell, row: int) -> Value:
        labels, column = self._feature.labels, self._column
        text = column.texts.get(cell, str(cell).strip())
        alike = self._spellings.get(folded(text), [])
        if verbatim := [at for at in alike if labels[at] == cell]:
            return verbatim[0]
        if len(alike) == 1 and self._spells(text, labels[alike[0]]):
            return alike[0]
        position = find_label(labels, text)
        if position is None and cell in column.numbers:
            position = find_label(labels, column.numbers[cell])
        if position is None and folded(text) in TRUTHS:
            position = _truth_position(labels, TRUTHS[folded(text)])
        if position is not None:
            return position
        if means_unknown(text) and (self._feature.domain.missing or column.label(cell) is None):
            return None
        problem = f"is {quoted(text)}, which is not one of its categories"
        raise self._fault(row, problem, did_you_mean(text, labels))

    def _spells(self, text: str, label: Label) -> bool:
        """An empty cell is not `.`, and `None` is missing in a column that also has `none`."""
        if not text:
            return not str(label).strip()
        may_be_missing = self._feature.domain.missing and means_unknown(text) and text != label
        return not (may_be_missing and label in self._column.texts.values())

    def _fault(self, row: int, problem: str, hint: str | None) -> XplError:
        return self._table.fault(self._feature.name, row, problem, hint)


def exact(number: int | float) -> Number:
    return number if isinstance(number, int) else decimal(number)


def not_a_number(table: Table, name: str, row: int) -> XplError:
    column = table.column(name)
    cell = column.cells[row]
    if column.ambiguous is not None:
        problem = f"has numbers such as {quoted(column.ambiguous)}, which can be read in two ways"
        hint = "save the table without thousands separators, as CSV with commas between cells"
    else:
        problem = f"is {quoted(column.texts[cell])}, which is not a number"
        hint = (
            "write a plain number in the style of the others, or leave the cell empty; "
            "if these are categories, declare the feature `nominal {...}`"
        )
    return table.fault(name, row, problem, hint)


def _truth_position(labels: Sequence[Label], truth: bool) -> int | None:
    """Where the two categories are yes and no, true and false, or 1 and 0."""
    truths = [TRUTHS.get(folded(str(label)), label) for label in labels]
    return truths.index(truth) if truths in ([False, True], [True, False]) else None
