"""The network engine against brute force, z3 and HiGHS."""

import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import count, pairwise
from math import inf
from pathlib import Path
from random import Random
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytest
from conformance import agrees, assert_valid, conforms, random_trial

from xdsl.backends.native.network import branching, search
from xdsl.backends.native.network.engine import open_session
from xdsl.backends.native.target import Target, target_of
from xdsl.backends.smt.backend import create
from xdsl.errors import Refusal
from xdsl.ir.decisions import as_comparisons
from xdsl.ir.domains import INTEGERS, Feature, Interval, between
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Compare, Distance, Output, Predicts, scaled, weighted
from xdsl.ir.models import Column, Layer, Model, Network, Piece
from xdsl.ir.problem import Constraint, Problem
from xdsl.protocol import Deadline, Found, OutOfTime, Refuted, allowed_gap, members

HighsBaseline = run_path(str(Path(__file__).parents[2] / "benchmarks" / "highs_baseline.py"))[
    "HighsBaseline"
]
FAMILIES = ("linear", "network", "deep")
OBJECTIVES = ("l0", "l1", "linf", "distances")
TOP = 8  # of every feature of a `Dense` network


class Engine:
    def __init__(self, inside=False):
        self.inside = inside

    def open(self, problem, deadline):
        session = open_session(problem, target_of(problem.formulas), deadline)
        # A continuous optimum is moved inside the target, so its value is not its bound.
        session.exact = not self.inside
        return session


def trial(seed, family, shape, objective=None, **options):
    """Its box may be narrowed, so that the fixed instance lies outside it."""
    constraints = "boxes" if shape == "contrast" else "none"
    made = random_trial(seed, [family], shape, constraints, objective, later=0, **options)
    if made.problem.contradictory or not made.problem.constraints:
        return random_trial(seed, [family], shape, "none", objective, **options)
    return made


@pytest.mark.parametrize("family", FAMILIES)
def test_checks_match_brute_force(family):
    for seed in range(40):
        conforms(Engine(), trial(seed, family, "explain"))


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("family", FAMILIES)
def test_closest_points_match_brute_force(family, objective):
    for seed in range(25):
        conforms(Engine(), trial(seed, family, "contrast", objective))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("family", FAMILIES)
def test_extreme_scores_match_brute_force(family, sign):
    for seed in range(15):
        made = trial(seed, family, "contrast")
        score = Output(target_of(made.problem.formulas).model, "CE", 0)
        conforms(
            Engine(), replace(made, problem=replace(made.problem, objective=scaled(score, sign)))
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_real_domains_match_z3(family):
    refused = 0
    for seed in range(40):
        shape = "contrast" if seed % 5 else "explain"
        made = trial(seed, family, shape, OBJECTIVES[seed % 4], continuous=True)
        try:
            agrees(Engine(inside=True), create(), made)
        except Refusal as refusal:  # coarse weights make exact ties, which it may decline
            assert "too near 0" in refusal.cause
            refused += 1
    assert refused <= 2


def test_uncompiled_kernels_match_brute_force(monkeypatch):
    monkeypatch.setattr(search.KERNELS, "advance", branching.advance)
    for seed in range(30):
        shape = ("explain", "contrast")[seed % 2]
        conforms(Engine(), trial(seed, FAMILIES[seed % 3], shape, "distances"))


class Dense:
    """A random classifier on features from 0 to TOP, and the same for the baseline."""

    def __init__(self, sizes, whole=False, seed=0):
        rng = np.random.default_rng(seed)
        weights = [rng.normal(size=shape) for shape in pairwise(sizes)]
        units, biases = np.full(sizes[0], 0.5), []
        for layer in weights:  # so that the classes meet near the middle of the box
            biases.append(rng.normal(size=layer.shape[1]) / 4 - units @ layer)
            units = np.maximum(units @ layer + biases[-1], 0)
        self.indices = range(sizes[0])
        self.box = (between(0, TOP, grid=INTEGERS if whole else None),) * sizes[0]
        columns = tuple(Column(i, (Piece(Interval(), 1 / TOP, 0.0),)) for i in self.indices)
        network = Network(columns, tuple(map(Layer, weights, biases)))
        self.model = Model("m", network, tuple(range(sizes[-1])))
        self.classifier = SimpleNamespace(coefs_=weights, intercepts_=biases)
        self.steps = dict.fromkeys(self.indices, TOP) if whole else None
        self.point = tuple(rng.integers(0, TOP + 1, sizes[0]).tolist())
        self.row = np.array(self.point) / TOP

    def problem(self, norm=None):
        label = Evaluator({"F": self.point}).predict(self.model, "F")
        others = frozenset(self.model.classes) - {label}
        constraints = (Constraint(as_comparisons(Predicts(self.model, BARE, others))),)
        if norm is None:
            return Problem((), {BARE: self.box}, constraints, anchor=self.point)
        fixed = tuple(domain.only(v) for domain, v in zip(self.box, self.point, strict=True))
        scales = (Fraction(1, TOP),) * len(self.box)
        distance = Distance(norm, "F", BARE, tuple(self.indices), scales)
        return Problem((), {"F": fixed, BARE: self.box}, constraints, scaled(distance))

    def baseline(self, norm=None):
        return HighsBaseline(self.classifier, norm, self.steps)

    def abduce(self):
        problem = self.problem()
        session, kept = Engine().open(problem, Deadline()), (1 << len(self.box)) - 1
        for feature in self.indices:
            answer = session.check(kept ^ 1 << feature)
            if isinstance(answer, Refuted):
                kept ^= 1 << feature
            else:
                assert_valid(problem, answer.points())
        return list(members(kept))


# The widest is split without programs, and the rest with them.
SIZES = (8, 10, 2), (6, 6, 3), (6, 6, 6, 2), (30, 5, 2), (12, 3)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("sizes", SIZES)
def test_explanations_are_those_of_highs(sizes, whole):
    for seed in range(2):
        dense = Dense(sizes, whole, seed)
        assert dense.abduce() == dense.baseline().abduce(dense.row)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("norm", ["l1", "linf"])
@pytest.mark.parametrize("sizes", SIZES)
def test_distances_are_those_of_highs(sizes, norm, whole):
    dense = Dense(sizes, whole)
    optimum = Engine().open(problem := dense.problem(norm), Deadline()).minimize()
    assert_valid(problem, optimum.points)
    value = Evaluator(optimum.points).value(problem.objective)
    assert optimum.proved and 0 <= value - optimum.bound <= allowed_gap(value)
    assert float(value) == pytest.approx(dense.baseline(norm).closest(dense.row), abs=1e-5)


def test_the_baseline_finds_a_smallest_explanation():
    dense = Dense((5, 4, 2))
    session = Engine().open(dense.problem(), Deadline())
    reasons = [mask for mask in range(32) if isinstance(session.check(mask), Refuted)]
    assert len(dense.baseline().smallest(dense.row)) == min(map(int.bit_count, reasons))


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("sizes", [(10, 24, 2), (10, 10, 10, 2), (44, 10, 2)])
def test_a_kept_proof_agrees_with_a_fresh_one(sizes, whole):
    problem, rng = Dense(sizes, whole).problem(), Random(0)
    session, pinned = Engine().open(problem, Deadline()), (1 << sizes[0]) - 1
    for _ in range(150):  # wanders about the border between reasons and the rest
        answer = session.check(pinned)
        assert type(answer) is type(Engine().open(problem, Deadline()).check(pinned))
        flip = 1 << rng.randrange(sizes[0]) | 1 << rng.randrange(sizes[0])
        pinned = pinned | flip if isinstance(answer, Found) else pinned & ~flip


def test_answers_survive_pauses_and_a_proof_too_large_to_keep(monkeypatch):
    dense = Dense((12, 40, 2), seed=1)
    expected = dense.abduce()
    monkeypatch.setattr(search, "MOST_KEPT_BYTES", 0)
    monkeypatch.setattr(search, "SLICE", 3000)
    assert dense.abduce() == expected


def test_an_optimum_is_clear_of_rounding():
    problem = Dense((8, 10, 2)).problem("l1")
    evaluator = Evaluator(Engine().open(problem, Deadline()).minimize().points)
    assert all(map(evaluator.holds, problem.formulas)) and not evaluator.near_ties


class Looks(Deadline):
    """Passes after so many looks at the clock."""

    def __init__(self, looks):
        self.looks = count(looks, -1)

    def check(self):
        if next(self.looks) <= 0:
            raise OutOfTime


@pytest.mark.parametrize("score", [False, True])
def test_a_timeout_leaves_a_point_and_a_bound(score):
    dense = Dense((8, 20, 2))
    problem = dense.problem("l1")
    if score:
        problem = replace(problem, objective=scaled(Output(dense.model, BARE, 0)))
    least = Engine().open(problem, Deadline()).minimize().bound
    with pytest.raises(OutOfTime):
        Engine().open(problem, Looks(0)).minimize()
    answers = [Engine().open(problem, Looks(looks)).minimize() for looks in range(2, 8)]
    assert not answers[0].proved
    for answer in answers:
        assert_valid(problem, answer.points)
        assert -inf < answer.bound <= least <= Evaluator(answer.points).value(problem.objective)


def line(domain, op, threshold, slope=1.0, intercept=0.0):
    """A session on `slope * x + intercept` against a threshold that it must reach."""
    columns = (Column(0, (Piece(Interval(), slope, intercept),)),)
    model = Model("m", Network(columns, (Layer(np.ones((1, 1)), np.zeros(1)),)), ())
    formula = Compare(weighted([(Output(model, BARE, 0), -1)], threshold), op)
    problem = Problem((Feature("x", "real", domain),), {BARE: (domain,)}, (Constraint(formula),))
    return Engine().open(problem, Deadline())


def test_a_tie_among_whole_numbers_is_settled_exactly():
    domain = between(0, 10**6, grid=INTEGERS)
    assert line(domain, "<=", 10**6).check().points() == {BARE: (10**6,)}
    assert isinstance(line(domain, "<", 10**6).check(), Refuted)
    assert isinstance(line(domain, "<=", 10**6 + Fraction(1, 10**20)).check(), Refuted)


def test_a_tie_among_reals_is_met_or_refused():
    assert line(between(0, 1), "<=", 1).check().points() == {BARE: (1,)}
    for domain, op in (between(0, 1), "<"), (between(0, 1, high_open=True), "<="):
        with pytest.raises(Refusal, match="too near 0"):
            line(domain, op, 1).check()


def test_a_narrow_range_far_from_zero():
    domain = between(10**9, 10**9 + 1)
    (value,) = line(domain, "<", Fraction(99, 100), intercept=-1e9).check().points()[BARE]
    assert value in domain and value > 10**9 + Fraction(99, 100)
    assert isinstance(line(domain, "<", Fraction(101, 100), intercept=-1e9).check(), Refuted)


def test_an_unbounded_input_is_refused_unless_it_has_no_effect():
    assert isinstance(line(Interval(), "<", 1, slope=0.0).check(), Refuted)
    with pytest.raises(Refusal, match="needs a range"):
        line(Interval(), "<", 1).check()


def test_a_score_needs_no_margins():
    dense = Dense((4, 6, 2), whole=True)
    score = scaled(Output(dense.model, BARE, 0))
    problem = Problem((), {BARE: dense.box}, objective=score)
    optimum = open_session(problem, Target(dense.model, BARE, ((),)), Deadline()).minimize()
    hidden, last = dense.model.body.layers
    grid = np.indices((TOP + 1,) * 4).reshape(4, -1).T / TOP
    scores = np.maximum(grid @ hidden.weights + hidden.biases, 0) @ last.weights + last.biases
    assert float(optimum.bound) == pytest.approx(scores[:, 0].min())


def test_a_small_linear_model_loads_no_compiler():
    program = """
import sys, test_network_engine as tests
dense = tests.Dense((12, 2))
dense.abduce()
tests.Engine().open(dense.problem("l1"), tests.Deadline()).minimize()
assert "numba" not in sys.modules
"""
    here = Path(__file__).parent
    path = f"import sys; sys.path[:0] = {[str(here), str(here.parent)]!r}"
    subprocess.run([sys.executable, "-c", path + program], check=True)


def test_an_anchor_at_the_top_of_a_real_range_stays_there():
    dense = Dense((1, 4, 2))
    dense.point = (TOP,)
    assert dense.abduce() == dense.baseline().abduce(np.ones(1))
