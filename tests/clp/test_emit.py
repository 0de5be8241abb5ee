"""Compiled programs, run by swipl, against `xpl run`, brute force and z3."""

import random
import re
import subprocess
from fractions import Fraction
from itertools import product

import pytest
from conformance import random_trial, solutions
from generators import values_of
from worlds import DISTANCES, FAMILIES, NAMES, literal, minimal_sets, relation, world

import xdsl
from xdsl.backends.clp.emit import emit
from xdsl.backends.smt.backend import create as create_smt
from xdsl.errors import Refusal
from xdsl.ir.formulas import Var, Within
from xdsl.ir.simplify import propagate
from xdsl.ir.spec import Project, Query, Task
from xdsl.protocol import Deadline, Found, Posed

WORLDS = [(family, seed) for seed, family in enumerate(FAMILIES)]
CREDIT = """
feature age: int in 18..80
feature income: real in 0..200000 step 0.01
feature lease: nominal {open, repaid}
model bank = tree {
  if income > 60000 then approve [0.95]
  else if lease = repaid then approve [0.8]
  else if age >= 45 then approve [0.7]
  else deny [0.9]
}
instance F = {age: 35, income: 40000, lease: open}
instance CE where bank(CE) = approve
"""


@pytest.fixture
def swipl(tmp_path):
    """Runs a program. For each query, its status and its answers, each a dict of lines."""

    def run(program):
        (path := tmp_path / "program.pl").write_text(program, encoding="ascii")
        command = ["swipl", path]
        ran = subprocess.run(command, input="", capture_output=True, encoding="utf-8", cwd=tmp_path)
        assert (ran.returncode, ran.stderr) == (0, "")
        results = {}
        for line in ran.stdout.splitlines():
            if heading := re.fullmatch(r"query (.*): (.*)", line):
                results[heading[1]] = heading[2], (answers := [])
            elif line.startswith("  answer"):
                answers.append({})
            elif line.startswith("    "):
                answers[-1].update([line.strip().split(": ", 1)])
        return results

    return run


def values(text):
    def value(word):
        return None if word == "missing" else word if word.isalpha() else Fraction(word)

    pairs = (part.split(" = ") for part in text.split(", ") if text != "none")
    return {name: value(word) for name, word in pairs}


def inside(region, point):
    """Reads a printed region as Python. `point` maps a name such as `A.f0` to a value."""

    def holds(part):
        if either := re.fullmatch(r"\((.*) or (missing.*)\)", part):
            return holds(either[1]) or holds(either[2])
        if absent := re.fullmatch(r"(not )?missing\((.*)\)", part):
            return (point[absent[2]] is None) != bool(absent[1])
        if chosen := re.fullmatch(r"(\S+) (?:= ([a-z]+)|in \{(.*)\})", part):
            return point[chosen[1]] in (chosen[2] or chosen[3]).split(", ")
        if twins := re.fullmatch(r"([A-Z]\S+) = ([A-Z]\S+)", part):
            return point[twins[1]] == point[twins[2]]
        if any(point[name] is None for name in re.findall(r"[A-Z]+\.\w+", part)):
            return False
        code = re.sub(r"[A-Z]+\.\w+|[\d.]+", lambda m: f"Fraction('{point.get(m[0], m[0])}')", part)
        return eval(code.replace(" = ", " == "))

    return region == "always" or all(map(holds, region.split(" and ")))


@pytest.mark.parametrize(("family", "seed"), WORLDS)
def test_explanations(swipl, family, seed):
    w, rng = world(family, seed), random.Random(seed)
    f, order = rng.choice(w.points), ", ".join(rng.sample(NAMES, 4))
    weights = dict(zip(NAMES, rng.sample([1, 2, 4, 8], 4), strict=True))
    lightest = f"minimal = cardinality, weights = {literal(weights)}"
    queries = f"""
        instance F = {literal(f)}
        group pair = {{a, c}}
        query first: abduce m(F) with order = [{order}]
        query near: abduce m(F) with order = declared, within = 0.5
        query grouped: abduce m(F) with order = [{order}], grouped = [pair]
        query lightest: abduce m(F) with {lightest}, limit = all
        query flips: contrast m(F) with {lightest}, limit = all
        query every: abduce m(F) with limit = all
        query contrasts: contrast m(F) with limit = all
        query shares: attribute m(F)
    """
    spec = xdsl.parse(w.text + queries, models=w.models)
    printed = swipl(spec.compile("clp"))
    sets = {n: [values(a.get("features", "none")) for a in printed[n][1]] for n in printed}
    for result in spec.run(["first", "near", "grouped", "lightest", "flips"], backend="smt"):
        assert printed[result.query][0] == result.status
        assert sets[result.query] == [answer.features for answer in result.answers]
    reasons = minimal_sets(lambda kept: w.forces(f, kept, w.points))
    contrasts = minimal_sets(lambda free: not w.forces(f, set(NAMES) - free, w.points))
    assert sorted(map(sorted, sets["every"])) == sorted(map(sorted, reasons))
    assert sorted(map(sorted, sets["contrasts"])) == sorted(map(sorted, contrasts))
    for freed, answer in zip(sets["contrasts"], printed["contrasts"][1], strict=True):
        point = values(answer["instance F"])
        assert w.predict(point) != w.predict(f)
        assert {name for name in NAMES if point[name] != f[name]} == set(freed)
    shares = {n: Fraction(sum(n in reason for reason in reasons), len(reasons)) for n in NAMES}
    assert values(printed["shares"][1][0]["shares"]) == shares


@pytest.mark.parametrize(("family", "seed"), WORLDS)
def test_optima_and_claims(swipl, family, seed):
    w, rng = world(family, seed), random.Random(seed)
    f, (premise, allowed), (claim, claimed) = rng.choice(w.points), relation(rng), relation(rng)
    term, cost = rng.choice(list(DISTANCES.items()))
    queries = f"""
        instance F = {literal(f)}
        instance CE where m(CE) != m(F) and ({premise})
        query least: minimize {term} with limit = all
        query most: maximize {term}
        query claim: verify ({claim}) and l0(F, CE) >= 0
    """
    if single := family in ("written", "tree"):
        queries += f"query paths: minimize {term} with distinct = rule, limit = all"
    spec = xdsl.parse(w.text + queries, models=w.models)
    printed = swipl(spec.compile("clp"))
    for result in spec.run(backend="smt"):
        assert printed[result.query][0] == result.status
        if single and result.query == "paths":
            optima = [float(Fraction(answer["optimum"])) for answer in printed["paths"][1]]
            assert optima == pytest.approx([answer.value for answer in result.answers])
    left = points = [p for p in w.points if w.predict(p) != w.predict(f) and allowed(f, p)]
    for answer in printed["least"][1]:
        point = values(answer["instance CE"])
        changed = [name for name in NAMES if point[name] != f[name]]
        assert point in left
        assert Fraction(answer["optimum"]) == cost(f, point) == min(cost(f, p) for p in left)
        assert not any(
            (p := point | {n: f[n]}) in left and cost(f, p) <= cost(f, point) for n in changed
        )
        left = [p for p in left if any(p[name] == f[name] for name in changed)]
    assert not left
    for answer in printed["most"][1]:
        assert Fraction(answer["optimum"]) == max(cost(f, p) for p in points)
    for answer in printed["claim"][1]:
        point = values(answer["instance CE"])
        assert point in points and not claimed(f, point)


@pytest.mark.parametrize(("seeds", "continuous"), [(range(40), False), (range(12), True)])
def test_regions_have_the_right_union(swipl, seeds, continuous):
    posed = []
    for seed in seeds:
        rng = random.Random(seed)
        shape = rng.choice(["contrast", "pair"])
        trial = random_trial(seed, shape=shape, objective=None, later=1, continuous=continuous)
        problem = propagate(trial.problem, *trial.later[: seed % 2])
        everything = [Var(name, feature) for name in problem.boxes for feature in range(3)]
        goal = Project(tuple(rng.sample(everything, rng.randint(1, 3))))
        query = Query(str(seed), "project", goal, (), (), limit=None)
        given = {name: {} for name in problem.boxes}
        posed.append(Posed(Task(query, problem.features, given), problem))
    printed, z3 = swipl(emit(posed)), create_smt()
    for each in posed:
        problem, variables = each.problem, each.task.query.goal.variables
        features = [problem.features[var.feature] for var in variables]
        names = [f"{v.instance}.{f.name}" for v, f in zip(variables, features, strict=True)]
        status, answers = printed[each.task.query.name]
        assert status == ("solved" if answers else "infeasible")
        if not continuous:
            taken = {tuple(p[v.instance][v.feature] for v in variables) for p in solutions(problem)}
        grid = list(product(*(values_of(feature.domain) for feature in features)))
        for point in random.Random(0).sample(grid, min(len(grid), 6)) if continuous else grid:
            if continuous:
                pins = map(
                    Within,
                    variables,
                    (f.domain.only(v) for f, v in zip(features, point, strict=True)),
                )
                with z3.open(propagate(problem, *pins), Deadline()) as session:
                    wanted = isinstance(session.check(), Found)
            else:
                wanted = point in taken
            shown = {n: f.show(v) for n, f, v in zip(names, features, point, strict=True)}
            found = any(inside(answer["region"], shown) for answer in answers)
            assert found == wanted, f"seed {each.task.query.name}: {shown} and {answers}"


def test_the_credit_example(swipl):
    queries = """
        instance Open = {age: 35, income: 40000}
        query options: project CE.income where CE.lease = open and CE.age <= F.age
        query nearest: minimize l1(F, CE) with limit = 2
        query paths: rule bank(Open)
        query vague: abduce bank(Open)
        query vacuous: verify bank(CE) = deny where CE.age > CE.age
    """
    printed = swipl(xdsl.parse(CREDIT + queries).compile("clp"))
    assert printed["options"] == ("solved", [{"region": "CE.income >= 60000.01"}])
    changes = [answer["changes"] for answer in printed["nearest"][1]]
    assert changes == ["CE.income 40000 -> 60000.01", "CE.age 35 -> 45"]
    assert [answer["rule"] for answer in printed["paths"][1]] == [
        "bank(Open) = approve [0.8] if income <= 60000 and lease = repaid",
        "bank(Open) = deny [0.9] if income <= 60000 and lease = open and age <= 44",
    ]
    assert printed["vague"] == ("invalid (the fixed values force nothing)", [])
    assert printed["vacuous"] == ("infeasible", [])


def test_strictness_divisibility_and_no_end(swipl):
    text = """
        feature x: real  feature n: int in 0..2  feature j: int  feature k: int  instance A
        query open: maximize A.x where A.x < 1/3
        query endless: minimize A.x
        query thirds: project A.x where 3 * A.x = A.n
        query beyond: project A.x where A.x > A.n + 0.5
        query slow: project A.n where A.j - A.k = A.x and A.x in 0.25..0.75 with timeout = 0.2
    """
    printed = swipl(xdsl.parse(text).compile("clp"))
    assert printed["open"][1][0]["optimum"] == "1/3 (not attained)"
    assert printed["endless"] == ("unbounded", [])
    assert {a["region"] for a in printed["thirds"][1]} == {"A.x = 0", "A.x = 1/3", "A.x = 2/3"}
    assert printed["beyond"][1] == [{"region": "A.x > 0.5"}]
    assert printed["slow"] == ("timeout", [])


def test_the_users_text_stays_text(swipl):
    name, label = 'größe "). halt. % ~w', r"\"). halt.\n:- halt(7). \\ \u001b[2J */"
    text = f"""
        feature `{name}`: nominal {{"{label}", other}}
        instance `X'` where `X'`.`{name}` = "{label}"
        query `a"b`: project `X'`
    """
    printed = swipl(xdsl.parse(text).compile("clp"))
    assert printed == {'a"b': ("solved", [{"region": f'`X\'`.`{name}` = "{label}"'}])}


@pytest.mark.parametrize(
    "query",
    [
        "abduce bank(F) with inflate = true",
        "abduce bank(F) with ranked = true",
        "minimize l1(F, CE) with limit = 2, distinct = l1(CE, earlier) >= 1",
    ],
)
def test_an_option_is_refused_rather_than_dropped(query):
    with pytest.raises(Refusal) as refusal:
        xdsl.parse(f"{CREDIT}query q: {query}").compile("clp")
    assert query in refusal.value.span.text
