"""Every kind, option and model family: true answers pass, and each is covered as it should be."""

import os
import random

import pytest
from rechecking import cvc5_verdicts, failures, manifests
from worlds import DISTANCES, FAMILIES, NAMES, condition, literal, relation, world

import xdsl

SEEDS = range(int(os.environ.get("XPL_SEEDS", 3)))
BACKENDS = ["auto", "smt", "milp"]

# What a solved query must be backed by.
NEEDED = {
    "abduce": {"subject", "sufficient", "minimal"},
    "contrast": {"subject", "overturns", "minimal"},
    "attribute": {"subject", "sufficient", "minimal", "duals", "complete", "shares"},
    "minimize": {"points", "bound-1"},
    "maximize": {"points", "bound-1"},
    "project": {"examples", "region-1"},
    "rule": {"examples", "rules"},
    "holds": {"holds", "premises"},
    "violated": {"counterexample"},
    "infeasible": {"infeasible"},
}


def questions(family, seed):
    rng, w = random.Random(f"certify {family} {seed}"), world(family, seed)
    f = rng.choice(w.points)
    weights = literal({name: rng.randint(1, 4) for name in NAMES})
    distance = rng.choice(list(DISTANCES))
    label = w.predict(f)
    text = f"""{w.text}
        consistency {{ {condition(rng)[0] if seed % 2 else "0 = 0"} or c = {f["c"]} }}
        group pair = {{a, g}}
        instance F = {literal(f)}
        instance CE where m(CE) != m(F)
        feasibility {{ {relation(rng)[0]} }}
        instance A
        instance B where same(A, B except g)
        query every: abduce m(F) with limit = all
        query light: abduce m(F) with weights = {weights}, limit = 2
        query wide: abduce m(F) with inflate = true
        query codes: abduce m(F) with grouped = [pair], ranked = true
        query near: abduce m(F) where {condition(rng)[0]} with within = 0.5
        query claim: abduce m(F) = {label} or F.b > 0
        query flips: contrast m(F) with limit = all, grouped = [pair]
        query fewest: contrast m(F) with minimal = cardinality, within = 0.7
        query shares: attribute m(F)
        query best: minimize {distance} with limit = all
        query apart: maximize {distance} with limit = 2, distinct = l0(CE, earlier) >= 2
        query shadow: project CE.a, CE.c
        query whole: project CE with limit = 3
        query fair: verify m(A) = m(B)
        query pinned: verify m(A) = {label} where same(A, F)
        query stuck: minimize l0(F, CE)
            where same(F, CE)
    """
    if family in ("written", "tree"):
        text += """
            query paths: rule m(A)
            query each: minimize l1(F, CE) with distinct = rule, limit = all
        """
    return xdsl.parse(text, models=w.models)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_z3_confirms_true_answers(tmp_path, family, seed):
    backend = BACKENDS[(seed + FAMILIES.index(family)) % len(BACKENDS)]
    results = questions(family, seed).run(backend=backend, certify=tmp_path)
    assert failures(tmp_path / "run-1") == []
    for result, manifest in zip(results, manifests(tmp_path / "run-1"), strict=True):
        names = {each["file"].removesuffix(".smt2") for each in manifest["obligations"]}
        assert names >= NEEDED[result.kind if result.status == "solved" else result.status]
        if result.status == "solved" and not result.more:
            assert "complete" in names


@pytest.mark.parametrize("family", ["written", "network", "boosting"])
def test_cvc5_confirms_them_too(tmp_path, family):
    questions(family, 2).run(certify=tmp_path)
    assert failures(tmp_path / "run-1", cvc5_verdicts) == []
