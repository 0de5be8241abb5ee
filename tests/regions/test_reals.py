"""Regions over real numbers, against z3's own quantifier elimination."""

import operator
import random
from fractions import Fraction
from itertools import permutations

import pytest
import z3

import xdsl

NAMES = "wxyz"
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
RELATIONS |= {"=": operator.eq, "!=": operator.ne}
VARIABLES = {f"P.{name}": z3.Real(name) for name in NAMES}


def term(rng):
    name, other = rng.sample(list(VARIABLES), 2)
    a, b, weight = VARIABLES[name], VARIABLES[other], rng.choice([-3, -1, 1, 2])
    if rng.random() < 0.15:
        return f"{weight} * abs({name} - {other})", weight * z3.If(a > b, a - b, b - a)
    return f"{weight} * {name}", weight * a


def comparison(rng):
    texts, terms = zip(*(term(rng) for _ in range(rng.randint(1, 3))), strict=True)
    op, rhs = rng.choice([*RELATIONS, "<", "<=", ">", ">="]), rng.randint(-3, 3)
    return f"{' + '.join(texts)} {op} {rhs}", RELATIONS[op](z3.Sum(terms), rhs)


def constraint(rng):
    texts, formulas = zip(*(comparison(rng) for _ in range(rng.choice([1, 1, 2]))), strict=True)
    return f"({' or '.join(texts)})", z3.Or(formulas)


def meaning(condition):
    total = z3.Sum([z3.RealVal(w) * VARIABLES[name] for name, w in condition.terms.items()])
    return RELATIONS[condition.op](total, z3.RealVal(condition.rhs))


def satisfiable(*formulas):
    solver = z3.SolverFor("LRA")
    solver.add(formulas)
    verdict = solver.check()
    assert verdict != z3.unknown
    return verdict == z3.sat


@pytest.mark.parametrize("seed", range(20))
def test_regions_are_exact_and_tidy(seed):
    rng = random.Random(seed)
    texts, formulas = zip(*(constraint(rng) for _ in range(rng.randint(2, 4))), strict=True)
    kept = rng.sample(list(VARIABLES), rng.randint(1, 3))
    bounded = rng.sample(NAMES, 3)
    lines = [f"feature {name}: real {'in -4..4' * (name in bounded)}" for name in NAMES]
    lines += ["instance P", f"query q: project {', '.join(kept)} where {' and '.join(texts)}"]
    (result,) = xdsl.parse("\n".join([*lines, "with limit = all"])).run()

    declared = z3.And([z3.And(z3.Real(name) >= -4, z3.Real(name) <= 4) for name in bounded])
    hidden = [variable for name, variable in VARIABLES.items() if name not in kept]
    regions = [[*map(meaning, answer.constraints)] for answer in result.answers]
    union = z3.Or([z3.And(region) for region in regions])
    assert result.status == ("solved" if regions else "infeasible")
    assert not satisfiable(declared, *formulas, z3.Not(union))
    assert not satisfiable(declared, union, z3.ForAll(hidden, z3.Not(z3.And(declared, *formulas))))
    for inner, outer in permutations(regions, 2):
        assert satisfiable(declared, *inner, z3.Not(z3.And(outer)))
    for region in regions:
        for spared in region:
            assert satisfiable(declared, *(c for c in region if c is not spared), z3.Not(spared))


@pytest.mark.parametrize("seed", range(10))
def test_a_rounded_constraint_admits_no_more_than_the_exact_one(seed):
    rng = random.Random(seed)
    a, b, rhs, low = (Fraction(rng.randint(-(10**12), 10**12), 3**25) for _ in range(4))
    features = "feature x: real in -900..900 feature y: real in -4..4 instance P\n"
    query = f"query q: project P where {a} * P.x + {b} * P.y < {rhs} and P.y > {low}"
    ((answer,),) = (result.answers for result in xdsl.parse(features + query).run())
    assert len(answer.constraints) == 2
    for condition in answer.constraints:
        assert len(condition.brief) < len(condition.text)
        claim = f"query q: verify ({condition.brief}) implies ({condition.text})"
        assert [result.status for result in xdsl.parse(features + claim).run(backend="smt")] == [
            "holds"
        ]
