"""A model over its own raw inputs, free of any library and of any spec."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import isnan
from typing import NamedTuple, TypeAlias

from xdsl.errors import XplError
from xdsl.ir.domains import Label
from xdsl.ir.models import Cutoff, Link
from xdsl.loaders.models.steps import Column, lineage

# Support-vector machines add one product for each vector, and those largely cancel.
ROUNDOFF = {"float64": 2.0**-53, "float32": 2.0**-24, "support vectors": 2.0**-36}
LARGEST_WEIGHT = 1e100  # leaves room to multiply and add without overflow
DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
EXPORT_NETWORK = "export a network of PyTorch or Keras to ONNX"
LARGEST_FILE = 1 << 29
LIMITS = {
    "inputs": 100_000,
    "classes": 10_000,
    "steps on one input": 100,
    "nodes": 5_000_000,
    "weights": 50_000_000,
}


def within_limit(count: int, what: str) -> int:
    if count > LIMITS[what]:
        raise XplError(f"the model has {count:,} {what}, and xpl takes {LIMITS[what]:,} at most")
    return count


def unsupported(what: str, instead: str) -> XplError:
    return XplError(f"{what} is not supported", hint=instead)


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """Readers take their input to be well formed. This reports what happens when it is not."""
    try:
        yield
    except DAMAGE as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise XplError(f"{what} is damaged or cut off: {fault}", hint="save it again") from error


class Split(NamedTuple):
    """A present value takes the first branch if it is among the categories or at most the cut."""

    column: int  # a position in `Trees.columns`
    test: float | tuple[Label, ...]
    missing_yes: bool


class Linear(NamedTuple):
    intercept: float
    weights: tuple[tuple[int, float], ...]  # by position in `Trees.columns`


class Tip(NamedTuple):
    """A leaf. `linear` takes the place of its one value unless it reads a missing value."""

    values: tuple[float, ...]
    linear: Linear | None = None


Node: TypeAlias = Split | Tip


class Tree(NamedTuple):
    nodes: tuple[Node, ...]  # a split, then its whole first branch, then its second
    output: int | None = None  # the one output that it adds to, if not to all


def flattened(node_at: Callable[[int], Tip | tuple[Split, int, int]]) -> tuple[Node, ...]:
    """The nodes of a tree whose root is 0 and whose splits give their two children's numbers."""
    nodes: list[Node] = []
    seen, stack = set(), [0]
    while stack:
        require((number := stack.pop()) not in seen, "a tree has a cycle or a shared node")
        require(number >= 0, "a node is out of range")
        seen.add(number)
        if isinstance(found := node_at(number), Tip):
            nodes.append(found)
        else:
            nodes.append(found[0])
            stack += (found[2], found[1])
    return tuple(nodes)


def set_bits(words: Iterable[int]) -> list[int]:
    """The members of a set of category codes that is stored as 32-bit words."""
    return [32 * at + bit for at, word in enumerate(words) for bit in range(32) if word >> bit & 1]


def _require_weights(weights: Iterable[float]) -> None:
    sound = all(abs(weight) <= LARGEST_WEIGHT for weight in weights)
    require(sound, "a weight is NaN, infinite or absurdly large")


@dataclass(frozen=True, eq=False)
class Trees:
    """outputs = (base + Σ the leaf that each tree reaches) / divisor."""

    columns: tuple[Column, ...]
    trees: tuple[Tree, ...]
    base: tuple[float, ...]
    divisor: int = 1
    takes_missing: bool = True

    def __post_init__(self) -> None:
        nodes = within_limit(sum(len(tree.nodes) for tree in self.trees), "nodes")
        within_limit(nodes * self.outputs, "weights")
        require(self.trees, "it has no trees")
        require(1 <= self.divisor <= len(self.trees), "the divisor is out of range")
        _require_weights(self.base)
        for tree in self.trees:
            self._validate(tree)

    @property
    def outputs(self) -> int:
        return len(self.base)

    def _validate(self, tree: Tree) -> None:
        require(0 <= (tree.output or 0) < self.outputs, "a tree's output is out of range")
        width = self.outputs if tree.output is None else 1
        read: set[int] = set()
        weights: list[float] = []
        awaited = 1
        for node in tree.nodes:
            require(awaited, "a tree goes on after its last leaf")
            if isinstance(node, Split):
                awaited += 1
                read.add(node.column)
                require(isinstance(node.test, tuple) or not isnan(node.test), "a threshold is NaN")
                continue
            awaited -= 1
            weights += node.values
            require(len(node.values) == width, "a leaf has the wrong number of values")
            if node.linear:
                require(width == 1, "a linear leaf has several values")
                read.update(column for column, _ in node.linear.weights)
                weights += (node.linear.intercept, *(weight for _, weight in node.linear.weights))
        require(not awaited, "a tree lacks a branch")
        require(all(0 <= at < len(self.columns) for at in read), "a column is out of range")
        _require_weights(weights)


class Dense(NamedTuple):
    weights: list[list[float]]  # inputs × units
    biases: list[float]


@dataclass(frozen=True, eq=False)
class Layers:
    """A ReLU follows every layer but the last. No column may be missing."""

    columns: tuple[Column, ...]
    layers: tuple[Dense, ...]

    def __post_init__(self) -> None:
        require(self.layers and self.columns, "it has no weights")
        within_limit(sum(len(rows) * len(biases) for rows, biases in self.layers), "weights")
        width = len(self.columns)
        for rows, biases in self.layers:
            fits = len(rows) == width and all(len(row) == len(biases) for row in rows)
            require(biases and fits, "the shapes of the layers do not fit together")
            _require_weights(weight for row in (biases, *rows) for weight in row)
            width = len(biases)

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].biases)


class Predictor(NamedTuple):
    """All of a `SavedModel` but its inputs: the last step of a pipeline."""

    body: Trees | Layers
    classes: tuple[Label, ...] = ()
    cutoff: Cutoff | None = None
    link: Link | None = None
    arithmetic: str = "float64"


ABOVE_ZERO = Cutoff(0.0, inclusive=False)


def scored(
    body: Trees | Layers,
    classes: tuple[Label, ...],
    slope: float | None = 1.0,
    cutoff: Cutoff = ABOVE_ZERO,
) -> Predictor:
    """A regressor, or a classifier whose outputs times `slope`, if it has one, are logits."""
    if not classes:
        return Predictor(body)
    if body.outputs == 1:
        return Predictor(body, classes, cutoff, Link("sigmoid", slope) if slope else None)
    return Predictor(body, classes, None, Link("softmax", slope) if slope else None)


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`classes`, `cutoff` and `link` mean what they do in the IR's `Model`."""

    input_count: int
    input_names: tuple[str, ...] | None
    body: Trees | Layers
    classes: tuple[Label, ...] = ()
    cutoff: Cutoff | None = None
    link: Link | None = None
    arithmetic: str = "float64"  # what the library adds in

    def __post_init__(self) -> None:
        within_limit(self.input_count, "inputs")
        classes = within_limit(len(self.classes), "classes")
        if self.input_names is not None:
            named = all(isinstance(name, str) for name in self.input_names)
            distinct = len(set(self.input_names)) == len(self.input_names) == self.input_count
            require(named and distinct, "the inputs do not each have a name of their own")
        for column in self.body.columns:
            origin, chain = lineage(column)
            require(0 <= origin < self.input_count, "an input is out of range")
            within_limit(len(chain), "steps on one input")
        if classes == 1:
            raise XplError(f"the model knows only the class `{self.classes[0]}`")
        require(len(set(self.classes)) == classes, "a class is listed twice")
        allowed = ROUNDOFF if isinstance(self.body, Layers) else ("float64", "float32")
        require(self.arithmetic in allowed, f"there is no arithmetic {self.arithmetic!r}")
        outputs = 1 if self.cutoff or not classes else classes
        require(self.body.outputs == outputs, "the outputs do not fit the classes")
        if self.cutoff:
            require(classes == 2, "a cutoff needs two classes")
            _require_weights([self.cutoff.threshold])
        if self.link:
            kinds = ("identity", "sigmoid" if self.cutoff else "softmax") if classes else ()
            require(self.link.kind in kinds, "the link does not fit the outputs")
            require(0 < self.link.slope <= LARGEST_WEIGHT, "the link's slope is out of range")
