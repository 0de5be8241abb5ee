"""A checked spec: every name resolved, and each query paired with the constraints in its scope."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeAlias

from xdsl.errors import Span
from xdsl.ir.domains import Feature, Label, Point, Value
from xdsl.ir.formulas import Formula, Sum, Var
from xdsl.ir.models import Model
from xdsl.ir.numbers import Number
from xdsl.ir.problem import Constraint

Given: TypeAlias = Mapping[int, Value]  # the fixed values of an instance, by feature
EARLIER = "earlier"  # in `distinct = FORMULA`, the instance of an earlier answer


class Rows(Protocol):
    """Rows of a table, read as values of the spec's features."""

    @property
    def numbers(self) -> Sequence[int]:
        """Which rows, counted from 0."""

    @property
    def features(self) -> frozenset[int]:
        """The features that have a column."""

    def given(self, row: int) -> Given:
        """Raises an XplError that names the feature and the row if a value is bad."""

    def values(self, feature: int, rows: Sequence[int]) -> list[Value]:
        """One feature in many rows."""

    def identity(self, row: int) -> Label | None:
        """The row's cell in the `id` column."""


@dataclass(frozen=True, slots=True)
class Instance:
    """Fixed by `given`, or by each of `rows` in turn."""

    name: str
    given: Given = field(default_factory=dict)
    rows: Rows | None = None
    several: bool = False  # written as several rows, so `conditions` skip those that fail them
    conditions: tuple[Constraint, ...] = ()  # its own `where`
    span: Span | None = field(default=None, repr=False)

    @property
    def fixed(self) -> frozenset[int]:
        return self.rows.features if self.rows else frozenset(self.given)


@dataclass(frozen=True, slots=True)
class Explain:
    """`abduce`, `contrast` or `attribute`, of a model's prediction or else of a claim.

    The claim and the query's constraints are over bare features, which the subject's values pin.
    """

    subject: str
    about: Model | Formula
    smallest: bool = False
    weights: Mapping[int, Number] = field(default_factory=dict)  # 1 where absent
    order: tuple[int, ...] | Instance | None = None  # features to drop first, or its smallest
    within: Number | None = None
    groups: tuple[tuple[str, tuple[int, ...]], ...] = ()
    ranked: bool = False
    inflate: bool = False


@dataclass(frozen=True, slots=True)
class Rule:
    subject: str
    model: Model


@dataclass(frozen=True, slots=True)
class Project:
    variables: tuple[Var, ...]
    support: Rows | None = None


@dataclass(frozen=True, slots=True)
class Optimize:
    objective: Sum  # as written: `maximize` is told by the query's kind
    pair: tuple[str, str] | None = None  # the instances that its changes lead from and to
    distinct: Literal["features", "rule"] | Formula = "features"
    sigmoid: bool = False  # the value shown is the sigmoid of the objective


@dataclass(frozen=True, slots=True)
class Verify:
    claim: Formula


Goal: TypeAlias = Explain | Rule | Project | Optimize | Verify
QueryKind: TypeAlias = Literal[
    "abduce", "contrast", "attribute", "rule", "project", "minimize", "maximize", "verify"
]
Status: TypeAlias = Literal[
    "solved", "infeasible", "unbounded", "holds", "violated", "timeout", "invalid"
]


@dataclass(frozen=True, slots=True)
class Expectation:
    subject: str  # status, count, size or value
    op: str
    wanted: str | Number
    span: Span = field(repr=False)


@dataclass(frozen=True, slots=True)
class Reading:
    """Something that a query reads of a model. Its value is shown beside each point."""

    text: str  # such as `prob(m(CE), good)`
    model: Model
    instance: str
    term: Sum | None = None  # none for the class
    sigmoid: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Surrogate:
    """A tree that mimics another model."""

    tree: Model
    fidelity: float
    original: str
    predict: Callable[[Sequence[Point]], Sequence[int]]  # the original's classes
    near: Instance | None
    fit: Callable[[Point | None], tuple[Model, float]]  # near another point, for another row


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    name: str
    kind: QueryKind
    goal: Goal
    instances: tuple[Instance, ...]  # those in scope
    constraints: tuple[Constraint, ...]  # those in scope, with background knowledge instantiated
    limit: int | None = 1  # None for `all`
    timeout: float | None = None
    expectations: tuple[Expectation, ...] = ()
    readings: tuple[Reading, ...] = ()
    surrogates: tuple[Surrogate, ...] = ()  # those that it reads
    asked: str = ""  # its subject, as it was written
    span: Span | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()  # about what it reads that is valid, but likely a slip

    @property
    def is_test(self) -> bool:
        return self.kind == "verify" or bool(self.expectations)


@dataclass(frozen=True, slots=True)
class Task:
    """A query on one row."""

    query: Query
    features: tuple[Feature, ...]  # the spec's, with inferred ranges widened to hold `given`
    given: Mapping[str, Given]  # for each instance in scope
    row: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Spec:
    features: tuple[Feature, ...]
    models: Mapping[str, Model]
    instances: Mapping[str, Instance]
    queries: tuple[Query, ...]
    files: tuple[Path, ...] = ()  # every spec, table and model file that was read
