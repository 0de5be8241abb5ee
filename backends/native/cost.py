"""An objective that is a weighted sum of distances between two instances, feature by feature."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from xdsl.errors import Refusal
from xdsl.ir.formulas import Distance, Sum
from xdsl.ir.numbers import Number


@dataclass(frozen=True, slots=True, eq=False)
class Cost:
    """constant + Σ l1[i] * dᵢ + Σ l0[i] * (dᵢ > 0) + linf * max(dᵢ for the `peaked` i).

    dᵢ is feature i's difference, as in `Distance`. No weight is negative, so no cost falls as a
    difference grows.
    """

    left: str
    right: str
    scales: tuple[Number | None, ...]
    l0: tuple[Number, ...]
    l1: tuple[Number, ...]
    linf: Number
    peaked: tuple[bool, ...]
    constant: Number


@lru_cache(maxsize=64)
def cost_of(objective: Sum, feature_count: int) -> Cost:
    distances = [(d, w) for d, w in objective.parts if isinstance(d, Distance) and w > 0]
    peaks = [(d, w) for d, w in distances if d.norm == "linf"]
    if (
        len(distances) < len(objective.parts)
        or len({frozenset((d.left, d.right)) for d, _ in distances}) != 1
        or len({d.features for d, _ in peaks}) > 1
    ):
        raise Refusal("the native engine minimizes only sums of distances between two instances")
    scales: list[Number | None] = [0] * feature_count
    weights: dict[str, list[Number]] = {norm: [0] * feature_count for norm in ("l0", "l1", "linf")}
    for distance, weight in distances:
        for feature, scale in zip(distance.features, distance.scales, strict=True):
            scales[feature] = scale
            weights[distance.norm][feature] += weight
    first = distances[0][0]
    return Cost(
        first.left,
        first.right,
        tuple(scales),
        tuple(weights["l0"]),
        tuple(weights["l1"]),
        sum(weight for _, weight in peaks),
        tuple(weight > 0 for weight in weights["linf"]),
        objective.constant,
    )
