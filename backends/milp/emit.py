"""CPLEX LP text. Names are generated, so a user's text appears only in comments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from math import inf
from textwrap import wrap

from xdsl.errors import Refusal, XplError
from xdsl.ir.formulas import BARE
from xdsl.ir.numbers import Bound, Number, divide, magnitude, plain
from xdsl.lowering.notes import comment, heading, value_text
from xdsl.lowering.program import Linear, Unknown, combine, just
from xdsl.lowering.translation import Lowering
from xdsl.protocol import Deadline, Posed

from .formulation import Formulation, Line, columns_of

# A margin moves an optimum, so there it is small. Elsewhere it clears glpsol's tolerance of 1e-5.
_MARGIN_OF_OPTIMUM = Fraction(1, 10**6)
_MARGIN = Fraction(1, 10**4)
# glpsol takes no constant in the objective, and no row without a column.
_UNIT = Unknown("one", "real", 1, 1, "the constant 1")


def emit(posed: Sequence[Posed]) -> str:
    if len(posed) != 1:
        hint = "pick one with `--query NAME`, and give its instance a single row"
        raise XplError(f"LP text holds one problem, and there are {len(posed)}", hint=hint)
    return "\n".join(_query(posed[0])) + "\n"


def _query(posed: Posed) -> Iterator[str]:
    problem, lowering = posed.problem, Lowering(posed.problem)
    program = lowering.program
    margin = _MARGIN if program.objective is None else _MARGIN_OF_OPTIMUM
    formulation = Formulation(program, Unknown("margin", "real", margin, margin, "the margin"))
    formulation.update(Deadline())
    pins = {feature: lowering.pin(feature) for feature in posed.order}
    lines = formulation.lines({u: value for pin in pins.values() for u, value in pin.items()})
    _refuse_unbounded(formulation)
    rows = {f"r{index}": line for index, line in enumerate(lines or [Line(Linear())])}
    for feature, pin in pins.items():
        assert problem.anchor is not None
        note = value_text(BARE, problem.features[feature], problem.anchor[feature])
        # A bit that is set says it all. Otherwise there is a number, and perhaps its presence.
        held = {u: 1 for u, value in pin.items() if u.sort == "bit" and value} or pin
        for suffix, unknown in zip(("", "_present"), reversed(held), strict=False):
            rows[f"pin{feature}{suffix}"] = Line(Linear({unknown: 1}, -held[unknown]), True, note)
    maximizing = posed.task.query.kind == "maximize"
    objective = combine(
        [(formulation.expand(program.objective or Linear()), -1 if maximizing else 1)]
    )
    features = (slot.unknown for slots in lowering.slots.values() for slot in slots)
    read = [just(_UNIT), *map(just, filter(None, features)), objective]
    columns = columns_of([*read, *(line.linear for line in rows.values())])
    columns = [column for column in columns if column is not formulation.margin]

    notes = [
        *heading(posed),
        f"Written by xpl. LP text has no strict inequality, so each holds by a margin of "
        f"{plain(margin)} times the range of its widest term. Points closer than that are lost.",
        *(f"{column.name}: {column.meaning}" for column in columns),
    ]
    yield from (comment("\\", text) for text in notes)
    yield "Maximize" if maximizing else "Minimize"
    # Every column appears here, since a reader may reject one that only the bounds name.
    costs = dict.fromkeys(columns, 0) | {**objective.weights, _UNIT: objective.constant}
    yield from _wrapped(f"objective: {_sum(costs)}")
    yield "Subject To"
    note = ""
    for name, line in rows.items():
        if line.note and line.note != note:
            yield comment("\\", note := line.note)
        yield from _wrapped(
            f"{name}: {_row(line.linear.given({formulation.margin: margin}), line.equal)}"
        )
    yield "Bounds"
    yield from (f" {_number(c.low)} <= {c.name} <= {_number(c.high)}" for c in columns)
    if whole := [c.name for c in columns if c.sort != "real" and c not in formulation.implied]:
        yield from ("General", *_wrapped(" ".join(whole)))
    yield "End"


def _refuse_unbounded(formulation: Formulation) -> None:
    if formulation.unbounded:
        cause, span = formulation.unbounded[0]
        features = (u for u in formulation.program.unknowns if u.span and u.high - u.low == inf)
        feature = cause if cause.span else next(features, cause)
        raise Refusal(
            f"LP text needs bounds on `{feature.meaning}`",
            feature.span or span,
            "give the feature a range, as in `real in 0..100`, or use `--target smt`",
        )


def _row(linear: Linear, equal: bool) -> str:
    """Scaled up where its weights are so small that a solver's tolerance would swallow them."""
    largest = max(map(magnitude, linear.weights.values()), default=1)
    if largest < 1:
        linear = combine([(linear, divide(1, largest))])
    return (
        f"{_sum(linear.weights or {_UNIT: 0})} {'=' if equal else '<='} {_number(-linear.constant)}"
    )


def _sum(weights: Mapping[Unknown, Number]) -> str:
    terms = (f"{'-' if w < 0 else '+'}{_number(magnitude(w))} {u.name}" for u, w in weights.items())
    return " ".join(terms)


def _number(number: Bound) -> str:
    if isinstance(number, float):
        return f"{number:+}"
    return str(plain(number) if magnitude(number) < 10**15 else float(number))


def _wrapped(text: str) -> list[str]:
    return [f" {line}" for line in wrap(text, 200, break_on_hyphens=False)]
