"""Several calls of ensembles or networks, merged for one engine."""

from copy import deepcopy
from dataclasses import replace
from itertools import product
from random import Random

import pytest
from conformance import Trial, agrees, conforms, random_trial
from generators import (
    random_distance,
    random_domain,
    random_features,
    random_model,
    random_point,
    random_target,
    values_of,
)
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier

import xdsl
from xdsl.backends.native.backend import create
from xdsl.backends.native.joint.layout import layout_of
from xdsl.backends.native.joint.merging import Merger
from xdsl.errors import Refusal
from xdsl.ir.domains import Interval
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Compare, Output, Same, Var, Within, minus, scaled
from xdsl.ir.models import Ensemble
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate

native = create()
FAMILIES = {"ensembles": ["ensemble"], "networks": ["linear", "network", "deep"]}


def two_models(rng, features, kind):
    """Weights that are no round numbers, half of the time, so that any rounding would show."""
    models = []
    for name in "mn":
        model = random_model(rng, features, rng.choice(FAMILIES[kind]), rng.choice([0, 2, 3]), name)
        if kind == "ensembles" and rng.random() < 0.5:
            model = replace(model, body=replace(model.body, values=model.body.values * 0.3))
        models.append(model)
    return models


def trial_of(seed, features, boxes, formulas, objective=None):
    return Trial(
        seed, propagate(Problem(features, boxes, tuple(map(Constraint, formulas)), objective))
    )


def version_of(model, rng):
    """A copy, or an ensemble that keeps only some of the trees."""
    body = replace(model.body)
    if isinstance(body, Ensemble):
        body = replace(body, roots=body.roots[rng.randrange(len(body.roots)) :])
    return replace(model, name="n", body=body)


def one_instance(seed, kind):
    rng = Random(seed)
    features = random_features(rng)
    box = tuple(feature.domain for feature in features)
    name = rng.choice([BARE, "CE"])
    m, n = two_models(rng, features, kind)
    n = version_of(m, rng) if seed % 3 == 2 else n
    formulas = [random_target(rng, model, name) for model in (m, n)]
    if name == BARE:
        trial = trial_of(seed, features, {BARE: box}, formulas)
        return replace(trial, problem=replace(trial.problem, anchor=random_point(rng, box)))
    fixed = tuple(d.only(v) for d, v in zip(box, random_point(rng, box), strict=True))
    aims = random_distance(rng, features, "F", "CE"), minus(Output(m, name, 0), Output(n, name, 0))
    return trial_of(seed, features, {"F": fixed, "CE": box}, formulas, scaled(rng.choice(aims)))


def two_instances(seed, kind, continuous=False):
    rng = Random(seed)
    features = random_features(rng, continuous=continuous)
    box = tuple(feature.domain for feature in features)
    m, n = two_models(rng, features, kind)
    formulas = []
    for index, feature in enumerate(features):
        a, b = rng.sample([Var("A", index), Var("B", index)], 2)
        if (choice := rng.random()) < 0.45:
            formulas.append(Same(a, b))
        elif choice < 0.85 and feature.kind != "nominal" and not feature.domain.missing:
            formulas.append(Compare(minus(a, b), rng.choice(["<", "<=", "<="])))
        if rng.random() < 0.25:
            formulas.append(Within(a, random_domain(rng, feature.domain)))
    change = minus(Output(m, "B", 0), Output(m, "A", 0))
    claims = (
        [Compare(change, rng.choice(["<", "<=", "!="]))],
        [random_target(rng, m, "A"), random_target(rng, m, "B")],
        [random_target(rng, m, "A"), random_target(rng, n, "B")],
        [random_target(rng, m, "B")],
    )
    objective = rng.choice([None, change])
    return trial_of(seed, features, {"A": box, "B": box}, formulas + rng.choice(claims), objective)


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_merged_model_has_exactly_the_outputs_of_its_calls(kind):
    for seed in range(25):
        rng = Random(seed)
        features = random_features(rng, count=2, missing=0.15)
        box = tuple(feature.domain for feature in features)
        choices = [Interval(0, 0), Interval(low=0), Interval(high=0)]
        ties = {f: rng.choice(choices) for f in range(2) if not box[f].missing}
        layout = layout_of(box, box, ties, ordered=kind == "ensembles")
        m, n = two_models(rng, features, kind)
        calls = (m, "A"), (m, "B"), (n, rng.choice("AB"))
        merger = Merger(calls, ("A", "B"), layout)
        for joint in list(product(*map(values_of, layout.box(box, box))))[::3]:
            apart = Evaluator(dict(zip("AB", layout.points(joint), strict=True)))
            for term in (scaled(Output(*call, 0)) for call in calls):
                assert Evaluator({"A": joint}).value(merger.term(term)) == apart.value(term), seed


@pytest.mark.parametrize("kind", FAMILIES)
def test_two_models_on_one_instance_are_never_refused(kind):
    for seed in range(90):
        conforms(native, one_instance(seed, kind))


@pytest.mark.parametrize("kind", FAMILIES)
def test_two_tied_instances_are_never_refused(kind):
    for seed in range(60):
        conforms(native, two_instances(seed, kind))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    "model", [GradientBoostingClassifier(), RandomForestClassifier(), MLPClassifier(max_iter=5)]
)
def test_a_large_model_is_proved_to_agree_with_its_copy(model, load):
    inputs, classes = load(return_X_y=True, as_frame=True)
    model.set_params(random_state=0).fit(inputs, classes)
    text = "features from d instance X query q: verify m(X) = n(X)"
    spec = xdsl.parse(text, models={"m": model, "n": deepcopy(model)}, data={"d": inputs})
    assert spec.run(backend="native", timeout=60)["q"].status == "holds"


def test_ensembles_on_two_instances_over_reals_agree_with_smt():
    from xdsl.backends.smt.backend import create as create_smt

    for seed in range(40):
        agrees(native, create_smt(), two_instances(seed, "ensembles", continuous=True))


@pytest.mark.parametrize("family", ["rules", "ensemble", "network"])
def test_any_pair_is_answered_rightly_or_refused(family):
    answered = 0
    for seed in range(25):
        try:
            conforms(native, random_trial(seed, [family], "pair", objective=None))
        except Refusal:
            continue
        answered += 1
    assert answered >= 15
