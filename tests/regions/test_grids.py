"""Eliminating grids that have too many values to list, against brute force."""

import operator
import random

import numpy as np
import pytest

import xdsl

RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
RELATIONS["="] = operator.eq
FEATURES = """
feature x: int in -15..15
feature y: real in 0.25..15.25 step 0.5
feature z: real in -5..3 step 0.25
instance P
"""
AXES = {
    "P.x": np.arange(-15.0, 16),
    "P.y": np.arange(0.25, 15.5, 0.5),
    "P.z": np.arange(-5, 3.25, 0.25),
}
SPACE = dict(zip(AXES, np.meshgrid(*AXES.values(), indexing="ij"), strict=True))


def holds(terms, op, rhs):
    """Quarters and small weights are exact in floats."""
    total = sum(float(weight) * SPACE[name] for name, weight in terms.items())
    return RELATIONS[op](total, float(rhs))


@pytest.mark.parametrize("seed", range(30))
def test_regions_hold_exactly_the_points_that_have_a_solution(seed):
    rng = random.Random(seed)
    centre = {name: rng.choice(axis) for name, axis in AXES.items()}
    rows = []
    for _ in range(rng.randint(1, 2)):
        terms = {name: rng.choice([-7, -3, -2, 0, 1, 2, 5]) for name in AXES}
        middle = sum(weight * centre[name] for name, weight in terms.items())
        below = (terms, rng.choice([">", ">="]), middle - rng.choice([0.25, 1, 9]))
        tilted = terms | {"P.z": terms["P.z"] + rng.choice([0, 1])}
        above = (tilted, rng.choice(["<", "<="]), middle + rng.choice([0, 2, 9]))
        rows += [(terms, "=", middle)] if rng.random() < 0.3 else [below, above]
    kept = rng.sample(list(AXES), rng.choice([1, 1, 2]))
    formula = " and ".join(
        f"{' + '.join(f'{weight} * {name}' for name, weight in terms.items())} {op} {rhs}"
        for terms, op, rhs in rows
    )
    query = f"query q: project {', '.join(kept)} where {formula} with limit = all"
    (result,) = xdsl.parse(FEATURES + query).run()

    hidden = tuple(axis for axis, name in enumerate(AXES) if name not in kept)
    wanted = np.all([holds(*row) for row in rows], axis=0).any(axis=hidden)
    found = np.zeros_like(SPACE["P.x"], dtype=bool)
    for answer in result.answers:
        found |= np.all([holds(c.terms, c.op, c.rhs) for c in answer.constraints], axis=0)
    assert result.status == ("solved" if wanted.any() else "infeasible")
    assert np.array_equal(found.any(axis=hidden), wanted)
