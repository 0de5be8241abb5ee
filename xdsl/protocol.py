"""What a back end does for the query algorithms.

A back end never drops what it cannot express or decide. It raises `Refusal`, from any call, and
under `auto` the next back end takes the problem over.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Protocol, Self, TypeAlias, TypeVar

from xdsl.clock import now
from xdsl.ir.domains import Point, Points
from xdsl.ir.formulas import Formula
from xdsl.ir.numbers import Bound, Number, magnitude
from xdsl.ir.problem import Problem
from xdsl.ir.spec import Task

Item = TypeVar("Item")
Mask: TypeAlias = int  # a set of features: bit i stands for feature i

DEFAULT_TIMEOUT = 300.0  # seconds for a query on a row

# A solved optimum may be shown 1e-6 from its bound. Back ends use a quarter, and rounding the rest.
GAP = Fraction(1, 4_000_000)


def allowed_gap(value: Number) -> Number:
    return GAP * max(1, magnitude(value))


def members(mask: Mask) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def differing(point: Point, anchor: Point) -> Mask:
    return sum(1 << i for i, (a, b) in enumerate(zip(point, anchor, strict=True)) if a != b)


class OutOfTime(Exception):
    """The deadline passed before there was anything to return."""


class Deadline:
    def __init__(self, seconds: float = inf) -> None:
        self._end = now() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - now())

    def check(self) -> None:
        if now() >= self._end:
            raise OutOfTime

    def watching(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self.check()
            yield item


@dataclass(slots=True)
class Found:
    """Points that lie in the boxes and meet the constraints exactly, strictness included."""

    points: Callable[[], Points]  # most are never looked at, so they are built on demand
    changed: Mask = 0  # where the BARE point differs from the anchor


@dataclass(slots=True)
class Refuted:
    """There are no such points."""

    core: Mask = 0  # pinned features that suffice for that


@dataclass(slots=True)
class Optimum:
    """Points as in `Found`, and a proved lower bound on the objective.

    If `proved`, the objective at the points is within `allowed_gap` of the bound. If not, time
    ran out.
    """

    points: Points
    bound: Bound
    proved: bool = True
    lean: bool = False  # none of the changes that the objective measures can be undone


@dataclass(slots=True)
class Unbounded:
    """There are points, and the objective has no lower bound on them."""


class Session(ABC):
    """One problem. It keeps what it learns from call to call. Each call may raise `OutOfTime`."""

    exact: bool = True  # False once a refutation or a bound has rested on a floating-point solver

    @abstractmethod
    def check(self, pinned: Mask = 0) -> Found | Refuted:
        """Look for points, with these features of the BARE instance at the anchor's values."""

    @abstractmethod
    def minimize(self) -> Optimum | Refuted | Unbounded: ...

    @abstractmethod
    def require(self, formula: Formula) -> None:
        """Add a simplified constraint for good."""

    def close(self) -> None:  # noqa: B027 - most sessions hold nothing
        """Release what the session holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Backend(Protocol):
    """Lives for a whole run, so it can prepare each model once. Several sessions may be open."""

    def open(self, problem: Problem, deadline: Deadline) -> Session: ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Posed:
    """A task and its problem, for `xpl compile`.

    An explanation's problem is the search for a counterexample: it has an anchor, and `order`
    lists the features that may be pinned, in the order in which Algorithm 1 drops them.
    """

    task: Task
    problem: Problem
    order: tuple[int, ...] = ()
    premises: Problem | None = None  # for `verify`, whose problem also negates the claim


Emitter: TypeAlias = Callable[[Sequence[Posed]], str]
