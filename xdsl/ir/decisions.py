"""A classifier's decision rule, as comparisons of its outputs."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

from xdsl.ir.formulas import (
    FALSE,
    TRUE,
    Compare,
    Formula,
    Output,
    Predicts,
    all_of,
    any_of,
    minus,
    negate,
    weighted,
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
