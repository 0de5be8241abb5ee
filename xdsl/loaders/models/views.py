"""A model's column as a function of the feature that it is made from."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf, isinf, nextafter
from typing import NamedTuple

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Domain, Feature, Grid, Interval, Label, between, edge, last_step
from xdsl.ir.numbers import Bound, decimal, plain
from xdsl.loaders.models.floats import last_float
from xdsl.loaders.models.steps import Cell, Code, Known, Rejected, Scale, Step, Whole, as_number
from xdsl.syntax.quoting import quote_label


class Stretch(NamedTuple):
    """The floats above `low` up to `high`, on which a column is scaled, or else is `cell`."""

    low: float
    high: float
    scales: tuple[Scale, ...] | None
    cell: Cell = None
    refused: bool = False  # the library raises on them

    def at(self, number: float) -> float:
        for scale in self.scales or ():
            number = scale.of(number)
        return number

    def last_at_most(self, limit: float) -> float:
        """The largest float that the scales take to at most `limit`."""
        if not self.scales or isinf(limit):
            return limit
        guess = limit
        for scale in reversed(self.scales):
            guess = (guess - scale.add) / scale.multiply * scale.divide + scale.subtract
        return last_float(lambda number: self.at(number) <= limit, guess)

    def line(self) -> tuple[float, float]:
        """The slope and the intercept."""
        if self.scales is None:
            return 0.0, as_number(self.cell) or 0.0
        slope, intercept = Fraction(1), Fraction(0)
        for scale in self.scales:
            factor = Fraction(scale.multiply) / Fraction(scale.divide)
            slope *= factor
            intercept = (intercept - Fraction(scale.subtract)) * factor + Fraction(scale.add)
        return float(slope), float(intercept)


def interval(low: float, high: float, grid: Grid | None, missing: bool = False) -> Interval:
    """The numbers that stand for the floats above `low` up to `high`, on the grid if any."""
    if grid is not None:
        start, end = (cut if isinf(cut) else last_step(cut, grid) for cut in (low, high))
        return replace(between(start, end, True, False, missing, grid), grid=None)
    (start, start_included), (end, end_excluded) = _boundary(low), _boundary(high)
    return between(start, end, not start_included, end_excluded, missing)


def _boundary(cut: float) -> tuple[Bound, bool]:
    """The cut or, if that has fewer digits, the next float: `x < 30` for `x <= 29.999...`."""
    if isinf(cut):
        return cut, False
    above = nextafter(cut, inf)
    shorter = abs(cut) < 2**53 and len(repr(above)) + 1 < len(repr(cut))
    return decimal(above) if shorter else edge(cut), shorter


@dataclass(frozen=True, eq=False)
class View:
    """Where the library would raise on a value outside the feature's domain, the cell is None."""

    index: int  # of the feature
    feature: Feature
    missing: Cell
    cells: tuple[Cell, ...]  # for each label of an ordinal or a nominal
    stretches: tuple[Stretch, ...]  # in order, for a real or an int

    @staticmethod
    def of(index: int, feature: Feature) -> View:
        everything = () if feature.labels else (Stretch(-inf, inf, ()),)
        return View(index, feature, None, feature.labels, everything)

    @property
    def grid(self) -> Grid | None:
        domain = self.feature.domain
        return domain.grid if isinstance(domain, Interval) else None

    def after(self, step: Step) -> View:
        if isinstance(step, Known | Code):
            self._check_overlap([label for label in step.categories if label is not None])
        if isinstance(step, Whole):
            self._check_whole()
        return View(
            self.index,
            self.feature,
            self._apply(step, self.missing, None),
            tuple(self._apply(step, cell, at) for at, cell in enumerate(self.cells)),
            tuple(part for stretch in self.stretches for part in self._through(step, stretch)),
        )

    def cut(self, stretch: Stretch, limits: list[float]) -> Iterator[Stretch]:
        """The parts of a scaled stretch between sorted limits. Those off the grid are left out."""
        first = bisect_left(limits, stretch.at(stretch.low))
        last = bisect_right(limits, stretch.at(stretch.high))
        low = stretch.low
        for high in *map(stretch.last_at_most, limits[first:last]), stretch.high:
            if low < (high := min(high, stretch.high)):
                if self.grid is None or interval(low, high, self.grid).has_values:
                    yield Stretch(low, high, stretch.scales)
                low = high

    def _through(self, step: Step, stretch: Stretch) -> Iterator[Stretch]:
        if stretch.scales is None:
            yield self._constant(step, stretch.cell, stretch)
        elif isinstance(step, Scale):
            yield stretch._replace(scales=(*stretch.scales, step))
        else:
            for part in self.cut(stretch, sorted(step.cuts())):
                if step.keeps(sample := part.at(part.high)):
                    yield part
                else:
                    yield self._constant(step, sample, part)

    def _constant(self, step: Step, cell: Cell, stretch: Stretch) -> Stretch:
        try:
            return stretch._replace(scales=None, cell=step(cell))
        except Rejected:
            self._rule_out(interval(stretch.low, stretch.high, None), step, cell)
            return Stretch(stretch.low, stretch.high, None, refused=True)

    def _apply(self, step: Step, cell: Cell, position: int | None) -> Cell:
        try:
            return step(cell)
        except Rejected:
            self._rule_out(self.feature.domain.only(position), step, cell)
            return None

    def _rule_out(self, values: Domain, step: Step, cell: Cell) -> None:
        if not (taken := self.feature.domain & values).empty:
            raise self._rejection(step, cell, self.feature.show(taken.pick())) from None

    def _rejection(self, step: Step, cell: Cell, value: Label | Fraction | None) -> XplError:
        name = self.feature.name
        if value is None:
            return XplError(
                f"the model takes no missing value of `{name}`",
                hint="declare the feature without `or missing`, or put a SimpleImputer first",
            )
        shown = plain(value) if isinstance(value, Fraction) else value
        hint: str | None
        if isinstance(step, Known):
            known = [label for label in step.categories if label is not None]
            hint = did_you_mean(cell, known) if self.cells else _declare_nominal(name, known)
        elif cell is None:
            hint = "its encoder turns that into a missing value, which the next step rejects"
        else:
            hint = "it reads a number there: label the categories with the numbers it was fitted on"
        return XplError(f"the model does not take the value `{shown}` of `{name}`", hint=hint)

    def _check_overlap(self, known: list[Label]) -> None:
        """An encoder that ignores unknown categories would ignore a wholly wrong feature too."""
        cells: list[Cell] = [*self.cells, *(stretch.cell for stretch in self.stretches)]
        if any(stretch.scales is not None for stretch in self.stretches):
            cells += map(as_number, known)
        if known and all(Known(tuple(known), "missing")(cell) is None for cell in cells):
            name = self.feature.name
            hint = _declare_nominal(name, known)
            raise XplError(f"the model knows none of the values of `{name}`", hint=hint)

    def _check_whole(self) -> None:
        integral = self.grid is not None and all(part.denominator == 1 for part in self.grid)
        if any(s.scales or (s.scales is not None and not integral) for s in self.stretches):
            raise XplError(
                f"the model reads `{self.feature.name}` as the number of a category",
                hint="declare it as an int, or as a nominal with those numbers as labels",
            )


def _declare_nominal(name: str, known: list[Label]) -> str:
    listed = ", ".join(map(quote_label, known[:12])) + (", ..." if len(known) > 12 else "")
    return f"declare `feature {name}: nominal {{{listed}}}`"
