"""How the whole command's time and memory grow with ten times the features or the trees."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks.measuring import XPL, markdown, time_and_memory
from benchmarks.setting import Setting
from xdsl.loaders.models.estimators import convert
from xdsl.loaders.models.json_format import dumps
from xdsl.results.wording import seconds_text

# With every feature frozen but one, the search itself is slight.
SPEC = """
data d = "d.csv" features from d model m = load("m.json")
instance F = d[0..19] instance CE where m(CE) != m(F) and same(F, CE except f0)
query q: minimize l1(F, CE)
"""


def features_and_trees(setting: Setting) -> str:
    lines = []
    for features, trees in setting.some([(30, 100), (300, 100), (30, 1000)]):
        inputs = pd.DataFrame(np.random.default_rng(0).random((1000, features))).add_prefix("f")
        model = ExtraTreesClassifier(trees, max_depth=6, random_state=0)
        model.fit(inputs, inputs.f0 > 0.5)
        with TemporaryDirectory() as name:
            folder = Path(name)
            inputs.to_csv(folder / "d.csv", index=False)
            (folder / "m.json").write_text(dumps(convert(model)), encoding="utf-8")
            (folder / "q.xpl").write_text(SPEC, encoding="utf-8")
            seconds, memory = min(time_and_memory(*XPL, folder / "q.xpl") for _ in range(2))
        lines.append([features, f"{trees:,}", seconds_text(seconds), f"{memory:.0f} MB"])
    return markdown(["Features", "Trees", "Whole command", "Memory"], lines)
