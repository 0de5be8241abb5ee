"""Every query, on every back end and model family, against enumeration of a small domain."""

import os
import random
import re
from fractions import Fraction
from functools import partial
from itertools import combinations

import pytest
from worlds import (
    DISTANCES,
    FAMILIES,
    NAMES,
    RELATIONS,
    VALUES,
    condition,
    gaps,
    literal,
    minimal_sets,
    number,
    relation,
    world,
)

import xdsl

SEEDS = range(int(os.environ.get("XPL_SEEDS", 3)))
BACKENDS = ["auto", "smt", "milp:GLPK_MI", "milp:HIGHS", "clp"]


class Case:
    """A world with a random F, perhaps some background knowledge, and a back end."""

    def __init__(self, family, seed, backend, name):
        self.rng = rng = random.Random(f"{family} {seed} {backend} {name}")
        self.world = world(family, seed)
        self.backend, _, self.solver = backend.partition(":")
        self.text, self.points = self.world.text, self.world.points
        knowledge, holds = condition(rng)
        # Background knowledge is waived on a missing value.
        if rng.random() < 0.4 and any(map(holds, self.points)):
            reads_a = re.search(r"\ba\b", knowledge)
            self.points = [p for p in self.points if holds(p) or (reads_a and p["a"] is None)]
            self.text += f"consistency {{ {knowledge} }}\n"
        self.f = rng.choice(self.points)
        self.label = self.world.predict(self.f)
        self.text += f"instance F = {literal(self.f)}\n"

    def ask(self, text):
        print(self.text + text)
        spec = xdsl.parse(self.text + text, models=self.world.models)
        return spec.run(backend=self.backend, solver=self.solver or None)

    def forces(self, kept, among=None):
        return self.world.forces(self.f, kept, self.points if among is None else among)

    def contrasts(self):
        """The text of a constrained CE, each of its lines' meanings, and its points."""
        lines = [("m(CE) != m(F)", lambda f, ce: self.world.predict(ce) != self.label)]
        lines += [relation(self.rng) for _ in range(self.rng.randrange(3))]
        text = "instance CE\nfeasibility {\n" + "\n".join(line for line, _ in lines) + "\n}\n"
        return text, lines, [p for p in self.points if all(holds(self.f, p) for _, holds in lines)]


@pytest.fixture(params=[(f, s, b) for f in FAMILIES for s in SEEDS for b in BACKENDS], ids=str)
def case(request):
    return Case(*request.param, request.node.originalname)


def sets(result):
    return sorted(sorted(answer.features) for answer in result.answers)


def test_abduce(case):
    order = case.rng.sample(NAMES, 4)
    weights = {name: case.rng.randint(1, 4) for name in NAMES}
    ordered, smallest, lightest, every, shares = case.ask(f"""
        query ordered: abduce m(F) with order = [{", ".join(order[:3])}]
        query smallest: abduce m(F) with minimal = cardinality
        query lightest: abduce m(F) with weights = {literal(weights)}, limit = all
        query every: abduce m(F) with limit = all
        query shares: attribute m(F)
    """)
    kept = set(NAMES)
    for name in order:
        if case.forces(kept - {name}):
            kept.remove(name)
    assert ordered.answers[0].features == {name: case.f[name] for name in kept}
    assert ordered.answers[0].prediction == case.label
    reasons = minimal_sets(case.forces)
    assert set(smallest.answers[0].features) in reasons
    assert smallest.size == min(map(len, reasons))
    assert sets(every) == sets(lightest) == sorted(map(sorted, reasons))
    totals = [sum(weights[name] for name in answer.features) for answer in lightest.answers]
    assert totals == sorted(totals)
    assert not every.more
    assert shares.answers[0].explanations == len(reasons)
    assert shares.answers[0].shares == {
        n: sum(n in r for r in reasons) / len(reasons) for n in NAMES
    }


def test_contrast(case):
    every, smallest = case.ask("""
        query every: contrast m(F) with limit = all
        query smallest: contrast m(F) with minimal = cardinality
    """)
    contrasts = minimal_sets(lambda freed: not case.forces(set(NAMES) - freed))
    assert sets(every) == sorted(map(sorted, contrasts))
    assert smallest.size == min(map(len, contrasts), default=None)
    assert every.status == smallest.status == ("solved" if contrasts else "infeasible")
    for answer in (*every.answers, *smallest.answers):
        point = answer.instances["F"]
        assert point in case.points
        assert case.world.predict(point) != case.label
        assert {name for name in NAMES if point[name] != case.f[name]} == set(answer.features)


def test_explanations_within_a_radius_in_groups_and_inflated(case):
    radius = case.rng.choice(["1/3", "1/2", "2/3", "1"])
    within, grouped, inflated = case.ask(f"""
        group numbers = {{a, b}}
        query near: abduce m(F) with within = {radius}, limit = all
        query codes: abduce m(F) with grouped = [numbers], limit = all
        query wide: abduce m(F) with inflate = true
    """)
    near = [p for p in case.points if max(gaps(case.f, p)) <= Fraction(radius)]
    assert sets(within) == sorted(map(sorted, minimal_sets(lambda kept: case.forces(kept, near))))
    members = {"numbers": "ab", "g": "g", "c": "c"}
    codes = minimal_sets(lambda kept: case.forces("".join(map(members.get, kept))), list(members))
    assert sorted(sorted(answer.groups) for answer in grouped.answers) == sorted(map(sorted, codes))

    (answer,) = inflated.answers
    allowed = {
        name: {
            p[name]
            for p in case.world.points
            if all(meets(c, p) for c in answer.constraints if about(c) == name)
        }
        for name in NAMES
    }

    def safe(allowed):
        inside = (p for p in case.points if all(p[name] in allowed[name] for name in NAMES))
        return all(case.world.predict(p) == case.label for p in inside)

    assert safe(allowed)
    for name, value in answer.features.items():
        assert value in allowed[name]
        ranks = [i for i, v in enumerate(VALUES[name]) if v in allowed[name]]
        for rank, other in enumerate(VALUES[name]):
            adjacent = name in "gc" or rank - 1 in ranks or rank + 1 in ranks
            possible = any(p[name] == other for p in case.points)
            if adjacent and possible and rank not in ranks:
                assert not safe(allowed | {name: allowed[name] | {other}})


def about(constraint):
    return getattr(constraint, "feature", None) or next(iter(constraint.terms))


def meets(constraint, point):
    """What a condition's JSON fields say, whatever instance they name."""
    if hasattr(constraint, "values"):
        value = point[constraint.feature[-1]]
        return constraint.or_missing if value is None else value in constraint.values
    values = [number(point, name[-1]) for name in constraint.terms]
    if None in values:
        return constraint.or_missing
    total = sum(w * v for w, v in zip(constraint.terms.values(), values, strict=True))
    return RELATIONS[constraint.op](total, constraint.rhs)


@pytest.mark.parametrize("small", [100, -1], ids=["at once", "in growing boxes"])
def test_minimize_and_maximize(case, small, monkeypatch):
    monkeypatch.setattr("xdsl.queries.nearby.SMALL", small)
    text, lines, points = case.contrasts()
    objective, distance = case.rng.choice(list(DISTANCES.items()))
    options, farthest, spread = case.ask(f"""{text}
        query options: minimize {objective} with limit = all
        query farthest: maximize {objective}
        query spread: minimize {objective} with limit = 3, distinct = l1(CE, earlier) >= 1
    """)

    def changed(point):
        return {name for name in NAMES if point[name] != case.f[name]}

    def assert_best(answer, among, best=min):
        point = answer.instances["CE"]
        assert point in among
        optimum = float(best(distance(case.f, p) for p in among))
        assert answer.value == pytest.approx(optimum, abs=1e-12)
        assert answer.value == pytest.approx(float(distance(case.f, point)), abs=1e-12)
        assert answer.bound == pytest.approx(optimum, abs=1e-6)
        assert answer.changes == {f"CE.{n}": (case.f[n], point[n]) for n in changed(point)}
        for name in changed(point):
            undone = point | {name: case.f[name]}
            assert undone not in among or distance(case.f, undone) != distance(case.f, point)
        return point

    left = points
    for answer in options.answers:
        earlier = changed(assert_best(answer, left))
        left = [p for p in left if not earlier <= changed(p)]
    assert not left
    left = points
    for answer in spread.answers:
        earlier = assert_best(answer, left)
        left = [p for p in left if sum(gaps(p, earlier)) >= 1]
    assert len(spread.answers) == 3 or not left
    if points:
        assert_best(farthest.answers[0], points, max)
        return
    assert options.status == farthest.status == "infeasible"
    meanings = {text: partial(holds, case.f) for text, holds in lines}
    clashing = [meanings.get(clash.text, case.points.__contains__) for clash in options.conflict]
    for count in len(clashing), len(clashing) - 1:
        for some in combinations(clashing, count):
            possible = any(all(holds(p) for holds in some) for p in case.world.points)
            assert possible == (count < len(clashing))


def test_project(case):
    text, _, points = case.contrasts()
    names = case.rng.sample(NAMES, 2)
    (result,) = case.ask(f"{text} query q: project CE.{names[0]}, CE.{names[1]} with limit = all")
    inside = [
        p
        for p in case.world.points
        if any(all(meets(c, p) for c in answer.constraints) for answer in result.answers)
    ]
    shadow = {tuple(p[name] for name in names) for p in points}
    assert {tuple(p[name] for name in names) for p in inside} == shadow
    assert result.status == ("solved" if points else "infeasible")
    assert not result.more


def test_verify(case):
    name = case.rng.choice("bg")
    premise, holds = condition(case.rng, "A.")
    (result,) = case.ask(f"""
        instance A
        instance B
        query q: verify m(A) = m(F) implies m(B) = m(F)
          where same(A, B except {name}) and B.{name} > A.{name} and {premise}
    """)
    others = [other for other in NAMES if other != name]
    pairs = [
        (a, b)
        for a in filter(holds, case.points)
        for b in case.points
        if all(a[n] == b[n] for n in others) and number(b, name) > number(a, name)
    ]
    predict = case.world.predict
    broken = [(a, b) for a, b in pairs if predict(a) == case.label != predict(b)]
    assert result.status == ("violated" if broken else "holds" if pairs else "infeasible")
    assert bool(result.fault) == (result.status != "holds")
    for answer in result.answers:
        assert (answer.instances["A"], answer.instances["B"]) in broken
