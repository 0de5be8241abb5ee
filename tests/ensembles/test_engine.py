"""The engine for ensembles, against brute force and against z3."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations, count, product
from math import inf, nextafter
from random import Random

import numpy as np
import pytest
from conformance import Trial, agrees, assert_valid, conforms, random_trial
from generators import random_distance, random_features, random_point, random_target
from numba import typeof

from xdsl.backends.native.ensemble import search
from xdsl.backends.native.ensemble.engine import open_session
from xdsl.backends.native.target import Target, target_of
from xdsl.backends.smt.backend import create as smt
from xdsl.errors import Refusal
from xdsl.ir.domains import INTEGERS, Choice, Feature, Grid, between
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import (
    BARE,
    Compare,
    Distance,
    Output,
    Predicts,
    Var,
    calls_in,
    scaled,
    weighted,
)
from xdsl.ir.models import Ensemble, Model, Slope
from xdsl.ir.numbers import decimal
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Deadline, Found, OutOfTime, Refuted


class Engine:
    """Opens the engine itself, so that no solver can stand in for it."""

    def open(self, problem, deadline):
        if problem.formulas:
            return open_session(problem, target_of(problem.formulas), deadline)
        return open_session(problem, Target(*calls_in(problem.objective)[0], ((),)), deadline)


class Countdown(Deadline):
    """Runs out after so many looks at it."""

    def __init__(self, looks):
        super().__init__()
        self.looks = looks

    def check(self):
        self.looks -= 1
        if self.looks < 0:
            raise OutOfTime


def ensemble(trees, outputs=1, base=0.0, divisor=1):
    """A tree is a list of leaf values, or (feature, threshold or set, missing_yes, yes, no)."""
    rows, values, categories = [], [], {}

    def place(tree):
        at = len(rows)
        rows.append((-1, 0.0, False, at, at))
        values.append(tree if isinstance(tree, list) else [0.0] * outputs)
        if isinstance(tree, tuple):
            feature, cut, missing_yes, yes, no = tree
            if isinstance(cut, frozenset):
                categories[at], cut = cut, 0.0
            first = place(yes)
            shared = isinstance(yes, tuple) and no is yes[4]
            rows[at] = (feature, cut, missing_yes, first, rows[first][4] if shared else place(no))
        return at

    roots = np.array([place(tree) for tree in trees], np.int32)
    types = (np.int32, float, bool, np.int32, np.int32)
    arrays = map(np.array, zip(*rows, strict=True), types)
    return Ensemble(
        roots, *arrays, np.array(values, float), np.full(outputs, base), divisor, categories
    )


def random_forest(rng, features, trees, depth, classes):
    """Leaves are pure, thirds (whose sums all but tie) or arbitrary. Some nodes share a child."""
    outputs, style = classes or 1, rng.choice(["pure", "thirds", "any"])

    def grow(depth):
        if depth == 0 or rng.random() < 0.1:
            if style == "pure":
                winner = rng.randrange(outputs + (not classes))
                return [float(output == winner) for output in range(outputs)]
            draw = rng.gauss if style == "any" else lambda *_: rng.randint(-2, 2) / 3
            return [draw(0, 1) for _ in range(outputs)]
        feature = rng.randrange(len(features))
        if isinstance(domain := features[feature].domain, Choice):
            cut = frozenset(rng.sample(range(domain.count), rng.randint(1, domain.count - 1)))
        elif rng.random() < 0.04:
            cut = rng.choice([-inf, inf])
        else:
            cut = round(rng.uniform(domain.low - 0.2, domain.high + 0.2), rng.choice([0, 1, 17]))
        yes = grow(depth - 1)
        shared = isinstance(yes, tuple) and rng.random() < 0.15
        return feature, cut, rng.random() < 0.5, yes, yes[4] if shared else grow(depth - 1)

    body = ensemble([grow(depth) for _ in range(trees)], outputs, divisor=rng.choice([1, trees]))
    return Model("m", body, tuple(range(classes)))


def forest_trial(seed, shape, size=4, trees=12, depth=4, continuous=False):
    rng = Random(seed)
    features = random_features(rng, size, continuous=continuous)
    classes = rng.choice([0, 2, 2, 3, 4])
    model = random_forest(rng, features, trees, depth, classes)
    box = tuple(feature.domain for feature in features)
    point = random_point(rng, box)
    if shape == "explain":
        target = Constraint(random_target(rng, model, BARE))
        return Trial(seed, propagate(Problem(features, {BARE: box}, (target,), anchor=point)))
    constraints = (Constraint(random_target(rng, model, "CE")),)
    if shape == "score":
        weights = [rng.choice([-1, 1, Fraction(1, 3)]) for _ in range(rng.randint(1, classes or 1))]
        objective = weighted(((Output(model, "CE", k), w) for k, w in enumerate(weights)), 1)
        problem = Problem(features, {"CE": box}, constraints[: seed % 2], objective)
        return Trial(seed, propagate(problem))
    norms = rng.sample(["l0", "l1", "linf"], rng.randint(1, 3))
    distances = [random_distance(rng, features, "F", "CE", norm) for norm in norms]
    objective = weighted(((d, rng.choice([1, 3, Fraction(1, 7)])) for d in distances), 2)
    fixed = [domain.only(value) for domain, value in zip(box, point, strict=True)]
    for index, feature in enumerate(features):
        if not feature.labels and rng.random() < 0.2:  # off the grid, or out of the box
            value = feature.domain.low + Fraction(rng.randint(-10, 40), 10)
            fixed[index] = between(value, value)
    boxes = {"F": tuple(fixed), "CE": box}
    return Trial(seed, propagate(Problem(features, boxes, constraints, objective)))


def line(model, domain, start, norm="l1"):
    """The closest point with a positive output, on one feature."""
    scale = Fraction(1, domain.high - domain.low) if domain.bounded else 1
    boxes = {"F": (between(start, start),), "CE": (domain,)}
    positive = Constraint(Compare(scaled(Output(model, "CE", 0), -1), "<"))
    objective = scaled(Distance(norm, "F", "CE", (0,), (scale,)))
    return Problem((Feature("x", "real", domain),), boxes, (positive,), objective)


def regressor(*trees, base=0.0):
    return Model("m", ensemble(trees, base=base), ())


def solve(problem, deadline=None):
    return Engine().open(problem, deadline or Deadline()).minimize()


@pytest.mark.parametrize("shape", ["explain", "contrast"])
@pytest.mark.parametrize("continuous", [False, True])
def test_small_ensembles_with_bounds(shape, continuous):
    reference, tried = smt(), 0
    for seed in range(40 if continuous else 200):
        trial = random_trial(
            seed, ["ensemble"], shape, "boxes", "distances", later=0, continuous=continuous
        )
        problem = trial.problem
        if calls_in(*problem.formulas) and (not problem.objective or problem.objective.parts):
            tried += 1
            agrees(Engine(), reference, trial) if continuous else conforms(Engine(), trial)
    assert tried > 20


@pytest.mark.parametrize("shape", ["explain", "contrast", "score"])
def test_forests_against_brute_force(shape):
    for seed in range(30):
        conforms(Engine(), forest_trial(seed, shape))


@pytest.mark.parametrize("shape", ["explain", "contrast", "score"])
def test_forests_on_reals_against_z3(shape):
    reference = smt()
    for seed in range(8):
        agrees(Engine(), reference, forest_trial(seed, shape, 6, trees=6, depth=3, continuous=True))


@pytest.mark.parametrize("shape", ["contrast", "score"])
def test_a_timeout_leaves_a_point_and_a_sound_bound(shape):
    cut_short = 0
    for seed in range(12):
        problem = forest_trial(seed, shape, 8, trees=20, continuous=True).problem
        if isinstance(best := solve(problem), Refuted):
            continue
        for looks in count():
            try:
                answer = solve(problem, Countdown(looks))
            except OutOfTime:
                continue
            if answer.proved:
                break
            cut_short += 1
            assert_valid(problem, answer.points)
            assert answer.bound <= best.bound <= Evaluator(answer.points).value(problem.objective)
    assert cut_short > 10


def test_a_plateau_of_tied_pure_leaves_is_refuted_at_once():
    """The best is a tie, in 2 ** 70 cells. There are also more features than bits in a word."""
    size = 70
    trees = [(f, 0.5, False, [low], [1 - low]) for f in range(size) for low in (0.0, 1.0)]
    model, box = regressor(*trees, base=-size), (between(0, 1),) * size
    features = tuple(Feature(f"f{f}", "real", domain) for f, domain in enumerate(box))
    for op, kind in ("<", Refuted), ("<=", Found):
        target = Constraint(Compare(scaled(Output(model, BARE, 0), -1), op))
        problem = Problem(features, {BARE: box}, (target,), anchor=(0,) * size)
        assert isinstance(Engine().open(problem, Countdown(100)).check(1 << 69), kind)


@pytest.mark.parametrize(("excess", "kind"), [(1e-300, "Optimum"), (-1e-300, "Refuted")])
def test_a_margin_far_below_rounding_is_settled_exactly(excess, kind):
    model = regressor((0, 0.5, False, [-9.0], [0.1]), [-0.1], (0, 0.7, False, [0.0], [excess]))
    answer = solve(line(model, between(0, 1), 0))
    assert type(answer).__name__ == kind
    assert isinstance(answer, Refuted) or answer.bound == Fraction(7, 10)


@pytest.mark.parametrize(
    ("grid", "nearest"), [(None, Fraction(11, 10)), (INTEGERS, 6), (Grid(0, Fraction(1, 4)), 1.25)]
)
def test_a_cell_without_a_grid_point_is_empty(grid, nearest):
    model = regressor(
        (0, 1.1, False, [-1.0], (0, 1.3, False, [1.0], (0, 5.0, False, [-1.0], [1.0])))
    )
    assert solve(line(model, between(0, 10, grid=grid), 0)).bound * 10 == nearest


def test_an_attained_optimum_beats_an_equal_one_that_is_not():
    model = regressor((0, 0.1, False, [1.0], (0, 0.7, False, [-1.0], [1.0])))
    answer = solve(line(model, between(0, 1), Fraction(2, 5)))
    assert (answer.points["CE"], answer.bound) == ((Fraction(1, 10),), Fraction(3, 10))


@pytest.mark.parametrize(("norm", "bound"), [("l0", 1), ("l1", 0), ("linf", 0)])
def test_a_row_on_a_threshold_moves_just_past_it(norm, bound):
    problem = line(regressor((0, 3.0, False, [-1.0], [1.0])), between(0, 10), 3, norm)
    answer = solve(problem)
    assert_valid(problem, answer.points)
    assert answer.bound == bound


def test_a_cell_one_float_wide_is_found():
    above = nextafter(0.3, 1)
    model = regressor((0, 0.3, False, [-1.0], (0, above, False, [1.0], [-1.0])))
    assert solve(line(model, between(0, 1), 0)).points["CE"] == (decimal(above),)


def test_a_narrow_range_far_from_zero_is_measured_exactly():
    """The two starts are the same float."""
    low, high = 1_700_000_000.1, 1_700_000_000.8
    model = regressor((0, low, False, [1.0], (0, high, False, [-1.0], [1.0])))
    for side, shift in (low, -1), (high, 1):
        start = (decimal(low) + decimal(high)) / 2 + Fraction(shift, 10**9)
        answer = solve(line(model, between(1_700_000_000, 1_700_000_001), start))
        assert answer.bound == abs(decimal(side) - start)


def test_an_unbounded_feature_and_trees_without_splits():
    model = regressor([-1.0], (0, -1e9, False, [2.0], [0.0]))
    assert solve(line(model, between(-inf, inf), 5, "l0")).points["CE"] == (-(10**9),)
    assert solve(line(regressor([1.0]), between(0, 1), 1)).bound == 0
    assert isinstance(solve(line(regressor([0.0]), between(0, 1), 1)), Refuted)


def test_what_it_cannot_take_is_refused():
    model = regressor((0, 0.5, False, [-1.0], [1.0]))
    problem = line(model, between(0, 1), 0)
    sloped = replace(model, body=replace(model.body, slopes={1: (Slope(0, 0, 1.0),)}))
    for refused in (
        line(sloped, between(0, 1), 0),
        replace(problem, objective=scaled(Var("CE", 0))),
        replace(problem, objective=scaled(problem.objective, -1)),
        replace(problem, objective=scaled(Output(sloped, "CE", 0))),
        replace(problem, boxes={"F": problem.boxes["CE"], "CE": problem.boxes["CE"]}),
    ):
        with pytest.raises(Refusal):
            solve(refused)
    with pytest.raises(Refusal):
        Engine().open(problem, Deadline()).require(Predicts(model, "CE", frozenset()))


def test_the_types_of_the_kernel_never_vary(monkeypatch):
    """The compiled code trusts the types of its arguments."""
    signatures, descend = set(), search.descend

    def spy(*arguments):
        signatures.add(tuple(map(typeof, arguments)))
        return descend(*arguments)

    monkeypatch.setattr(search, "descend", spy)
    for seed, shape in product(range(6), ["explain", "contrast", "score"]):
        conforms(Engine(), forest_trial(seed, shape, size=3))
    solve(line(regressor([1.0]), between(0, 1), 1))
    assert len(signatures) == 1


def test_a_long_search_pauses_for_the_deadline_and_resumes():
    """Every edge of a complete graph pays 1 if it is cut. The relaxation would cut them all."""
    size = 14
    edges = [
        (a, 0.5, False, (b, 0.5, False, [0.0], [1.0]), (b, 0.5, False, [1.0], [0.0]))
        for a, b in combinations(range(size), 2)
    ]
    box = (between(0, 1),) * size
    features = tuple(Feature(f"f{f}", "real", domain) for f, domain in enumerate(box))
    model = regressor(*edges, base=-((size / 2) ** 2))
    cut = scaled(Output(model, "CE", 0), -1)
    beyond = Problem(features, {"CE": box}, (Constraint(Compare(cut, "<")),))
    with pytest.raises(OutOfTime):
        Engine().open(beyond, Countdown(1)).check()
    assert isinstance(Engine().open(beyond, Deadline()).check(), Refuted)
    assert solve(Problem(features, {"CE": box}, objective=cut)).bound == 0


def test_a_point_beyond_a_huge_threshold_is_beyond_it_as_a_float():
    problem = line(regressor((0, 1e300, False, [-1.0], [1.0])), between(-inf, inf), 0, "l0")
    assert_valid(problem, solve(problem).points)
    assert_valid(problem, Engine().open(problem, Deadline()).check().points())
