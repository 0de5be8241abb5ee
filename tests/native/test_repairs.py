"""Linear constraints that couple features, beside trees and ensembles."""

from fractions import Fraction
from random import Random

import pytest
from conformance import Trial, agrees, conforms
from generators import (
    random_distance,
    random_domain,
    random_features,
    random_model,
    random_point,
    random_target,
)

from xdsl.backends.native.backend import create
from xdsl.errors import Refusal
from xdsl.ir.formulas import Compare, Var, Within, weighted
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import Known, propagate

native = create()


def coupled(seed, family, continuous, rows=1, norms=("l1",)):
    rng = Random(seed)
    features = random_features(rng, 3, ("real", "real", "int"), 0, continuous)
    box = tuple(feature.domain for feature in features)
    fixed = tuple(d.only(v) for d, v in zip(box, random_point(rng, box), strict=True))
    formulas = [random_target(rng, random_model(rng, features, family), "CE")]
    through = random_point(rng, box)
    for _ in range(rows):
        weights = {
            f: rng.choice([-2, -1, Fraction(2, 5), 1, 3])
            for f in rng.sample(range(3), rng.randint(2, 3))
        }
        constant = -sum(weight * through[f] for f, weight in weights.items())
        term = weighted(((Var("CE", f), weight) for f, weight in weights.items()), constant)
        formulas.append(Compare(term, rng.choice(["<", "<=", "="])))
    objective = weighted((random_distance(rng, features, "F", "CE", norm), 1) for norm in norms)
    boxes = {"F": fixed, "CE": box}
    problem = propagate(Problem(features, boxes, tuple(map(Constraint, formulas)), objective))
    later = Known(problem.boxes).formula(Within(Var("CE", 0), random_domain(rng, box[0])))
    return Trial(seed, problem, (later,))


@pytest.fixture(scope="module")
def smt():
    from xdsl.backends.smt.backend import create as create_smt

    return create_smt()


@pytest.mark.parametrize("family", ["tree", "ensemble"])
def test_one_constraint_on_grids_is_never_refused(family):
    for seed in range(60):
        conforms(native, coupled(seed, family, continuous=False))


@pytest.mark.parametrize("family", ["tree", "ensemble"])
def test_one_constraint_on_reals_is_never_refused_under_l1(family, smt):
    for seed in range(40):
        agrees(native, smt, coupled(seed, family, continuous=True))


@pytest.mark.parametrize(("rows", "norms"), [(2, ["l1"]), (1, ["l1", "l0"]), (1, ["l1", "linf"])])
def test_more_is_answered_rightly_or_refused(rows, norms, smt):
    answered = 0
    for seed in range(25):
        try:
            agrees(native, smt, coupled(seed, "ensemble", True, rows, norms))
        except Refusal:
            continue
        answered += 1
    assert answered >= 12
