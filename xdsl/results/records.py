"""Results in the user's own names, labels and units. They hold nothing of the IR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from xdsl.errors import InternalFault, XplError
from xdsl.ir.domains import Kind, Label
from xdsl.ir.numbers import Bound, Number, plain
from xdsl.ir.spec import Given, Status

if TYPE_CHECKING:
    from pandas import DataFrame

Shown: TypeAlias = Label | None  # a number as JSON prints it, a category, or missing
Values: TypeAlias = Mapping[str, Shown]  # by feature


class Fault(IntEnum):
    """Why a result counts as a failure. The values are the command's exit statuses."""

    CHECK_FAILED = 1
    BAD_INPUT = 2
    TIME_LIMIT = 3
    INTERNAL = 4

    @staticmethod
    def of(error: XplError) -> Fault:
        return Fault.INTERNAL if isinstance(error, InternalFault) else Fault.BAD_INPUT


@dataclass(frozen=True, slots=True)
class Inequality:
    """Σ weight * variable `op` rhs. A variable is named `CE.age`, or `age` if it is bare."""

    text: str  # exact and valid xpl
    brief: str  # for a person: the bound rounded inward to a few digits
    terms: Mapping[str, Number]
    op: Literal["<", "<=", "=", ">=", ">"]
    rhs: Number
    or_missing: bool = False


@dataclass(frozen=True, slots=True)
class Membership:
    """An ordinal or a nominal is one of `values`. Without values, any feature is missing."""

    text: str
    brief: str
    feature: str
    values: tuple[Label, ...]
    or_missing: bool = False


Condition: TypeAlias = Inequality | Membership


@dataclass(frozen=True, slots=True)
class PathRule:
    """The path that an instance takes through a single tree."""

    model: str
    instance: str
    text: str  # its conditions, exact and valid xpl
    brief: str
    label: Label  # a class, or a regressor's value
    confidence: float | None


@dataclass(frozen=True, slots=True)
class Mimicry:
    """An answer rests on a surrogate. `real` is what the original model says of its points."""

    model: str
    of: str
    fidelity: float
    real: Mapping[str, Label]  # by instance
    confirmed: bool  # the two models agree on all of them


# What a worker sends for each row has no slots, with which pickling is several times slower.
@dataclass(frozen=True, kw_only=True)
class Answer:
    """One answer of any kind. Each kind fills the fields that its JSON form has."""

    features: Values | None = None
    prediction: Shown = None
    groups: tuple[str, ...] | None = None
    losses: Mapping[str, float] | None = None
    shares: Mapping[str, float] | None = None
    explanations: int | None = None
    estimate: bool = False
    constraints: tuple[Condition, ...] | None = None
    predictions: Mapping[str, Shown] | None = None  # for each `m(X)` that the query reads
    example: Mapping[str, Values] | None = None
    support: int | None = None
    value: int | float | None = None
    bound: int | float | None = None
    instances: Mapping[str, Values] | None = None
    changes: Mapping[str, tuple[Shown, Shown]] | None = None
    rules: tuple[PathRule, ...] = ()
    near_tie: bool = False
    surrogates: tuple[Mimicry, ...] = ()

    @property
    def size(self) -> int | None:
        """How many features it has, changes or constrains."""
        match self:
            case Answer(features=Mapping() as named) | Answer(changes=Mapping() as named):
                return len(named)
            case Answer(constraints=tuple() as constraints):
                read = ([c.feature] if isinstance(c, Membership) else c.terms for c in constraints)
                return len({name for names in read for name in names})
        return None


@dataclass(frozen=True, slots=True)
class Clash:
    """A line of the spec that takes part in a conflict."""

    file: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a query algorithm returns."""

    status: Status
    answers: tuple[Answer, ...] = ()
    more: bool = False
    conflict: tuple[Clash, ...] | None = None


class Extent(NamedTuple):
    """What a feature ranges over. The bounds of categories are positions."""

    kind: Kind
    low: Bound
    high: Bound
    labels: tuple[Label, ...]


@dataclass(frozen=True)
class Scene:
    """What a report draws the answers against. It is no part of the JSON form."""

    statement: str = ""  # the whole query, as it was written
    extents: Mapping[str, Extent] = field(default_factory=dict)  # by feature, in declared order
    given: Mapping[str, Given] = field(default_factory=dict)  # by instance
    subject: str | None = None  # the instance that is explained, or that changes start from
    within: float | None = None  # how far an explanation lets the free features move
    assumed: tuple[str, ...] = ()  # the constraints that an explanation rests on, as written

    def fixed(self, instance: str | None) -> Values:
        """The values that the spec or the row gives to an instance."""
        given = self.given.get(instance or "", {})
        return {
            name: None if (v := given[i]) is None else e.labels[int(v)] if e.labels else plain(v)
            for i, (name, e) in enumerate(self.extents.items())
            if i in given
        }


@dataclass(frozen=True, kw_only=True)
class Result:
    query: str
    kind: str
    row: int | None
    id: Label | None = None
    status: Status
    backend: str = "native"
    proof: Literal["exact", "numeric"] = "exact"
    seconds: float = 0.0
    more: bool = False
    answers: tuple[Answer, ...] = ()
    conflict: tuple[Clash, ...] | None = None
    message: str | None = None
    error: XplError | None = field(default=None, repr=False, compare=False)  # behind `message`
    warnings: tuple[str, ...] = ()
    unmet: tuple[str, ...] = ()  # the `expect` checks that failed
    asked: str = field(default="", repr=False)  # the query's subject, as it was written
    several: bool = field(default=False, repr=False)  # it is one row of several
    open_instances: tuple[str, ...] = field(default=(), repr=False)
    fault: Fault | None = field(default=None, repr=False)
    scene: Scene = field(default=Scene(), repr=False, compare=False)

    @property
    def size(self) -> int | None:
        return self.answers[0].size if self.answers else None

    @property
    def value(self) -> float | None:
        return self.answers[0].value if self.answers else None

    # Each rendering is imported when it is first asked for.

    def __str__(self) -> str:
        from xdsl.results.terminal import Style
        from xdsl.results.text_format import result_text

        return result_text(self, Style())

    def to_json(self) -> str:
        """One RESULT object, as a line of `--format jsonl` has it."""
        from xdsl.results.json_format import json_lines
        from xdsl.results.summary import Summary

        return "".join(json_lines([self], Summary()))

    def to_frame(self) -> DataFrame:
        """One flat row an answer."""
        from xdsl.reports.flat import frame

        return frame([self])

    def _repr_html_(self) -> str:
        from xdsl.reports.html_format import notebook_card

        return notebook_card(self)


class Skipped(NamedTuple):
    """A row that fails its instance's `where`."""

    query: str
    row: int
    is_test: bool  # its query is, and so fails if every row is skipped
