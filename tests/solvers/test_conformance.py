"""The smt and milp back ends against brute force, and against each other on the reals."""

import pytest
from conformance import agrees, conforms, random_trial

from xdsl.backends.milp import backend as milp
from xdsl.backends.smt import backend as smt

REALS = ("real", "real", "int", "ordinal", "nominal")


@pytest.mark.parametrize("first", range(0, 100, 25))
def test_smt_agrees_with_brute_force(first):
    for seed in range(first, first + 25):
        conforms(smt.create(), random_trial(seed))


@pytest.mark.parametrize(("solver", "first"), [(None, 0), ("highs", 100)])
def test_milp_agrees_with_brute_force(solver, first):
    for seed in range(first, first + 30):
        conforms(milp.create(solver), random_trial(seed))


@pytest.mark.parametrize(("solver", "first"), [(None, 1000), ("highs", 100)])
def test_milp_agrees_with_smt_on_the_reals(solver, first):
    for seed in range(first, first + 25):
        agrees(milp.create(solver), smt.create(), random_trial(seed, kinds=REALS, continuous=True))
