"""A tree's leaves as boxes in arrays, so that one operation looks at all of them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from xdsl.ir.domains import Box, Choice, Domain, Feature, Grid, Interval
from xdsl.ir.formulas import TRUE, Formula, Predicts
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.numbers import Bound, Number
from xdsl.ir.paths import paths
from xdsl.ir.simplify import Known

from .refusals import refusal

Flags: TypeAlias = NDArray[np.bool_]  # one for each leaf
Floats: TypeAlias = NDArray[np.float64]

MOST_PATHS = 500_000
HUGE = 1e150  # stands for infinity where a difference or a product must not become NaN
SLACK = 1e-13  # relative, and well above the rounding error of a few float operations


def below(number: Bound) -> float:
    """A float a little under the number."""
    near = max(-HUGE, min(HUGE, float(number)))
    return near - abs(near) * SLACK


def above(number: Bound) -> float:
    return -below(-float(number))


class Axis:
    """What each leaf asks of one feature."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        # A domain is shared by all the leaves under the split that made it.
        identities = np.fromiter(map(id, domains), np.int64, len(domains))
        _, firsts, self._kind = np.unique(identities, return_index=True, return_inverse=True)
        self._domains = kinds = [domains[first] for first in firsts.tolist()]
        self._missing = np.array([kind.missing for kind in kinds])
        ends = [(kind.low, kind.high) for kind in kinds]
        floats = np.array(ends, dtype=np.float64).clip(-HUGE, HUGE)
        floats += np.abs(floats) * [-SLACK, SLACK]
        self.low: Floats = floats[self._kind, 0]
        self.high: Floats = floats[self._kind, 1]
        self._cuts = sorted({(float(end), end) for pair in ends for end in pair})
        self._ranks = np.array([self._ranked(k) for k in kinds if isinstance(k, Interval)]).T

    def _ranked(self, interval: Interval) -> tuple[int, int]:
        """The interval's first and last cell. Odd cells are cuts, and even ones lie between."""
        first = self._cell(interval.low, interval.low_open)
        return first, self._cell(interval.high, -interval.high_open)

    def _cell(self, end: Bound, shift: int) -> int:
        cut = float(end), end
        place = bisect_left(self._cuts, cut)
        return 2 * place + (1 + shift if self._cuts[place : place + 1] == [cut] else 0)

    def meets(self, domain: Domain) -> Flags:
        """Exactly the leaves that allow some value of the domain."""
        met: Flags = self._missing & domain.missing
        if isinstance(domain, Choice):
            values = domain.values
            met |= [
                isinstance(k, Choice) and not values.isdisjoint(k.values) for k in self._domains
            ]
        elif domain.has_values:
            first, last = self._ranked(domain)
            met |= np.maximum(self._ranks[0], first) <= np.minimum(self._ranks[1], last)
        return met[self._kind]

    def differences(self, own: Domain, other: Domain, scale: Number | None) -> Floats:
        """At most the least difference between `other` and what each leaf leaves of `own`."""
        if scale is None:
            return np.where(self.meets(own & other), 0.0, 1.0)
        gaps: Floats = np.maximum(
            np.maximum(self.low, below(own.low)) - above(other.high),
            below(other.low) - np.minimum(self.high, above(own.high)),
        )
        gaps = np.maximum(gaps, 0) * float(scale)
        if own.missing or other.missing:
            gaps = np.minimum(gaps, ~self.meets(own & other))
        return gaps


class Leaves:
    """The paths of a tree. Two paths to a shared node count as two leaves."""

    def __init__(self, model: Model, universe: Box) -> None:
        assert isinstance(model.body, DecisionTree)
        self.model = model
        self.universe = universe
        self.paths = list(islice(paths(model.body, universe), MOST_PATHS + 1))
        if len(self.paths) > MOST_PATHS:
            raise refusal(f"cannot list all the paths of `{model.name}`")
        self.plain = not any(path.rest for path in self.paths)  # each leaf is exactly its box
        columns = zip(*(path.box for path in self.paths), strict=True)
        self._axes = {
            feature: Axis(column)
            for feature, column in enumerate(columns)
            if any(domain is not universe[feature] for domain in column)
        }
        self.used = tuple(self._axes)  # the features that some leaf restricts
        # Rows repeat their values, so this much is remembered of each kind of array.
        self.memory = max(16, min(4096, 2**22 // len(self.paths)))
        self.meets = lru_cache(self.memory)(self._meets)
        self.allowed = lru_cache(64)(self._allowed)
        self.outputs = lru_cache(64)(self._outputs)

    def axis(self, feature: int) -> Axis:
        """For an unused feature the arrays have one entry, which stands for every leaf."""
        if feature not in self._axes:
            self._axes[feature] = Axis([self.universe[feature]])
        return self._axes[feature]

    def _meets(self, feature: int, domain: Domain) -> Flags:
        return self.axis(feature).meets(domain)

    def _allowed(self, formula: Formula, instance: str) -> Flags:
        """The leaves that meet a formula which reads nothing but this tree on the instance."""
        verdicts: dict[object, bool] = {}
        flags = []
        for path in self.paths:
            leaf = path.leaf
            key = leaf.label if isinstance(formula, Predicts) else leaf
            if (verdict := verdicts.get(key)) is None:
                known = Known({}, {(self.model, instance): leaf})
                verdict = verdicts[key] = known.formula(formula) == TRUE
            flags.append(verdict)
        return np.array(flags)

    def _outputs(self, index: int) -> Floats:
        return np.array([path.leaf.outputs[index] for path in self.paths], dtype=np.float64)

    def narrow(self, box: Box, leaf: int) -> Box:
        """The part of the box that lies in a leaf's box."""
        asked = zip(box, self.paths[leaf].box, self.universe, strict=True)
        return tuple(
            [own if wanted is anything else own & wanted for own, wanted, anything in asked]
        )


def leaves_of(model: Model, features: Sequence[Feature]) -> Leaves:
    """Prepared without the features' ranges, which a row may widen."""
    domains = [feature.domain for feature in features]
    return _prepared(model, tuple([d.count if isinstance(d, Choice) else d.grid for d in domains]))


@lru_cache(maxsize=32)
def _prepared(model: Model, shapes: tuple[int | Grid | None, ...]) -> Leaves:
    universe = (
        Choice(frozenset(range(shape)), shape, True)
        if isinstance(shape, int)
        else Interval(missing=True, grid=shape)
        for shape in shapes
    )
    return Leaves(model, tuple(universe))
