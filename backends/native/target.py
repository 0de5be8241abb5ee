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
    """For formulas that read nothing but what one call gives."""
    (call,) = calls_in(*formulas)
    return Target(*call, tuple(alternatives_of(And(formulas))))


def alternatives_of(formula: Formula) -> list[tuple[Margin, ...]]:
    match formula:
        case Or(parts):
            return [margins for part in parts for margins in alternatives_of(part)]
        case And(parts):
            choices = [alternatives_of(part) for part in parts]
            if prod(map(len, choices)) <= MOST_ALTERNATIVES:
                return [tuple(chain(*choice)) for choice in product(*choices)]
        case Compare(term, "=" | "!=" as op):
            sides = tuple(Compare(scaled(term, s), "<=" if op == "=" else "<") for s in (1, -1))
            return alternatives_of(And(sides) if op == "=" else Or(sides))
        case Compare(term, op):
            weights = tuple((t.index, -w) for t, w in term.parts if isinstance(t, Output))
            if len(weights) == len(term.parts):
                return [(Margin(weights, -term.constant, op == "<"),)]
    raise Refusal("the native engine cannot combine this model with constraints that tie features")
