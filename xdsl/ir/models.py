"""Models, bound to a spec's features. Nothing here knows a library's name.

Models compare and hash by identity, so whatever is prepared from one can be cached under it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf, isinf
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from xdsl.errors import Span
from xdsl.ir.domains import Choice, Domain, Interval, Label, edge
from xdsl.ir.formulas import Formula
from xdsl.ir.numbers import Number

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Branch:
    condition: Formula  # over bare features, and perhaps other models
    yes: int
    no: int
    span: Span | None = field(default=None, repr=False)  # the condition, if written by hand


@dataclass(frozen=True, slots=True)
class Leaf:
    """A classifier's outputs are each class's probability and then the confidence in `label`.

    A regressor has no label and one output.
    """

    label: int | None
    outputs: tuple[Number, ...]


@dataclass(frozen=True, eq=False)
class DecisionTree:
    """A single tree, written by hand or fitted. The root is node 0, and nodes may share a child."""

    nodes: tuple[Branch | Leaf, ...]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """outputs = (base + Σ the leaf that each tree reaches) / divisor.

    The arrays hold the nodes of all trees, and children come after their parents. A node sends a
    present value to `yes` if its position is in `categories[node]` (every split on an ordinal or
    nominal feature), or else if it is at most `edge(threshold[node])`, which may be infinite.
    Two nodes of one tree share a child only where a library's split is no single cut.
    """

    roots: NDArray[np.int32]
    feature: NDArray[np.int32]  # -1 at a leaf
    threshold: NDArray[np.float64]
    missing_yes: NDArray[np.bool_]
    yes: NDArray[np.int32]  # a leaf is its own child
    no: NDArray[np.int32]
    values: NDArray[np.float64]  # nodes × outputs, read at leaves
    base: NDArray[np.float64]
    divisor: int = 1
    categories: Mapping[int, frozenset[int]] = field(default_factory=dict)
    # A linear leaf adds weight * feature to an output. No missing value of that feature reaches it.
    slopes: Mapping[int, tuple[Slope, ...]] = field(default_factory=dict)


def split_at(ensemble: Ensemble, node: int, domain: Domain) -> Domain:
    """The values that a node sends to `yes`."""
    missing = bool(ensemble.missing_yes[node])
    if isinstance(domain, Choice):
        return Choice(ensemble.categories[node], domain.count, missing)
    if isinf(threshold := ensemble.threshold[node]):
        return Interval(missing=missing) if threshold > 0 else Interval(inf, -inf, missing=missing)
    return Interval(high=edge(threshold), missing=missing)


class Slope(NamedTuple):
    output: int
    feature: int
    weight: float


class Piece(NamedTuple):
    """slope * value + intercept, on a domain. The slope is 0 if that is a Choice or has missing."""

    domain: Domain
    slope: float
    intercept: float


class Column(NamedTuple):
    """An input of a network, made from one feature by disjoint pieces, and 0 outside them.

    Scaling, clipping, imputing, binning and one-hot encoding all have this form.
    """

    feature: int
    pieces: tuple[Piece, ...]


class Layer(NamedTuple):
    weights: NDArray[np.float64]  # inputs × units
    biases: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Network:
    """A ReLU follows every layer but the last, so a linear model has one layer."""

    columns: tuple[Column, ...]
    layers: tuple[Layer, ...]


Body: TypeAlias = DecisionTree | Ensemble | Network


class Cutoff(NamedTuple):
    """Class 1 where the only output is above `threshold`, or equal to it if `inclusive`."""

    threshold: float
    inclusive: bool


class Link(NamedTuple):
    """How outputs become probabilities. With a cutoff, the only output is class 1's.

    `identity`: they already are. `sigmoid` and `softmax`: of `slope` * output.
    """

    kind: Literal["identity", "sigmoid", "softmax"]
    slope: float = 1.0


@dataclass(frozen=True, eq=False)
class Model:
    """A tree's class is its leaf's label. Others use `cutoff` or else the first argmax."""

    name: str
    body: Body = field(repr=False)
    classes: tuple[Label, ...]  # none for a regressor, which has one output
    cutoff: Cutoff | None = None
    link: Link | None = None  # none where the model gives no probabilities
    roundoff: float = 2.0**-53  # of the arithmetic that the library predicts in
    accuracy: float | None = None  # on its training rows, if xpl trained it (R² for a regressor)
    # Numbers outside a feature's range on which the library raises, as a strict encoder does.
    refused: tuple[tuple[int, Interval], ...] = ()
