"""Trees and boxes against brute force and against z3. None of these shapes may be refused."""

from dataclasses import replace
from itertools import count
from random import Random

import pytest
from case_problems import FINITE, REAL, Maker, all_points
from generators import random_model, random_target

from xdsl.backends.native.backend import create
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Compare, Same, Var, any_of, weighted
from xdsl.ir.problem import Constraint
from xdsl.ir.simplify import Known
from xdsl.protocol import (
    Deadline,
    Found,
    Optimum,
    OutOfTime,
    Refuted,
    allowed_gap,
    differing,
    members,
)

SEEDS = 25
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


def least_of(problem, solutions):
    return min(Evaluator(points).value(problem.objective) for points in solutions)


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
            least = least_of(problem, left)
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


@pytest.mark.parametrize("family", ["ensemble", "network"])
@pytest.mark.parametrize("norm", ["l0", "l1", "linf"])
def test_budgets_beside_an_engine_match_brute_force(family, norm):
    for seed in range(SEEDS):
        maker = Maker(random := Random(seed), FINITE)
        target = random_target(random, random_model(random, FINITE, family, 2), "CE")
        limit = weighted([(maker.distance(norm), 1)], -random.choice([1, 2]))
        formulas = [target, Compare(limit, random.choice(["<", "<="]))]
        objective = None if norm == "l1" else maker.cost()
        problem = maker.problem({"F": maker.fixed(), "CE": maker.box}, formulas, objective)
        session, points = native.open(problem, Deadline()), solutions(problem)
        if not points:
            assert session.check() == Refuted(), seed
            continue
        assert meets(problem, session.check().points()), seed
        if objective:
            best, least = session.minimize(), least_of(problem, points)
            assert meets(problem, best.points), seed
            assert best.bound <= least == Evaluator(best.points).value(problem.objective), seed


class Countdown(Deadline):
    def __init__(self, checks):
        super().__init__()
        self.checks = checks

    def check(self):
        self.checks -= 1
        if self.checks < 0:
            raise OutOfTime


def test_a_search_that_is_cut_short_gives_real_points_and_a_true_bound():
    cut_short = 0
    for seed in range(SEEDS):
        problem = Maker(Random(seed), FINITE).contrast("two trees")
        points = solutions(problem)
        for checks in count() if points else ():
            try:
                best = native.open(problem, Countdown(checks)).minimize()
            except OutOfTime:
                continue
            assert meets(problem, best.points) and best.bound <= least_of(problem, points), seed
            if best.proved:
                break
            cut_short += 1
    assert cut_short
