"""The faults that users report of other explainers, judged by the library's own `predict`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import xdsl

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "age": rng.integers(18, 80, 300),
        "income": rng.uniform(0, 9e4, 300),
        "debt": rng.uniform(0, 3e4, 300),
        "job": rng.choice(["clerk", "cook", "nurse"], 300),
    }
)
STANDING = TABLE.income - 2 * TABLE.debt + 2e4 * (TABLE.job == "nurse") + rng.normal(0, 1e4, 300)
CONTRAST = """features from d instance F = d[0..14] instance CE where m(CE) != m(F)
query q: minimize l1(F, CE)"""


def encoded(table):
    return pd.get_dummies(table.astype({"job": pd.CategoricalDtype(["clerk", "cook", "nurse"])}))


@pytest.fixture(
    scope="module",
    params=[
        RandomForestClassifier(10, max_depth=4, random_state=0),
        make_pipeline(StandardScaler(), MLPClassifier((8,), solver="lbfgs", random_state=0)),
    ],
    ids=["forest", "network"],
)
def model(request):
    return request.param.fit(encoded(TABLE), STANDING > 2e4)


def flipped(model, where="", table=TABLE):
    """The rows that have a contrast, and those contrasts as JSON has them. Each must flip."""
    results = xdsl.parse(f"{CONTRAST} {where}", models={"m": model}, data={"d": table}).run()
    answers = [r["answers"][0] for r in json.loads(results.to_json())["results"] if r["answers"]]
    rows, points = (
        pd.DataFrame([a["instances"][n] for a in answers])[[*TABLE]] for n in ("F", "CE")
    )
    assert len(answers) > 5
    assert (model.predict(encoded(rows)) != model.predict(encoded(points))).all()
    return rows, points


def test_a_contrast_still_flips_as_the_text_rounds_it(model):
    for result in xdsl.parse(CONTRAST, models={"m": model}, data={"d": TABLE}).run():
        point = dict(row := result.answers[0].instances["F"])
        for name, *_, new in (line.split() for line in str(result).splitlines() if "→" in line):
            point[name] = new if name == "job" else float(new.replace(",", ""))
        assert len(set(model.predict(encoded(pd.DataFrame([row, point]))))) == 2


def test_a_frozen_feature_stays(model):
    rows, points = flipped(model, "where same(F, CE: income, job)")
    assert rows[["income", "job"]].equals(points[["income", "job"]])


def test_one_hot_columns_are_one_category(model):
    rows, points = flipped(model, "where CE.job != F.job")
    assert (rows.job != points.job).all()
    assert (encoded(points).filter(like="job_").sum(axis=1) == 1).all()


def test_a_range_and_a_relation_hold(model):
    _, points = flipped(model, "where CE.age in 30..40 and 4 * CE.debt <= CE.income")
    assert points.age.between(30, 40).all() and (4 * points.debt <= points.income).all()


def test_columns_in_another_order(model):
    _, usual = flipped(model)
    _, reordered = flipped(model, table=TABLE.iloc[:, ::-1])
    assert np.allclose(usual.income, reordered.income) and usual.job.equals(reordered.job)


@pytest.mark.parametrize("backend", ["auto", "smt", "milp", "clp"])
def test_an_unreachable_class_is_infeasible(backend):
    classes = np.where(TABLE.index == 0, 2, STANDING > 2e4)
    forest = RandomForestClassifier(5, min_samples_leaf=30, random_state=0)
    text = (
        "features from d instance F = d[0] instance CE query q: minimize l1(F, CE) where m(CE) = 2"
    )
    spec = xdsl.parse(text, models={"m": forest.fit(encoded(TABLE), classes)}, data={"d": TABLE})
    assert spec.run(backend=backend, timeout=60)["q"].status == "infeasible"


def test_early_stopping_and_a_base_score_for_each_class():
    classes, inputs = np.digitize(STANDING, [-2e4, 5e3]), encoded(TABLE)
    booster = XGBClassifier(early_stopping_rounds=5, learning_rate=0.8, max_depth=3, n_jobs=1)
    booster.fit(
        inputs[:200], classes[:200], eval_set=[(inputs[200:], classes[200:])], verbose=False
    )
    assert booster.best_iteration + 1 < booster.get_booster().num_boosted_rounds()
    assert len(set(booster.intercept_)) == 3
    flipped(booster)


def test_answers_are_the_same_from_run_to_run(xpl, model):
    TABLE.to_csv("d.csv", index=False)
    joblib.dump(model, "m.joblib")
    assert xpl("import", "m.joblib", "--trust-pickle", "-o", "m.json").status == 0
    Path("q.xpl").write_text(
        f'data d = "d.csv" model m = load("m.json") {CONTRAST} with limit = 3 '
        "query why: abduce m(F) with limit = 3 query few: contrast m(F) with minimal = cardinality"
    )

    def answers(seed):
        command = sys.executable, "-m", "xdsl", "run", "q.xpl", "--format", "jsonl"
        lines = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})
        return [json.loads(line)["answers"] for line in lines.splitlines()]

    assert answers("1") == answers("2")


@pytest.mark.parametrize(("version", "status"), [("1.0.2", 2), ("1.5.1", 0)])
def test_a_model_saved_by_another_version_is_named(xpl, monkeypatch, version, status):
    booster = GradientBoostingClassifier(n_estimators=3).fit(encoded(TABLE), STANDING > 2e4)
    with monkeypatch.context() as older:
        older.setattr("sklearn.base.__version__", version)
        joblib.dump(booster, "m.joblib")
    ran = xpl("import", "m.joblib", "--trust-pickle", "-o", "m.json")
    assert version in ran.err and ran.status == status and Path("m.json").exists() == (not status)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ("catboost_like", "needs the module `catboost_like`"),
        ("sklearn.renamed", "other versions"),
        ("_renamed", "other versions"),
    ],
)
def test_a_pickle_asks_only_for_what_can_be_installed(xpl, module, cause):
    Path("m.pkl").write_bytes(b"\x80\x02c" + module.encode() + b"\nModel\n.")
    ran = xpl("import", "m.pkl", "--trust-pickle", "-o", "m.json")
    assert ran.status == 2 and cause in ran.err
