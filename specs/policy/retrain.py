"""Makes the suite's table and models. The applicants are generated: none is a real person."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from xdsl.loaders.models.estimators import convert
from xdsl.loaders.models.json_format import dumps

INPUTS = ["income", "debt", "years_employed", "late_payments", "housing"]


def applicants(count: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.integers(15, 120, count) * 1000,
            "debt": random.integers(0, 120, count) * 500,
            "years_employed": random.integers(0, 25, count),
            "late_payments": random.poisson(1, count).clip(0, 6),
            "housing": pd.Categorical(random.choice(["rent", "own", "family"], count)),
            "sex": random.choice(["female", "male"], count),
        }
    )
    merit = (table.income - 1.2 * table.debt) / 15_000 + table.years_employed / 8
    merit += 1.5 * (table.housing == "own") - 1.2 * table.late_payments
    table["outcome"] = np.where(merit + random.normal(0, 0.8, count) > 2, "good", "bad")
    table["years_employed"] = table.years_employed.astype("Int64").mask(random.random(count) < 0.1)
    return table


def model_text(table: pd.DataFrame, monotone: bool = True) -> str:
    model = HistGradientBoostingClassifier(
        max_iter=12,
        max_depth=3,
        learning_rate=0.4,
        monotonic_cst={"income": 1, "debt": -1, "late_payments": -1} if monotone else None,
    )
    return dumps(convert(model.fit(table[INPUTS], table.outcome)))


if __name__ == "__main__":
    folder = Path(__file__).parent
    applicants(40, seed=0).to_csv(folder / "applicants.csv", index=False)
    (folder / "previous.json").write_text(model_text(applicants(2000, seed=1)), encoding="utf-8")
    (folder / "current.json").write_text(model_text(applicants(4000, seed=2)), encoding="utf-8")
