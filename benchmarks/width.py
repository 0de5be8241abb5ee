"""Every kind of query on every kind of model, and every back end, against no baseline."""

from __future__ import annotations

import warnings
from functools import cache
from statistics import fmean
from typing import Any

from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import xdsl
from benchmarks.measuring import markdown, timed
from benchmarks.setting import Setting
from xdsl.results.wording import seconds_text

LIMIT = 10  # seconds for one row
MODELS = {
    "Tree, depth 10": DecisionTreeClassifier(max_depth=10),
    "Linear": LogisticRegression(),
    "Boosted, 50 × 4": GradientBoostingClassifier(n_estimators=50, max_depth=4),
    "Boosted, 300 × 6": GradientBoostingClassifier(n_estimators=300, max_depth=6),
    "Forest, 100 × 6": RandomForestClassifier(100, max_depth=6),
    "Network, 20": MLPClassifier((20,), max_iter=50),
}
QUERIES = {
    "`abduce`": "abduce m(F)",
    "smallest": "abduce m(F) with minimal = cardinality",
    "`limit = 10`": "abduce m(F) with limit = 10",
    "`within`": "abduce m(F) with within = 0.1",
    "`inflate`": "abduce m(F) with inflate = true",
    "`ranked`": "abduce m(F) with ranked = true",
    "`contrast`": "contrast m(F)",
    "`attribute`": "attribute m(F)",
    "`minimize`": "minimize l1(F, CE)",
    "`limit = 3`": "minimize l1(F, CE) with limit = 3",
    "`distinct` formula": "minimize l1(F, CE) with limit = 3, distinct = l1(CE, earlier) >= 0.2",
    "coupled features": "minimize l1(F, CE) where CE.{a} + CE.{b} <= F.{a} + F.{b}",
    "conflict": "minimize l1(F, CE) where same(F, CE except {a}) and l1(F, CE) <= 0",
    "`project` two": "project CE.{a}, CE.{b} where same(F, CE except {a}, {b})",
    "`verify` a pair": "verify m(A) = m(F) implies m(B) = m(F) "
    "where same(A, B except {b}) and B.{b} >= A.{b}",
}


@cache
def _spec(setting: Setting, name: str) -> xdsl.Spec:
    inputs, classes = setting.table("adult")
    inputs, classes = inputs[:5000], classes[:5000]
    text = list(inputs.select_dtypes(exclude="number"))
    encoding = make_column_transformer((OneHotEncoder(), text), remainder=StandardScaler())
    estimator: Any = MODELS[name]
    with warnings.catch_warnings(action="ignore"):
        model = make_pipeline(encoding, estimator.set_params(random_state=0)).fit(inputs, classes)
    a, *_, b = (f"`{column}`" for column in inputs.select_dtypes("number"))
    queries = (f"query q{n}: {q.format(a=a, b=b)}" for n, q in enumerate(QUERIES.values()))
    declarations = "features from d instance F = d[7, 27, 57] instance CE where m(CE) != m(F)"
    source = "\n".join([declarations, "instance A instance B", *queries])
    spec = xdsl.parse(source, models={"m": model}, data={"d": inputs})
    spec.run("q0")  # prepares the model
    return spec


def _cell(spec: xdsl.Spec, query: str, **how: Any) -> str:
    results = spec.run(f"q{list(QUERIES).index(query)}", timeout=LIMIT, **how)
    late = sum(result.status == "timeout" for result in results)
    mean = seconds_text(fmean(result.seconds for result in results))
    return mean + f" ({late} unfinished)" * bool(late)


def queries(setting: Setting) -> str:
    names = setting.some(list(MODELS))
    rows = [[query, *(_cell(_spec(setting, name), query) for name in names)] for query in QUERIES]
    return markdown(["", *names], rows)


def back_ends(setting: Setting) -> str:
    rows = []
    for name in setting.some(["Tree, depth 10", "Boosted, 50 × 4", "Network, 20"]):
        spec = _spec(setting, name)
        for query in "`abduce`", "`minimize`":
            cells = [_cell(spec, query, backend=backend) for backend in ("smt", "milp", "clp")]
            compiling = timed(spec.compile, "smt", f"q{list(QUERIES).index(query)}")[1] / 3
            figures = *cells, _cell(spec, query, solver="HIGHS"), seconds_text(compiling)
            rows.append([f"{name}, {query}", *figures])
    return markdown(["", "`smt`", "`milp`", "`clp`", "HiGHS", "`compile`"], rows)
