"""Regions against brute force, on small finite domains."""

import operator
import random
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from math import prod

import pytest
from generators import (
    FAMILIES,
    random_features,
    random_formula,
    random_model,
    random_point,
    random_target,
    values_of,
)

import xdsl
from xdsl.errors import Source, Span
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import Var
from xdsl.ir.models import Branch, DecisionTree
from xdsl.ir.numbers import number_text
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Project, Query, Rule, Task
from xdsl.protocol import Deadline
from xdsl.queries.project import project
from xdsl.queries.rule import rule
from xdsl.queries.solver import Backends, Solver
from xdsl.results.records import Membership

SECONDS = 60
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
RELATIONS["="] = operator.eq


def as_written(model):
    """A condition that is no test of one feature comes with its source."""
    if not isinstance(model.body, DecisionTree):
        return model
    span = Span(Source("spec", "condition"), 0, 9)
    nodes = (replace(n, span=span) if isinstance(n, Branch) else n for n in model.body.nodes)
    return replace(model, body=DecisionTree(tuple(nodes)))


class World:
    """Random constraints on two instances, and all of their solutions."""

    def __init__(self, seed, family):
        self.rng = rng = random.Random(f"{family} {seed}")
        fixed = rng.random() < 0.5
        self.features = features = random_features(rng, 3 if fixed else 2)
        self.model = as_written(random_model(rng, features, family))
        point = random_point(rng, [feature.domain for feature in features])
        self.given = {"F": dict(enumerate(point)) if fixed else {}, "CE": {}}
        self.formulas = [random_target(rng, self.model, "CE")] + [
            random_formula(rng, features, ["F", "CE"], [self.model])
            for _ in range(rng.randint(0, 2))
        ]
        self.boxes = {
            name: tuple(
                f.domain.only(given[i]) if given else f.domain for i, f in enumerate(features)
            )
            for name, given in self.given.items()
        }
        every = product(*(product(*map(values_of, box)) for box in self.boxes.values()))
        candidates = (dict(zip(self.boxes, points, strict=True)) for points in every)
        self.solutions = [p for p in candidates if all(map(Evaluator(p).holds, self.formulas))]

    def ask(self, algorithm, goal, backend):
        constraints = tuple(map(Constraint, self.formulas))
        query = Query("q", algorithm.__name__, goal, (), constraints, limit=None)
        problem = propagate(Problem(self.features, self.boxes, constraints))
        backends = Backends(backend)
        try:
            task = Task(query, self.features, self.given)
            return algorithm(task, problem, Solver(backends, Deadline(SECONDS)))
        finally:
            backends.close()

    def meets(self, condition, values):
        """By the record's fields. `values` go by names such as `CE.f0`."""
        if isinstance(condition, Membership):
            if (value := values[condition.feature]) is None:
                return condition.or_missing
            return self.features[int(condition.feature[-1])].show(value) in condition.values
        if any(values[name] is None for name in condition.terms):
            return condition.or_missing
        total = sum(weight * values[name] for name, weight in condition.terms.items())
        return RELATIONS[condition.op](total, condition.rhs)

    def parsed(self, texts):
        """What xpl makes of each text."""
        lines = ["instance F", "instance CE"]
        for f in self.features:
            if f.labels:
                domain = f"{f.kind} {{{', '.join(f.labels)}}}"
            else:
                step = f" step {number_text(f.domain.grid.step)}" if f.kind == "real" else ""
                domain = f"{f.kind} in {float(f.domain.low):g}..{float(f.domain.high):g}{step}"
            lines.append(f"feature {f.name}: {domain}{' or missing' * f.domain.missing}")
        lines += [f"query q{i}: verify {text}" for i, text in enumerate(texts)]
        return [query.goal.claim for query in xdsl.parse("\n".join(lines)).queries()]

    def exact(self, example):
        return {
            name: tuple(
                v if v is None else f.labels.index(v) if f.labels else Fraction(str(v))
                for f, v in zip(self.features, values.values(), strict=True)
            )
            for name, values in example.items()
        }


def is_box(points, axes):
    """Whether the points are a product of sets, with no hole in any set of numbers."""
    sets = [set(column) for column in zip(*points, strict=True)]
    for chosen, (feature, values) in zip(sets, axes, strict=True):
        places = [values.index(value) for value in chosen - {None}]
        if not feature.labels and places and max(places) - min(places) >= len(places):
            return False
    return len(points) == prod(map(len, sets))


def check_projection(seed, family, backend):
    world = World(seed, family)
    everything = [Var(name, i) for name in ("CE", "F") for i in range(len(world.features))]
    kept = world.rng.sample(everything, world.rng.randint(1, 3))
    outcome = world.ask(project, Project(tuple(kept)), backend)
    wanted = {tuple(p[var.instance][var.feature] for var in kept) for p in world.solutions}
    assert (outcome.status, outcome.more) == ("solved" if wanted else "infeasible", False)

    names = [f"{var.instance}.f{var.feature}" for var in kept]
    axes = [(f, values_of(f.domain)) for f in (world.features[var.feature] for var in kept)]
    space = list(product(*(values for _, values in axes)))

    def extent(conditions):
        named = ((point, dict(zip(names, point, strict=True))) for point in space)
        return {p for p, values in named if all(world.meets(c, values) for c in conditions)}

    regions = [extent(answer.constraints) for answer in outcome.answers]
    assert set().union(*regions) == wanted
    for answer, region in zip(outcome.answers, regions, strict=True):
        example = world.exact(answer.example)
        assert example in world.solutions
        assert tuple(example[var.instance][var.feature] for var in kept) in region
        for spared in answer.constraints:
            assert extent([c for c in answer.constraints if c is not spared]) != region
    for (a, first), (b, second) in combinations(zip(outcome.answers, regions, strict=True), 2):
        assert not (first <= second or second <= first)
        if all(len(getattr(c, "terms", "x")) == 1 for c in a.constraints + b.constraints):
            assert not is_box(first | second, axes)

    conditions = [c for answer in outcome.answers for c in answer.constraints]
    for condition, formula in zip(
        conditions, world.parsed(c.text for c in conditions), strict=True
    ):
        inside = extent([condition])
        for point in space:
            points = {name: [0] * len(world.features) for name in world.boxes}
            for var, value in zip(kept, point, strict=True):
                points[var.instance][var.feature] = value
            assert Evaluator(points).holds(formula) == (point in inside), condition.text


def check_rules(seed, family, backend):
    world = World(seed, family)
    outcome = world.ask(rule, Rule("F", world.model), backend)
    leaves = {id(Evaluator(points).leaf(world.model, "F")) for points in world.solutions}
    assert outcome.status == ("solved" if leaves else "infeasible")
    reached = []
    for answer in outcome.answers:
        example = world.exact(answer.example)
        assert example in world.solutions
        reached.append(leaf := Evaluator(example).leaf(world.model, "F"))
        (path,) = answer.rules
        assert path.label == world.model.classes[leaf.label]
        assert path.confidence == float(leaf.outputs[-1])
        for point in product(*(values_of(feature.domain) for feature in world.features)):
            values = {f"F.f{index}": value for index, value in enumerate(point)}
            if all(world.meets(condition, values) for condition in answer.constraints):
                assert Evaluator({"F": point}).leaf(world.model, "F") is leaf
            else:
                assert point != example["F"]
    assert set(map(id, reached)) == leaves


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(12))
def test_regions_are_exact_and_tidy(seed, family):
    check_projection(seed, family, "auto")


@pytest.mark.parametrize("backend", ["smt", "milp", "clp"])
@pytest.mark.parametrize("family", ["tree", "rules", "ensemble", "network"])
def test_regions_on_each_solver(family, backend):
    check_projection(100, family, backend)


@pytest.mark.parametrize("backend", ["auto", "smt", "milp", "clp"])
def test_rules_are_the_paths_that_solutions_take(backend):
    for seed in range(20 if backend == "auto" else 2):
        check_rules(seed, "tree", backend)
        check_rules(seed, "rules", backend)
