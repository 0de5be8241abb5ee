"""Every back end against the others and the library's `predict`, judged from the JSON alone."""

import json
import operator
import os
from fractions import Fraction
from itertools import product

import pytest
from conftest import needs
from trust.hard_worlds import FAMILIES, SMOOTH, World

import xdsl
from xdsl.errors import Refusal

pytestmark = pytest.mark.filterwarnings("ignore")

SEEDS = range(int(os.environ.get("XPL_SEEDS", 1)))
SUBTLE = [("tied forest", 18), ("tied forest", 33)]  # answers within one float of a threshold
BACKENDS = [("smt", None), ("auto", None), ("milp", "GLPK_MI"), ("milp", "HIGHS"), ("clp", None)]
OPS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
CLOSE = Fraction(1, 10**6)


def written(point):
    return "{" + ", ".join(f"{name}: {value}" for name, value in point.items()) + "}"


def as_floats(changes):
    return {name: list(map(float, ends)) for name, ends in changes.items()}


def meets(constraints, point):
    def total(terms):
        return sum(weight * point[name.rpartition(".")[2]] for name, weight in terms.items())

    def bound(constraint):
        """JSON has it as a float, and the text exactly."""
        return (
            Fraction(constraint["text"].split()[-1])
            if len(constraint["terms"]) == 1
            else constraint["rhs"]
        )

    return all(OPS[c["op"]](total(c["terms"]), bound(c)) for c in constraints)


class Trial:
    """Queries about one row of a world, each with the checks of its answer."""

    def __init__(self, world):
        self.world, rng = world, world.rng
        self.row = rng.choice(world.rows)
        if rng.random() < 0.5:
            self.row = world.on_a_boundary(self.row)
        (self.label,) = world.predict([self.row])
        self.target = rng.choice([label for label in world.classes if label != self.label])
        self.measured = [c for c in world.columns if c.bounded]
        self.norm = rng.choice(["l0", "l1", "l1", "linf"])
        self.limits = {"plain": ("", lambda point: True)} | self._limits()
        mixed = [
            {name: rng.choice([self.row, rng.choice(world.rows)])[name] for name in world.names}
            for _ in range(200)
        ]
        mixed = world.beyond_rounding(mixed) or [self.row]
        self.probes = list(zip(mixed, world.predict(mixed), strict=True))
        distance = f"{self.norm}(F, CE: {', '.join(c.name for c in self.measured)})"
        first, second, third = world.names
        self.text = world.declarations + (
            f"instance F = {written(self.row)}\n"
            f"instance CE where m(CE) = {self.target}\n"
            "instance A\ninstance B\n"
            "query why: abduce m(F) with inflate = true\n"
            "query flip: contrast m(F) with minimal = cardinality\n"
            f"query region: project CE.{first} where same(F, CE: {second}, {third})\n"
            f"query rising: verify same(A, B except {first}) and same(A, F: {second})"
            f" and A.{first} <= B.{first} and m(A) = 1 implies m(B) = 1\n"
        )
        for name, (where, _) in self.limits.items():
            self.text += f"query {name}: minimize {distance}{where and ' where '}{where}\n"

    def _limits(self):
        rng, row = self.world.rng, self.row
        a, b = rng.sample(self.world.columns, 2)
        low, high = sorted([a.draw(rng), a.draw(rng)])
        rate = (b.high - b.low or 1) / (a.high - a.low or 1) * Fraction(rng.choice([-3, 1, 2]), 7)
        offset = row[b.name] - rate * row[a.name]
        line = f"{rate} * CE.{a.name} + {offset}"

        def on_line(p):
            size = max(abs(p[b.name]), abs(rate * p[a.name]), abs(offset))
            return abs(p[b.name] - rate * p[a.name] - offset) <= size / 10**9

        limits = {
            "frozen": (
                f"same(F, CE: {b.name}) and {low} < CE.{a.name} <= {high}",
                lambda p: p[b.name] == row[b.name] and low < p[a.name] <= high,
            ),
            "related": (f"CE.{b.name} <= {line}", lambda p: p[b.name] <= rate * p[a.name] + offset),
        }
        # Between two grids, an equation is a question of divisibility, which solvers find slow.
        return (
            limits if a.step and b.step else limits | {"tied": (f"CE.{b.name} = {line}", on_line)}
        )

    def distance(self, point):
        gaps = [
            abs(point[c.name] - self.row[c.name]) / (c.high - c.low or 1) for c in self.measured
        ]
        return {"l0": sum(map(bool, gaps)), "l1": sum(gaps), "linf": max(gaps)}[self.norm]

    def check(self, result):
        """Gives what every back end must agree on."""
        name, status, answers = result["query"], result["status"], result["answers"]
        assert status in ("solved", "infeasible", "holds", "violated"), status
        for answer in answers:
            for point in (answer.get("instances") or answer.get("example") or {}).values():
                point |= {c.name: c.meant(point[c.name]) for c in self.world.columns}
                assert all(c.holds(point[c.name]) for c in self.world.columns), "off its domain"
                xdsl.parse(self.typed_back(point))
        check = self._minimize if name in self.limits else getattr(self, f"_{name}")
        return status, check(name, answers)

    def typed_back(self, point):
        shown = {n: v if v.denominator == 1 else repr(float(v)) for n, v in point.items()}
        declarations = "".join(column.declaration() for column in self.world.columns)
        return f"{declarations}instance P = {written(shown)}"

    def _class_is(self, wanted, answer, point):
        """Only a network may be wrong about a near tie: an ensemble's additions are repeated."""
        excused = answer.get("near_tie") and self.world.family in SMOOTH
        assert excused or wanted(*self.world.predict([point])), "the library disagrees"

    def _clear(self, keep):
        """The probes that meet `keep`. Those at the row itself may be near ties."""
        return [(p, label) for p, label in self.probes if p != self.row and keep(p)]

    def _why(self, name, answers):
        (answer,) = answers
        self._class_is(lambda label: label == answer["prediction"], answer, self.row)
        assert meets(answer["constraints"], self.row), "the row is outside its own intervals"
        if not answer.get("near_tie"):
            inside = self._clear(lambda point: meets(answer["constraints"], point))
            assert {label for _, label in inside} <= {self.label}, "the reason is no reason"
            return list(answer["features"])
        return None

    def _flip(self, name, answers):
        if not answers:
            assert {label for _, label in self.probes} == {self.label}, "there is a contrast"
            return None
        (answer,) = answers
        point = answer["instances"]["F"]
        self._class_is(lambda label: label != self.label, answer, point)
        assert {n for n in point if point[n] != self.row[n]} <= set(answer["features"])
        return None if answer.get("near_tie") else len(answer["features"])

    def _region(self, name, answers):
        first, *others = self.world.names
        for answer in answers:
            point = answer["example"]["CE"]
            self._class_is(lambda label: label == self.target, answer, self.row | point)
            assert meets(answer["constraints"], point), "the example is outside its region"
        for point, label in self._clear(lambda p: all(p[n] == self.row[n] for n in others)):
            inside = any(meets(answer["constraints"], point) for answer in answers)
            assert inside == (label == self.target), f"the regions are wrong at {point[first]}"
        return len(answers)

    def _rising(self, name, answers):
        first, second, third = self.world.names
        for answer in answers:
            a, b = answer["instances"]["A"], answer["instances"]["B"]
            assert a[second] == b[second] == self.row[second] and a[third] == b[third]
            assert a[first] <= b[first]
            self._class_is(lambda label: label == 1, answer, a)
            self._class_is(lambda label: label != 1, answer, b)

    def _minimize(self, name, answers):
        allowed = self.limits[name][1]
        rivals = [] if name == "tied" else self._clear(allowed)
        costs = [self.distance(point) for point, label in rivals if label == self.target]
        if not answers:
            assert not costs, "there is a point"
            return None
        (answer,) = answers
        point, value, bound = answer["instances"]["CE"], answer["value"], answer["bound"]
        assert answer["instances"]["F"] == self.row
        assert allowed(point), "a constraint is broken"
        self._class_is(lambda label: label == self.target, answer, point)
        assert abs(value - self.distance(point)) <= Fraction(1, 10**12), "that is not its value"
        assert 0 <= value - bound <= CLOSE * max(1, value), "the bound is too far"
        assert all(bound <= cost + CLOSE for cost in costs), "there is a closer point"
        changed = {f"CE.{n}": [self.row[n], point[n]] for n in point if point[n] != self.row[n]}
        assert as_floats(answer["changes"]) == as_floats(changed)
        return None if answer.get("near_tie") else pytest.approx(float(value), rel=2e-6, abs=2e-6)


def faults_of(trial):
    """For each query on each back end, what is wrong with its result, or None."""
    spec, agreed = xdsl.parse(trial.text, models=trial.world.objects), {}
    for backend, solver in BACKENDS:
        for result in spec.stream(backend=backend, solver=solver, timeout=60):
            if isinstance(result.error, Refusal) and backend != "auto":
                continue
            try:
                assert result.error is None, result.message
                status, gist = trial.check(json.loads(result.to_json(), parse_float=Fraction))
                first_status, first_gist = agreed.setdefault(result.query, (status, gist))
                assert status == first_status, f"{status}, but smt says {first_status}"
                if gist is not None and first_gist is not None:
                    assert getattr(gist, "expected", gist) == first_gist, "smt differs"
            except (AssertionError, xdsl.XplError) as fault:
                yield f"{result.query} on {solver or backend}: {fault}\n{result.to_json()}"
            else:
                yield None


@pytest.mark.parametrize(("family", "seed"), sorted({*product(FAMILIES, SEEDS), *SUBTLE}))
def test_every_back_end_is_right_as_printed(family, seed, tmp_path, monkeypatch):
    needs("swipl")
    if (seed + len(family)) % 2:  # as for a large model, which is searched in growing boxes
        monkeypatch.setattr("xdsl.queries.nearby.SMALL", -1)
    trial = Trial(World(family, seed, tmp_path))
    faults = [fault for fault in faults_of(trial) if fault]
    assert not faults, "\n".join([trial.text, *faults])
