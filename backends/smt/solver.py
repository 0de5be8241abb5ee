"""z3 on a program that may grow: exact checks, and exact minimization built on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, inf
from typing import Any

import z3
from pysmt.solvers.z3 import Z3Converter

from xdsl.errors import Refusal
from xdsl.ir.evaluator import RELATIONS
from xdsl.ir.numbers import Bound, Number, divide, magnitude, whole
from xdsl.lowering.program import (
    Assignment,
    Bit,
    Condition,
    Cut,
    Every,
    Linear,
    Program,
    Relation,
    Require,
    Row,
    Some,
    Switch,
    Unknown,
    just,
)
from xdsl.protocol import Deadline, OutOfTime, allowed_gap

from .encoding import Encoding, Node

_LONGEST_WAIT = 2**31  # milliseconds


@dataclass(frozen=True, slots=True)
class Least:
    """A solution and a proved lower bound, which is -inf and `proved` if there is none."""

    values: Assignment
    bound: Bound
    proved: bool = True


class Solver:
    """Has a z3 context of its own, so no answer depends on what was solved before."""

    def __init__(self, program: Program, deadline: Deadline) -> None:
        self.program = program
        self.encoding = Encoding()
        self._deadline = deadline
        self._context = z3.Context()
        self._convert = Z3Converter(self.encoding.environment, self._context).convert
        self._z3 = z3.SimpleSolver(ctx=self._context)
        self._symbols: dict[Unknown, Any] = {}
        self._stated = 0
        self._switches: dict[Node, Any] = {}

    def solve(self, assumed: Sequence[Node] = ()) -> Assignment | list[int]:
        """A solution under the assumptions, or the positions of some that rule one out."""
        self._catch_up()
        switches = [self._switch(formula) for formula in assumed]
        if self._decide(self._z3, switches):
            return _Model(self._z3.model(), self._symbols)
        core = {literal.get_id() for literal in self._z3.unsat_core()}
        return [position for position, switch in enumerate(switches) if switch.get_id() in core]

    def minimize(self, start: Assignment) -> Least:
        """Descends from a solution, cell by cell. Only plain checks prove the bound.

        Each round tries for a value halfway down, and then for any that is lower.
        """
        objective = self.program.objective
        assert objective is not None
        values, bound = start, objective.low
        try:
            while True:
                cell = list(self._cell(values))
                fixed = {u: values[u] for u in self.program.unknowns if u.sort != "real"}
                relaxed = self._infimum(cell, {u: v for u, v in fixed.items() if u.sort == "bit"})
                if isinstance(relaxed, float):
                    return Least(values, -inf)
                counts = any(unknown.sort == "int" for unknown in fixed)
                best = self._infimum(cell, fixed) if counts else relaxed
                assert not isinstance(best, float)
                for target in _targets(bound, relaxed, best):
                    if (lower := self._below(target, "<")) is not None:
                        break
                    bound = max(bound, target)
                else:
                    return Least(self._near(values, best), best)
                values = lower
        except OutOfTime:
            return Least(values, bound, proved=False)

    def _near(self, values: Assignment, infimum: Number) -> Assignment:
        """A solution at the infimum, or else just above it."""
        assert self.program.objective is not None
        if self.program.objective.at(values) == infimum:
            return values
        for target in infimum, infimum + divide(allowed_gap(infimum), 2):
            if (found := self._below(target, "<=")) is not None:
                return found
        raise Refusal("z3 found no point near the optimum that it reported")

    def _below(self, target: Number, op: Relation) -> Assignment | None:
        assert self.program.objective is not None
        row = Row(self.program.objective - Linear({}, target), op)
        found = self.solve([self.encoding.condition(row)])
        return None if isinstance(found, list) else found

    def _cell(self, values: Assignment) -> Iterator[Row]:
        """Rows that hold at a solution and that, with its bits, imply the whole program."""
        for statement in self.program.statements:
            if isinstance(statement, Require):
                yield from _reasons(statement.condition, values) or ()
            elif isinstance(statement, Switch):
                for case in statement.cases:
                    if (rows := _reasons(case.condition, values)) is not None:
                        yield from rows
                        for target, value in zip(statement.targets, case.values, strict=True):
                            yield Row(just(target) - value, "=")
                        break

    def _infimum(self, rows: Sequence[Row], fixed: Assignment) -> Bound:
        """The least objective on the closure of a cell, where what is not fixed is real."""
        assert self.program.objective is not None
        reals = {
            u: Unknown(f"r{u.name}", "real", u.low, u.high, u.meaning)
            for u in self.program.unknowns
            if u not in fixed
        }

        def relaxed(linear: Linear) -> Linear:
            linear = linear.given(fixed)
            return Linear({reals[u]: w for u, w in linear.weights.items()}, linear.constant)

        objective = relaxed(self.program.objective)
        if not objective.weights:
            return objective.constant
        closed = (Row(relaxed(row.linear), "=" if row.op == "=" else "<=") for row in rows)
        formulas = [self.encoding.condition(row) for row in closed if row.linear.weights]
        formulas += (bound for real in reals.values() for bound in self.encoding.bounds(real))
        optimizer = z3.Optimize(ctx=self._context)
        optimizer.add(self._convert(self.encoding.make.And(formulas)))
        handle = optimizer.minimize(self._convert(self.encoding.term(objective)))
        if not self._decide(optimizer, []):
            raise Refusal("z3 rejects a point that it found")
        infinite, finite, _ = map(_number, handle.lower_values())
        return -inf if infinite else finite

    def _catch_up(self) -> None:
        encoding, formulas = self.encoding, []
        for unknown in self.program.unknowns[len(self._symbols) :]:
            self._symbols[unknown] = self._convert(encoding.symbol(unknown))
            formulas += encoding.bounds(unknown)
        self._assert(formulas)
        for statement in self.program.statements[self._stated :]:
            self._deadline.check()
            self._assert(encoding.statement(statement))
            self._stated += 1

    def _assert(self, formulas: list[Node]) -> None:
        if formulas:
            self._z3.add(self._convert(self.encoding.make.And(formulas)))

    def _switch(self, formula: Node) -> Any:
        """A literal that turns the formula on."""
        if formula not in self._switches:
            self._switches[formula] = switch = z3.Bool(f"a{len(self._switches)}", self._context)
            self._z3.add(z3.Implies(switch, self._convert(formula)))
        return self._switches[formula]

    def _decide(self, solver: Any, switches: list[Any]) -> bool:
        self._deadline.check()
        solver.set("timeout", ceil(min(1000 * self._deadline.remaining + 1, _LONGEST_WAIT)))
        literals = (z3.Ast * len(switches))(*(switch.as_ast() for switch in switches))
        if isinstance(solver, z3.Optimize):
            verdict = solver.check().r
        else:  # `check` spends longer on casting each literal than z3 does on an easy problem
            verdict = z3.Z3_solver_check_assumptions(
                self._context.ref(), solver.solver, len(switches), literals
            )
        if verdict == z3.Z3_L_UNDEF:
            self._deadline.check()
            reason = solver.reason_unknown()
            if "interrupted" in reason or "cancel" in reason:  # z3 takes Ctrl-C for itself
                raise KeyboardInterrupt
            raise Refusal(f"z3 gave up: {reason}")
        return bool(verdict == z3.Z3_L_TRUE)


class _Model(dict[Unknown, Number]):
    """Reads each value from z3 when it is first asked for."""

    def __init__(self, model: Any, symbols: dict[Unknown, Any]) -> None:
        self._model, self._symbols = model, symbols

    def __missing__(self, unknown: Unknown) -> Number:
        value = self._model.eval(self._symbols[unknown], model_completion=True)
        self[unknown] = int(z3.is_true(value)) if unknown.sort == "bit" else _number(value)
        return self[unknown]


def _number(numeral: Any) -> Number:
    return whole(Fraction(numeral.as_string()))


def _targets(bound: Bound, relaxed: Number, best: Number) -> Iterator[Number]:
    """Values to get below, from the most hopeful to the cell's own infimum."""
    if relaxed < best:  # other whole numbers may do better in this cell
        near = relaxed + divide(best - relaxed, 10**6)
        if bound < near < best:
            yield near
        if isinstance(bound, float):
            yield best - max(1, magnitude(best))
    if bound < best:
        if not isinstance(bound, float):
            yield divide(bound + best, 2)
        yield best


def _reasons(condition: Condition, values: Assignment) -> list[Row] | None:
    """Rows that hold and that, with the bits, imply the condition. None if it fails."""
    match condition:
        case Bit(unknown, on):
            return [] if values[unknown] == on else None
        case Every(parts):
            rows = []
            for part in parts:
                if (reasons := _reasons(part, values)) is None:
                    return None
                rows += reasons
            return rows
        case Some(parts):
            return next((r for part in parts if (r := _reasons(part, values)) is not None), None)
    row = condition.row if isinstance(condition, Cut) else condition
    return [row] if RELATIONS[row.op](row.linear.at(values), 0) else None
