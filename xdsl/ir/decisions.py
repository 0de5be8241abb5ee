"""A classifier's decision rule, as comparisons of its outputs."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

from xdsl.ir.formulas import (
    FALSE,
    TRUE,
    And,
    Compare,
    Formula,
    Or,
    Output,
    Predicts,
    Sum,
    all_of,
    any_of,
    minus,
    negate,
    scaled,
    weighted,
)
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.numbers import magnitude


def scores_are_probabilities(model: Model) -> bool:
    identity = model.link is not None and model.link.kind == "identity"
    return identity or isinstance(model.body, DecisionTree)


def score(model: Model, instance: str, label: int) -> Sum:
    """A class's score, before any sigmoid or softmax."""
    if model.cutoff is None or isinstance(model.body, DecisionTree):
        return scaled(Output(model, instance, label))
    output = Output(model, instance, 0)
    return (
        scaled(output) if label else weighted([(output, -1)], int(scores_are_probabilities(model)))
    )


@lru_cache(maxsize=256)
def as_comparisons(predicts: Predicts) -> Formula:
    """For an ensemble or a network: some wanted class beats every other class."""
    model, instance, wanted = predicts.model, predicts.instance, predicts.classes
    others = [other for other in range(len(model.classes)) if other not in wanted]
    if not wanted or not others:
        return TRUE if wanted else FALSE
    if model.cutoff is not None:
        shortfall = weighted([(Output(model, instance, 0), -1)], Fraction(model.cutoff.threshold))
        above = Compare(shortfall, "<=" if model.cutoff.inclusive else "<")
        return above if 1 in wanted else negate(above)

    def beats(winner: int, loser: int) -> Formula:
        lag = minus(Output(model, instance, loser), Output(model, instance, winner))
        return Compare(lag, "<=" if winner < loser else "<")

    return any_of(all_of(beats(winner, other) for other in others) for winner in sorted(wanted))


def with_lead(formula: Formula, lead: Fraction) -> Formula:
    """A simplified formula, with each inequality on an ensemble or a network met by `lead` more."""
    match formula:
        case And(parts) | Or(parts):
            return type(formula)(tuple(with_lead(part, lead) for part in parts))
        case Compare(term, "<" | "<=" as op):
            weights = [
                magnitude(weight)
                for part, weight in term.parts
                if isinstance(part, Output) and not isinstance(part.model.body, DecisionTree)
            ]
            return Compare(Sum(term.parts, term.constant + lead * sum(weights)), op)
    return formula
