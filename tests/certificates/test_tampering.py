"""A wrong answer fails its check, whether the result or the written file was changed."""

import re
from dataclasses import replace
from fractions import Fraction

import pytest
from rechecking import failures, manifests

import xdsl

SPEC = """
feature age:    int in 18..80
feature income: real in 0..200000
feature debt:   real in 0..1 or missing
feature lease:  nominal {open, repaid, none}
model bank = tree {
  if income > 60000 then approve [0.95]
  else if lease = repaid and age >= 25 then approve [0.8]
  else if debt < 0.1 and age >= 50 then approve [0.7]
  else deny [0.9]
}
group person = {age, debt}
instance F = {age: 35, income: 40000, debt: 0.5, lease: open}
instance CE where bank(CE) = approve
instance A
feasibility {
  CE.age >= F.age
}
query why: abduce bank(F)
query every: abduce bank(F) with limit = all
query light: abduce bank(F) with weights = {age: 5}, limit = 2
query wide: abduce bank(F) with inflate = true
query codes: abduce bank(F) with grouped = [person], ranked = true
query near: abduce bank(F) with within = 0.05
query flips: contrast bank(F) with limit = all
query fewest: contrast bank(F) with minimal = cardinality, limit = 3
query shares: attribute bank(F)
query best: minimize l1(F, CE) with limit = all
query each: minimize l1(F, CE) with distinct = rule, limit = all
query apart: minimize l1(F, CE) with distinct = l1(CE, earlier) >= 1, limit = 2
query most: maximize CE.income - CE.age
query whole: project CE
query shadow: project CE.age, CE.income where CE.lease != repaid
query paths: rule bank(A)
query rich: verify A.income > 70000 implies bank(A) = approve
query old: verify A.age > 70 implies bank(A) = approve
query stuck: minimize l1(F, CE)
  where same(F, CE)
"""


@pytest.fixture(scope="module")
def spec():
    return xdsl.parse(SPEC)


def answer(index=0, **fields):
    """A change to one answer. Each field is a new value, or a function of the old one."""

    def change(result):
        old = (answers := list(result.answers))[index]
        new = {k: v(getattr(old, k)) if callable(v) else v for k, v in fields.items()}
        answers[index] = replace(old, **new)
        return replace(result, answers=tuple(answers))

    return change


def listing(pick):
    return lambda result: replace(result, answers=tuple(pick(result.answers)))


def becomes(**fields):
    return lambda result: replace(result, **fields)


def without(name):
    return lambda values: {key: value for key, value in values.items() if key != name}


def moved(instance, **values):
    return lambda points: {**points, instance: {**points[instance], **values}}


def shifted(name, by):
    def shift(c):
        return replace(c, rhs=c.rhs + by) if name in getattr(c, "terms", ()) else c

    return lambda constraints: tuple(map(shift, constraints))


def only_open(constraints):
    return tuple(replace(c, values=("open",)) if hasattr(c, "values") else c for c in constraints)


def first_rule(**fields):
    return lambda rules: (replace(rules[0], **fields),)


FORGERIES = [
    ("why", answer(features=without("income")), "sufficient"),
    ("why", answer(features=lambda f: {"age": 35, "debt": 0.5} | f), "minimal"),
    ("why", answer(features=lambda f: f | {"income": 30000}), "subject"),
    ("why", answer(prediction="approve"), "incomplete"),
    ("why", becomes(more=False), "complete"),
    ("every", listing(lambda a: a[1:]), "complete"),
    ("every", listing(lambda a: a + a[:1]), "subject"),
    ("light", listing(reversed), "least"),
    ("wide", answer(constraints=shifted("income", Fraction(1, 1000))), "sufficient"),
    ("wide", answer(constraints=shifted("income", -1)), "widest-1"),
    ("wide", answer(constraints=only_open), "widest-1"),
    ("codes", answer(losses=lambda losses: {k: v / 2 for k, v in losses.items()}), "losses-1"),
    ("codes", answer(features=without("age")), "incomplete"),
    ("near", answer(features={"income": 40000}), "minimal"),
    ("flips", answer(instances=moved("F", income=40000, lease="open", age=35)), "overturns"),
    ("flips", answer(instances=moved("F", income=70000, lease="repaid", age=60)), "overturns"),
    (
        "flips",
        answer(features={"age": 35, "income": 40000, "lease": "open", "debt": 0.5}),
        "minimal",
    ),
    ("flips", listing(lambda a: a[:-1]), "complete"),
    ("fewest", listing(reversed), "least"),
    ("shares", answer(shares=lambda shares: shares | {"age": 1.0}), "shares"),
    ("shares", answer(explanations=3), "shares"),
    ("best", answer(value=0.05, bound=0.05), "points"),
    ("best", answer(bound=0.11), "bound-1"),
    ("best", answer(bound=0.09), "points"),
    ("best", answer(instances=moved("CE", income=60000)), "points"),
    ("best", answer(instances=moved("F", age=36)), "points"),
    ("best", answer(changes={"CE.income": (40000, 50000)}), "points"),
    ("best", answer(predictions={"bank(CE)": "deny"}), "points"),
    ("best", listing(lambda a: a[1:]), "bound-1"),
    ("best", listing(lambda a: a[::2]), "bound-2"),
    ("best", listing(lambda a: a[:-1]), "complete"),
    ("each", listing(reversed), "bound-1"),
    ("each", listing(lambda a: a[:-1]), "complete"),
    ("each", answer(rules=first_rule(confidence=0.5)), "points"),
    ("apart", listing(lambda a: a[:1] * 2), "points"),
    ("most", answer(bound=199000), "bound-1"),
    ("most", becomes(status="unbounded", answers=()), "unbounded"),
    ("most", becomes(status="infeasible", answers=(), conflict=()), "infeasible"),
    ("whole", listing(lambda a: a[1:]), "complete"),
    ("whole", answer(constraints=shifted("CE.age", -1)), "region-1"),
    ("whole", answer(example=moved("CE", age=35.5)), "examples"),
    ("shadow", answer(constraints=shifted("CE.age", -1)), "region-1"),
    ("shadow", answer(constraints=shifted("CE.age", 1)), "complete"),
    ("paths", listing(lambda a: a[1:]), "complete"),
    ("paths", answer(constraints=shifted("A.income", -1)), "rules"),
    ("paths", answer(constraints=shifted("A.income", 1)), "rules"),
    ("paths", answer(rules=first_rule(label="deny")), "rules"),
    ("paths", answer(rules=first_rule(text="age > 30")), "incomplete"),
    ("old", becomes(status="holds", answers=()), "holds"),
    ("old", answer(instances=moved("A", income=70000)), "counterexample"),
    ("stuck", lambda r: replace(r, conflict=r.conflict[1:]), "infeasible"),
    (
        "stuck",
        lambda r: replace(r, conflict=(*r.conflict, replace(r.conflict[0], line=17))),
        "conflict",
    ),
]


def test_the_true_answers_pass(spec, tmp_path):
    spec.run(certify=tmp_path)
    assert failures(tmp_path / "run-1") == []


@pytest.mark.parametrize(("query", "forge", "caught_by"), FORGERIES)
def test_a_forged_result_fails(spec, tmp_path, query, forge, caught_by):
    (result,) = spec.run(query)
    assert (forged := forge(result)) != result
    assert list(spec.certifier(tmp_path).over([forged])) == [forged]
    assert f"0001-{query}/{caught_by}" in failures(tmp_path / "run-1")


@pytest.mark.parametrize(
    ("query", "name", "true", "false"),
    [
        ("why", "sufficient", r"\(= \$point.income 40000.0\)", "true"),
        ("why", "subject", r"\(= \$point.income 40000.0\)", "(= $point.income 30000.0)"),
        ("best", "points", r"(\$CE.income \(\) Real) [\d.]+", r"\1 59000.0"),
        ("best", "bound-1", r"0\.09999\d*\)", "0.2)"),
        (
            "whole",
            "region-1",
            r"\(\+ \$CE.income \(- 60000.0\)\)|\(\* \(- 1.0\) \$CE.income\)",
            "(- 60001.0)",
        ),
        ("whole", "complete", r"(; Not in answer 1.*\n).*", r"\1"),
        ("rich", "holds", r"70000.0", "50000.0"),
    ],
)
def test_an_edited_file_fails(spec, tmp_path, query, name, true, false):
    spec.run(query, certify=tmp_path)
    path = tmp_path / f"run-1/0001-{query}/{name}.smt2"
    edited, count = re.subn(true, false, path.read_text())
    assert count
    path.write_text(edited)
    assert failures(tmp_path / "run-1") == [f"0001-{query}/{name}"]


@pytest.mark.parametrize("query", ["why", "flips", "best", "each", "whole", "paths"])
def test_a_timeout_is_held_only_to_what_it_claims(spec, tmp_path, query):
    (result,) = spec.run(query)
    late = replace(result, status="timeout", more=True, answers=result.answers[-1:])
    if query == "why":
        late = answer(features=lambda f: {"age": 35, "debt": 0.5} | f)(late)
    if query == "best":
        late = answer(bound=0.05)(late)
    list(spec.certifier(tmp_path).over([late]))
    assert failures(tmp_path / "run-1") == []
    (manifest,) = manifests(tmp_path / "run-1")
    assert manifest["obligations"]
    assert "Time ran out" in manifest["not_covered"][0]
