import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


@pytest.fixture
def frame(xpl):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "customer_id": range(100, 300),
            "age": rng.integers(18, 80, 200),
            "debt ratio": rng.random(200).round(3),
            "branch": rng.choice([10, 20, 40], 200),
            "job": rng.choice(["clerk", "self-employed", "in"], 200),
        }
    )
    frame["class"] = np.where(frame.age / 80 > frame["debt ratio"], "good", "bad")
    frame.to_csv("people.csv", index=False)
    return frame


def nearest(xpl, spec):
    ran = xpl("run", spec, "--format", "json")
    assert ran.status == 0, ran.err
    (result,) = (r for r in json.loads(ran.out)["results"] if r["query"] == "nearest")
    return pd.DataFrame(result["answers"][0]["instances"].values()), result


def test_a_table_alone(xpl, frame):
    Path("q.xpl").write_text(xpl("init", "people.csv").out, encoding="utf-8")
    points, result = nearest(xpl, "q.xpl")
    assert list(points) == ["age", "debt ratio", "branch", "job"]
    assert result["id"] == 100
    assert xpl("fmt", "--check").status == 0
    assert xpl("init", "people.csv", "-o", "q.xpl").status == 2


def test_a_pickled_pipeline_and_a_table_with_gaps(xpl, frame):
    encoding = make_column_transformer(
        (StandardScaler(), ["age", "debt ratio"]), (OneHotEncoder(), ["branch", "job"])
    )
    model = make_pipeline(encoding, LogisticRegression()).fit(frame.iloc[:, 1:5], frame["class"])
    joblib.dump(model, "model.joblib")
    frame.assign(age=frame.age.mask(frame.index < 3)).to_csv("people.csv", index=False)
    Path("specs").mkdir()
    arguments = "init", "people.csv", "--model", "model.joblib", "-o", "specs/q.xpl"
    assert "--trust-pickle" in xpl(*arguments).err
    assert xpl(*arguments, "--trust-pickle").status == 0
    points, result = nearest(xpl, "specs/q.xpl")
    assert result["row"] == 3
    assert len(set(model.predict(points))) == 2


def test_a_model_without_names_and_a_regressor(xpl, frame):
    numbers = frame[["age", "debt ratio"]]
    frame[["customer_id", *numbers, "class"]].to_csv("numbers.csv", index=False)
    forest = RandomForestClassifier(5, random_state=0).fit(numbers.to_numpy(), frame["class"])
    ridge = Ridge().fit(numbers.to_numpy(), frame.age)
    for name, model in ("forest", forest), ("ridge", ridge):
        joblib.dump(model, "m.pkl")
        xpl("init", "numbers.csv", "--model", "m.pkl", "--trust-pickle", "-o", f"{name}.xpl")
        before, after = model.predict(nearest(xpl, f"{name}.xpl")[0].to_numpy())
        assert before != after
