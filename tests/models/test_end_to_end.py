"""From a fitted model to contrasts that its own `predict` confirms, on awkward numbers."""

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import xdsl

pytestmark = pytest.mark.filterwarnings("ignore")

SPEC = """
data d = "d.csv"
feature price: real in 0..100 step 0.01 or missing
features from d
model m = load("m.json")
instance F = d[0..7]
instance CE where m(CE) != m(F)
query nearest: minimize l1(F, CE)
"""


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(max_depth=6, random_state=0),
        RandomForestClassifier(5, max_depth=4, random_state=0),
        LogisticRegression(),
        SVC(kernel="linear"),
        XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1),
        LGBMClassifier(n_estimators=5, num_leaves=6, n_jobs=1, verbose=-1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_closest_contrasts_flip_the_library(estimator, xpl):
    random = np.random.default_rng(0)
    units = random.random((4, 200))
    frame = pd.DataFrame(
        {
            "price": np.where(random.random(200) < 0.1, np.nan, (100 * units[0]).round(2)),
            "trace": 1e-9 * units[1],
            "time": (1.7e12 + 1e6 * units[2]).round(),
            "home": np.where(units[3] < 0.5, "own", "rent"),
        }
    )
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = make_column_transformer((OneHotEncoder(), ["home"]), remainder=numbers)
    model = make_pipeline(encoder, estimator).fit(frame, units.sum(axis=0) > 2)
    frame.to_csv("d.csv", index=False)
    joblib.dump(model, "m.joblib")
    assert xpl("import", "m.joblib", "--trust-pickle", "-o", "m.json").status == 0
    answers = [result.answers[0] for result in xdsl.parse(SPEC).run()]
    contrasts = pd.DataFrame([answer.instances["CE"] for answer in answers])[frame.columns]
    assert (model.predict(contrasts) != model.predict(frame[:8])).all()
