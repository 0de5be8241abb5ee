"""The problems that the ensemble and network engines take: one model, one box, one target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, product
from math import prod

from xdsl.errors import Refusal
from xdsl.ir.formulas import And, Compare, Formula, Or, Output, calls_in, scaled
from xdsl.ir.models import Model
from xdsl.ir.numbers import Number

MOST_ALTERNATIVES = 1000


@dataclass(frozen=True, slots=True)
class Margin:
    """Σ weight * output + offset is above 0 or, if not `strict`, at least 0."""

    weights: tuple[tuple[int, Number], ...]
    offset: Number
    strict: bool


@dataclass(frozen=True, slots=True, eq=False)
class Target:
    """The instance must meet every margin of at least one alternative."""

    model: Model
    instance: str
    alternatives: tuple[tuple[Margin, ...], ...]


@lru_cache(maxsize=256)
def target_of(formulas: tuple[Formula, ...]) -> Target:
    calls = calls_in(*formulas)
    if len(calls) != 1:
        raise Refusal("the native engine takes one ensemble or network on one open instance")
    return Target(*calls[0], tuple(_alternatives(And(formulas))))


def _alternatives(formula: Formula) -> list[tuple[Margin, ...]]:
    match formula:
        case Or(parts):
            return [margins for part in parts for margins in _alternatives(part)]
        case And(parts):
            choices = [_alternatives(part) for part in parts]
            if prod(map(len, choices)) <= MOST_ALTERNATIVES:
                return [tuple(chain(*choice)) for choice in product(*choices)]
        case Compare(term, "=" | "!=" as op):
            sides = tuple(Compare(scaled(term, s), "<=" if op == "=" else "<") for s in (1, -1))
            return _alternatives(And(sides) if op == "=" else Or(sides))
        case Compare(term, op):
            weights = tuple((t.index, -w) for t, w in term.parts if isinstance(t, Output))
            if len(weights) == len(term.parts):
                return [(Margin(weights, -term.constant, op == "<"),)]
    raise Refusal("the native engine cannot combine this model with constraints that tie features")
