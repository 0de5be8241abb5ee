"""Whole numbers beyond 2^53, which a library rounds to floats before it compares them."""

from bisect import bisect_left

import numpy as np
import pandas as pd
import pytest
from conftest import needs
from trust.hard_worlds import FAMILIES

import xdsl

pytestmark = pytest.mark.filterwarnings("ignore")

NANOSECONDS = range(17 * 10**17, 18 * 10**17)


@pytest.mark.parametrize("kind", ["int", "real"])
@pytest.mark.parametrize("backend", ["auto", "smt", "milp", "clp"])
@pytest.mark.parametrize("family", ["tree", "tied forest", "xgboost", "lightgbm"])
def test_a_boundary_is_the_librarys_to_the_last_digit(family, backend, kind):
    needs("swipl")
    times = np.sort(np.random.default_rng(0).uniform(NANOSECONDS[0], NANOSECONDS[-1], 40))
    model = FAMILIES[family]().fit(pd.DataFrame({"t": times}), np.arange(40) // 20)
    first_late = NANOSECONDS[
        bisect_left(NANOSECONDS, 1, key=lambda t: model.predict(pd.DataFrame({"t": [float(t)]}))[0])
    ]
    results = xdsl.parse(
        f"""feature t: {kind} in {NANOSECONDS[0]}..{NANOSECONDS[-1]}
        instance A
        query early: verify A.t <= {first_late - 1} implies m(A) = 0
        query late: verify A.t >= {first_late} implies m(A) = 1
        query beyond: verify A.t <= {first_late} implies m(A) = 0
        query region: project A.t where m(A) = 0""",
        models={"m": model},
    ).run(backend=backend)
    assert [result.status for result in results] == ["holds", "holds", "violated", "solved"]
    (point,) = results["beyond"].answers[0].instances.values()
    assert float(point["t"]) == float(first_late)
    (region,) = results["region"].answers
    assert [(c.op, c.rhs) for c in region.constraints] == [("<=", first_late - 1)]
