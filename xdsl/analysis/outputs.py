"""`score`, `prob` and `confidence`, in terms of a model's outputs."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from xdsl.errors import XplError
from xdsl.ir.decisions import score, scores_are_probabilities
from xdsl.ir.formulas import Max, Output, Sum, minus, scaled
from xdsl.ir.models import DecisionTree, Model


class Sigmoid(NamedTuple):
    """A probability that is not piecewise linear, but rises with a term that is."""

    logit: Sum


def probability(model: Model, instance: str, label: int) -> Sum | Sigmoid:
    if scores_are_probabilities(model):
        return score(model, instance, label)
    use_score = f"use `score({model.name}(X), CLASS)`"
    if model.link is None:
        raise XplError(f"`{model.name}` gives no probabilities", hint=use_score)
    slope, own = Fraction(model.link.slope), score(model, instance, label)
    if model.cutoff is not None:
        return Sigmoid(scaled(own, slope))
    if model.link.kind == "softmax" and len(model.classes) == 2:
        return Sigmoid(scaled(minus(own, score(model, instance, 1 - label)), slope))
    raise XplError("a softmax probability is not piecewise linear", hint=use_score)


def confidence(model: Model, instance: str) -> Sum | Sigmoid:
    """The probability of the predicted class."""
    if isinstance(model.body, DecisionTree):
        return scaled(Output(model, instance, len(model.classes)))
    chances = [probability(model, instance, label) for label in range(len(model.classes))]
    even = 0.5 if scores_are_probabilities(model) else 0.0
    if model.cutoff is not None and abs(model.cutoff.threshold - even) > 1e-6:
        cause = f"`{model.name}` has a cut-off of its own, so its confidence jumps there"
        raise XplError(cause, hint=f"use `prob({model.name}(X), CLASS)`")
    greatest = scaled(Max(tuple(c.logit if isinstance(c, Sigmoid) else c for c in chances)))
    return greatest if scores_are_probabilities(model) else Sigmoid(greatest)
