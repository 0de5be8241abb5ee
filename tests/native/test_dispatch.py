"""What the native back end takes, hands to an engine, and refuses."""

from fractions import Fraction
from math import inf

import pytest
from conformance import SHAPES, agrees, conforms, random_trial

import xdsl
from xdsl.backends.native import refusals
from xdsl.backends.native.backend import create
from xdsl.errors import Refusal, XplError
from xdsl.ir.domains import Feature, Interval
from xdsl.ir.formulas import BARE, Distance, Predicts, Var, Within, scaled
from xdsl.ir.models import Branch, DecisionTree, Leaf, Model
from xdsl.ir.problem import Constraint, Problem
from xdsl.protocol import Deadline, OutOfTime

native = create()

BANK = """
feature age: int in 18..80
feature tenure: real in 0..60
feature income: real in 0..1000
feature debt: real
feature lease: nominal {open, repaid}
model bank = tree {
  if income > 600 then approve [0.95]
  else if lease = repaid and tenure >= 30 then approve [0.8]
  else deny [0.9]
}
instance F = {age: 30, tenure: 5, income: 100, debt: 0, lease: open}
instance CE where bank(CE) = approve
distance effort(a, b) = l1(a, b except debt)
"""


def ask(query, text=BANK):
    (result,) = xdsl.parse(f"{text}\nquery q: {query}").run(backend="native")
    return result


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("constraints", ["boxes", "clauses"])
def test_trees_conform_and_are_never_refused(shape, constraints):
    for seed in range(30):
        conforms(native, random_trial(seed, ["tree"], shape, constraints, "distances"))


@pytest.mark.parametrize("shape", SHAPES)
def test_trees_over_reals_agree_with_smt(shape):
    from xdsl.backends.smt.backend import create as create_smt

    for seed in range(15):
        trial = random_trial(seed, ["tree"], shape, "clauses", "distances", continuous=True)
        agrees(native, create_smt(), trial)


@pytest.mark.parametrize("family", ["tree", "rules", "ensemble", "network"])
@pytest.mark.parametrize("shape", ["explain", "contrast"])
def test_any_problem_is_answered_rightly_or_refused(family, shape):
    answered = 0
    for seed in range(40):
        try:
            conforms(native, random_trial(seed, [family], shape, objective="distances"))
        except Refusal:
            continue
        answered += 1
    assert answered >= 25


@pytest.mark.parametrize("family", ["ensemble", "network"])
@pytest.mark.parametrize("shape", ["explain", "contrast"])
def test_clauses_beside_an_engine_are_never_refused(family, shape):
    for seed in range(25):
        conforms(native, random_trial(seed, [family], shape, "clauses", "distances", classes=2))


def test_an_open_bound_is_exact_and_other_features_stay():
    (answer,) = ask("minimize effort(F, CE)").answers
    assert answer.bound == 0.5 < answer.value < 0.500001
    assert list(answer.changes) == ["CE.income"]


def test_an_attained_optimum_beats_an_equal_one_that_is_approached():
    (answer,) = ask("minimize linf(F, CE: income, tenure)", BANK.replace(">= 30", ">= 35")).answers
    assert answer.value == answer.bound == 0.5
    assert answer.instances["CE"]["tenure"] == 35


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("maximize CE.debt", "unbounded"),
        ("maximize CE.debt where CE.debt > 9 implies CE.age > 70", "unbounded"),
        ("maximize CE.debt where CE.debt > 9 implies bank(CE) = deny", "solved"),
        ("maximize CE.debt where CE.income < 9 and CE.tenure < 9", "infeasible"),
    ],
)
def test_an_objective_is_unbounded_only_on_real_points(query, status):
    assert ask(query).status == status


def test_a_coupling_constraint_is_mended_or_refused_once_it_binds():
    idle = "CE.income + CE.tenure <= 900"
    assert ask(f"minimize effort(F, CE) where {idle}").answers[0].bound == 0.5
    binding = "CE.income <= 20 * CE.tenure + 300 + CE.debt"
    rival = "CE.income >= 4 * CE.debt + 3 * CE.tenure"
    assert ask(f"minimize effort(F, CE) where {binding}").answers[0].bound == 0.5
    with pytest.raises(XplError, match="couples features") as refused:
        ask(f"minimize effort(F, CE) where {binding} and {rival}")
    assert refused.value.span.text in (binding, rival)


def test_too_many_cases_are_refused(monkeypatch):
    monkeypatch.setattr(refusals, "MOST_EFFORT", refusals.SPLIT)
    with pytest.raises(XplError, match="too many cases"):
        ask("minimize effort(F, CE) where CE.age > 40 or CE.tenure > 9")


def stumps(cuts):
    """The closest contrast from the origin, where any feature above its cut gives class 1."""
    nodes = []
    for feature, cut in enumerate(cuts):
        above = Within(Var(BARE, feature), Interval(cut, inf))
        nodes += [Branch(above, len(nodes) + 1, len(nodes) + 2), Leaf(1, (0, 1, 1))]
    model = Model("m", DecisionTree((*nodes, Leaf(0, (1, 0, 1)))), (0, 1))
    count = len(cuts)
    return Problem(
        tuple(Feature(f"x{i}", "real", Interval()) for i in range(count)),
        {"F": (Interval(0, 0),) * count, "CE": (Interval(),) * count},
        (Constraint(Predicts(model, "CE", frozenset([1]))),),
        scaled(Distance("l1", "F", "CE", tuple(range(count)), (1,) * count)),
    )


@pytest.mark.parametrize("size", [Fraction(1, 10**9), 1, 10**12])
def test_leaves_that_floats_cannot_tell_apart(size):
    cuts = [size * (1 + Fraction(k, 10**30)) for k in (3, 1, 2)]
    best = native.open(stumps(cuts), Deadline()).minimize()
    assert best.bound == cuts[1]
    assert best.points["CE"] == (0, cuts[1], 0)


def test_the_deadline_holds():
    with pytest.raises(OutOfTime):
        native.open(stumps([1, 2]), Deadline(0)).minimize()


def test_no_solver_can_be_chosen():
    with pytest.raises(XplError, match="uses no solver"):
        create("z3")
