"""One obligation: points, what is asserted of them, and the verdict that this must get."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from xdsl.certificates.meaning import Meaning, Scope
from xdsl.certificates.smtlib import Slot, conjunction, numeral, symbol, times, total, truth, within
from xdsl.ir.domains import Boxes, Domain, Feature, Grid, Interval, Points, Value
from xdsl.ir.formulas import Formula, Var
from xdsl.ir.problem import Problem
from xdsl.lowering.notes import comment, value_text, variable_name
from xdsl.queries.points import show
from xdsl.results.records import Values

Verdict: TypeAlias = Literal["sat", "unsat"]


@dataclass(frozen=True, slots=True)
class Obligation:
    name: str
    verdict: Verdict
    proves: str
    commands: str
    witnesses: Mapping[str, Mapping[str, Values]]  # by purpose, then by instance
    caveats: tuple[str, ...]


class Uncovered(NamedTuple):
    """A part of a result that no obligation proves."""

    what: str


Part: TypeAlias = Obligation | Uncovered


class Unknown(NamedTuple):
    slot: Slot
    symbols: Mapping[str, str]  # each with its sort


class Script(Meaning):
    def __init__(self, features: Sequence[Feature]) -> None:
        super().__init__(features)
        self._witnesses: dict[str, Mapping[str, Values]] = {}
        self._prefixes: set[str] = set()

    def note(self, text: str) -> None:
        self.lines.append(comment(";", text))

    def require(self, term: str, note: str = "") -> None:
        if note:
            self.note(note)
        self.lines.append(f"(assert {term})")

    def holds(self, formula: Formula, scope: Scope, note: str) -> None:
        self.require(self.formula(formula, scope), note)

    def either(self, name: str, cases: Iterable[tuple[str, str]]) -> list[str]:
        """Names each term, under its note."""
        names = []
        for number, (note, term) in enumerate(cases, start=1):
            names.append(f"{name}.{number}")
            self.note(note)
            self.lines.append(f"(define-fun {names[-1]} () Bool {term})")
        return names

    def anywhere(self, problem: Problem) -> Scope:
        """Unknown points that meet the problem."""
        return self.witness(problem, None, "Any points within the domains")

    def witness(
        self, problem: Problem, points: Points | None, purpose: str, printed: bool = False
    ) -> Scope:
        """These points meet the problem. Without any, the solver must find its own."""
        self.lines.append("")
        self.note(f"{purpose}:")
        facts, slots = fixed_points(problem.boxes), {}
        for instance, box in problem.boxes.items():
            prefix = self.prefix(instance)
            for index, domain in enumerate(box):
                var = Var(instance, index)
                if points is not None:
                    slots[var] = self._checked(prefix, var, points[instance][index], domain)
                elif domain.fixed:
                    slots[var] = self.constant(prefix, var, domain.pick())
                else:
                    slots[var] = self.declared(prefix, var, domain)
        if points is not None:
            self._witnesses[purpose] = show(self.features, points)
        scope = Scope(slots, points if points and printed else facts, printed, points is None)
        for constraint in problem.constraints:
            span = constraint.span
            note = f"{span.source.name}, line {span.line}: {span.text}" if span else "As asked:"
            self.holds(constraint.formula, scope, note)
        return scope

    def unreachable(
        self,
        problem: Problem,
        shown: Mapping[Var, Slot],
        also: Callable[[Scope], str] = lambda scope: "true",
    ) -> str:
        """No points that agree with `shown` meet the problem and `also`."""
        symbols: dict[str, str] = {}
        slots, inside = {}, []
        for instance, box in problem.boxes.items():
            prefix = self.prefix(instance)
            for index, domain in enumerate(box):
                if (var := Var(instance, index)) in shown:
                    inside.append(within(shown[var], domain))
                if domain.fixed:
                    slots[var] = self.constant(prefix, var, domain.pick())
                elif var in shown:
                    slots[var] = shown[var]
                else:
                    slots[var], bound = self._unknown(prefix, var, domain)
                    symbols |= bound
                    inside.append(within(slots[var], domain))
        scope = Scope(slots, fixed_points(problem.boxes))
        inside += (f"\n  {self.formula(formula, scope)}" for formula in problem.formulas)
        binders = " ".join(f"({name} {sort})" for name, sort in symbols.items())
        body = conjunction([*inside, also(scope)])
        return f"(not (exists ({binders})\n  {body}))" if symbols else f"(not {body})"

    def prefix(self, instance: str) -> str:
        """What the symbols of a new point start with."""
        prefix = symbol(instance or "point", len(self._prefixes))
        if prefix in self._prefixes:
            prefix += f"~{len(self._prefixes)}"
        self._prefixes.add(prefix)
        return prefix

    def constant(self, prefix: str, var: Var, value: Value) -> Slot:
        feature, name = self.features[var.feature], f"${prefix}.{self.names[var.feature]}"
        line = f"(define-fun {name} () Real {numeral(value or 0)})"
        if feature.domain.missing:
            line += f" (define-fun {name}? () Bool {truth(value is None)})"
        if feature.labels or feature.name != self.names[var.feature]:
            line += " " + comment(";", value_text(var.instance, feature, value))
        self.lines.append(line)
        return Slot(name, f"{name}?" if feature.domain.missing else "false")

    def declared(self, prefix: str, var: Var, domain: Domain) -> Slot:
        slot, symbols = self._unknown(prefix, var, domain)
        feature = self.features[var.feature]
        if feature.labels or feature.name != self.names[var.feature]:
            labels = "".join(f", {at} is {label}" for at, label in enumerate(feature.labels))
            self.note(variable_name(var.instance, feature) + labels)
        self.lines += (f"(declare-const {name} {sort})" for name, sort in symbols.items())
        self.require(within(slot, domain))
        return slot

    def obligation(self, name: str, verdict: Verdict, proves: str) -> Obligation:
        commands = "\n".join([*self.definitions, *self.lines])
        return Obligation(name, verdict, proves, commands, self._witnesses, tuple(self.caveats))

    def _checked(self, prefix: str, var: Var, value: Value, domain: Domain) -> Slot:
        slot = self.constant(prefix, var, value)
        checks = [within(slot, domain)]
        if value is not None and not domain.fixed and (grid := _grid(domain)):
            checks.append(
                f"(is_int (/ (- {slot.value} {numeral(grid.origin)}) {numeral(grid.step)}))"
            )
        self.require(conjunction(checks))
        return slot

    def _unknown(self, prefix: str, var: Var, domain: Domain) -> Unknown:
        name = f"${prefix}.{self.names[var.feature]}"
        value, symbols = name, {name: "Real"}
        if grid := _grid(domain):
            name_of_steps = name if grid == (0, 1) else f"{name}/steps"
            value = total([numeral(grid.origin), times(grid.step, f"(to_real {name_of_steps})")])
            symbols = {name_of_steps: "Int"}
        if not domain.missing:
            return Unknown(Slot(value), symbols)
        return Unknown(Slot(value, f"{name}?"), symbols | {f"{name}?": "Bool"})


def _grid(domain: Domain) -> Grid | None:
    return domain.grid if isinstance(domain, Interval) else None


def fixed_points(boxes: Boxes) -> Points:
    return {
        instance: tuple(domain.pick() for domain in box)
        for instance, box in boxes.items()
        if all(domain.fixed for domain in box)
    }
