"""Trees and boxes against brute force and against z3. None of these shapes may be refused."""

import os
from dataclasses import replace
from random import Random

import pytest
from case_problems import FINITE, REAL, Maker, all_points

from xdsl.backends.native.backend import create
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Same, Var, any_of
from xdsl.ir.problem import Constraint
from xdsl.ir.simplify import Known
from xdsl.protocol import Deadline, Found, Optimum, Refuted, allowed_gap, differing, members

SEEDS = int(os.environ.get("XPL_SEEDS", 25))
FIXED_F = ["plain", "bounded", "calling", "two trees", "budget", "linear", "output", "coupled"]
OPEN_F = ["open", "open boxes", "open budget"]
native = create()


def meets(problem, points, more=()):
    inside = all(
        value in domain
        for name, box in problem.boxes.items()
        for value, domain in zip(points[name], box, strict=True)
    )
    return inside and all(map(Evaluator(points).holds, [*problem.formulas, *more]))


def solutions(problem):
    return [p for p in all_points(problem.boxes) if all(map(Evaluator(p).holds, problem.formulas))]


def another_change(problem, points):
    """What `distinct = features` asks after an answer."""
    changed = members(differing(points["CE"], points["F"]))
    return Known(problem.boxes).formula(any_of(Same(Var("F", f), Var("CE", f)) for f in changed))


@pytest.mark.parametrize("shape", FIXED_F + OPEN_F)
def test_optima_match_brute_force(shape):
    for seed in range(SEEDS // 5 if shape in OPEN_F else SEEDS):
        problem = Maker(Random(seed), FINITE).contrast(shape)
        left = solutions(problem)
        session, required = native.open(problem, Deadline()), []
        while left:
            assert meets(problem, session.check().points(), required), seed
            best = session.minimize()
            assert meets(problem, best.points, required), seed
            least = min(Evaluator(points).value(problem.objective) for points in left)
            assert best.bound == least == Evaluator(best.points).value(problem.objective), seed
            required.append(another_change(problem, best.points))
            session.require(required[-1])
            left = [points for points in left if Evaluator(points).holds(required[-1])]
        assert session.minimize() == session.check() == Refuted(), seed


@pytest.mark.parametrize("shape", FIXED_F + OPEN_F)
def test_optima_over_reals_match_smt(shape):
    from xdsl.backends.smt.backend import create as create_smt

    smt = create_smt()
    for seed in range(SEEDS // 2):
        problem = Maker(Random(seed), REAL).contrast(shape)
        with smt.open(problem, Deadline()) as session:
            expected = session.minimize()
        best = native.open(problem, Deadline()).minimize()
        assert type(best) is type(expected), seed
        if isinstance(best, Optimum):
            value = Evaluator(best.points).value(problem.objective)
            reference = Evaluator(expected.points).value(problem.objective)
            assert meets(problem, best.points), seed
            assert expected.bound <= best.bound <= reference, seed
            assert best.bound <= value <= best.bound + allowed_gap(value), seed
            assert value == best.bound or reference > best.bound, seed


@pytest.mark.parametrize("shape", ["plain", "knowledge", "calling", "two trees", "coupled"])
def test_checks_under_pins_match_brute_force(shape):
    for seed in range(SEEDS):
        maker = Maker(Random(seed), FINITE)
        problem = maker.explanation(shape)
        session = native.open(problem, Deadline())
        for _ in range(2):
            changes = {differing(points[BARE], problem.anchor) for points in solutions(problem)}
            for pinned in maker.random.sample(range(16), 16):
                outcome = session.check(pinned)
                if isinstance(outcome, Found):
                    points = outcome.points()
                    assert meets(problem, points), seed
                    assert outcome.changed == differing(points[BARE], problem.anchor), seed
                    assert not outcome.changed & pinned, seed
                else:
                    assert not outcome.core & ~pinned, seed
                    assert all(changed & outcome.core for changed in changes), seed
            more = Known(problem.boxes).formula(maker.knowledge(BARE))
            session.require(more)
            problem = replace(problem, constraints=(*problem.constraints, Constraint(more)))
