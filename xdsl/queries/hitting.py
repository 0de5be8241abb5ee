"""Sets of units that meet every set that was `hit`, and hold none that was blocked. On PySAT."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from math import lcm
from threading import TIMEOUT_MAX, Timer
from typing import Self

from pysat.examples.hitman import Hitman
from pysat.solvers import Solver

from xdsl.ir.numbers import Number
from xdsl.protocol import Deadline, Mask, OutOfTime


class HittingSets(ABC):
    def __init__(self, units: Sequence[Mask], deadline: Deadline) -> None:
        self._units = units
        self._alarm = Timer(min(deadline.remaining, TIMEOUT_MAX), self._interrupt)
        self._alarm.daemon = True

    def __enter__(self) -> Self:
        self._alarm.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._alarm.cancel()
        self._alarm.join()
        self._delete()

    @abstractmethod
    def hit(self, units: Mask) -> None: ...

    @abstractmethod
    def block(self, units: Mask) -> None: ...

    @abstractmethod
    def next(self) -> Mask | None: ...

    @abstractmethod
    def _interrupt(self) -> None: ...

    @abstractmethod
    def _delete(self) -> None: ...

    def _numbers(self, units: Mask) -> list[int]:
        return [number for number, unit in enumerate(self._units, start=1) if unit & units]

    def _mask(self, numbers: Iterable[int]) -> Mask:
        return sum(self._units[number - 1] for number in numbers if number > 0)


class AnyHittingSets(HittingSets):
    """Small ones, but not always minimal."""

    def __init__(self, units: Sequence[Mask], deadline: Deadline) -> None:
        super().__init__(units, deadline)
        self._solver = Solver(name="m22")
        self._solver.set_phases([-number for number in range(1, len(units) + 1)])

    def hit(self, units: Mask) -> None:
        self._solver.add_clause(self._numbers(units))

    def block(self, units: Mask) -> None:
        self._solver.add_clause([-number for number in self._numbers(units)])

    def next(self) -> Mask | None:
        if (satisfiable := self._solver.solve_limited(expect_interrupt=True)) is None:
            raise OutOfTime
        return self._mask(self._solver.get_model()) if satisfiable else None

    def _interrupt(self) -> None:
        self._solver.interrupt()

    def _delete(self) -> None:
        self._solver.delete()


class LightestHittingSets(HittingSets):
    def __init__(
        self, units: Sequence[Mask], deadline: Deadline, weights: Sequence[Number]
    ) -> None:
        super().__init__(units, deadline)
        scale = lcm(*(weight.denominator for weight in weights))
        self._weights = {n: int(weight * scale) for n, weight in enumerate(weights, start=1)}
        self._hitman = Hitman(htype="sorted")
        self._exhausted = self._interrupted = False

    def hit(self, units: Mask) -> None:
        self._hitman.hit(self._numbers(units), weights=self._weights)

    def block(self, units: Mask) -> None:
        self._exhausted |= not units
        self._hitman.block(self._numbers(units), weights=self._weights)

    def next(self) -> Mask | None:
        if self._exhausted:
            return None
        oracle, names = self._hitman.oracle, self._hitman.idpool.id2obj
        model = oracle.compute(expect_interrupt=True)
        if self._interrupted:
            raise OutOfTime
        return None if model is None else self._mask(names[v] for v in model if v in names)

    def _interrupt(self) -> None:
        self._interrupted = True
        self._hitman.oracle.interrupt()

    def _delete(self) -> None:
        self._hitman.delete()
