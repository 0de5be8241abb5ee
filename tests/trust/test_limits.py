"""Past a limit the refusal is quick and clear, and within the limits nothing overflows."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import xdsl

# The command, with 10 s of processor time and 1 GB of data.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from xdsl.cli.main import main
sys.exit(main(["run", "q.xpl"]))
"""
HEAD = "feature x: real in 0..1\ninstance A\n"
DOUBLING = "".join(f"distance d{i + 1}(a) = d{i}(a) + abs(d{i}(a))\n" for i in range(60))
TOO_MUCH = {
    "over the limit": "#" * 10_000_001,
    "nest more than": "query q: minimize " + "(" * 10**5,
    "nested too deeply": "query q: minimize " + "-" * 10**4 + "A.x",
    "too large": "query q: minimize A.x + 1e999999999999",
    "digits": "query q: minimize A.x + " + "9" * 10**6,
    "times at most": "query q: verify " + " iff ".join(["A.x > 0"] * 60),
    "20,000 parts": f"distance d0(a) = a.x\n{DOUBLING}query q: minimize d60(A)",
    "include each other": 'use "0.xpl"',
    "is larger than": 'model m = load("huge.json")',
}


@pytest.mark.parametrize("cause", TOO_MUCH)
def test_a_refusal_comes_within_a_cap_on_memory_and_time(cause, tmp_path):
    (tmp_path / "q.xpl").write_text(HEAD + TOO_MUCH[cause])
    for depth in range(60):
        (tmp_path / f"{depth}.xpl").write_text(f'use "{depth + 1}.xpl"')
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(2**32)
    ran = subprocess.run(
        [sys.executable, "-c", CAPPED], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 2 and cause in ran.stderr, ran.stderr[:500]


@pytest.mark.parametrize("backend", ["auto", "smt", "milp", "clp"])
def test_a_tree_deeper_than_the_stack(backend):
    depth = sys.getrecursionlimit() + 100
    rows, classes = pd.DataFrame({"x": range(depth)}), np.arange(depth) % 2
    tree = DecisionTreeClassifier().fit(rows, classes)
    assert tree.get_depth() > sys.getrecursionlimit()
    spec = xdsl.parse(
        f"""features from d instance F = d[{depth - 3}]
        instance CE where m(CE) != m(F) and CE.x >= F.x
        query why: abduce m(F) query nearest: minimize l1(F, CE)""",
        models={"m": tree},
        data={"d": rows},
    )
    why, nearest = spec.run(backend=backend)
    assert why.answers[0].features == {"x": depth - 3}
    assert nearest.answers[0].changes == {"CE.x": (depth - 3, depth - 2)}


def test_long_formulas():
    total = " + ".join(["A.x"] * 3000)
    choices = " or ".join(f"A.x = {i}/4000" for i in range(1, 3001))
    spec = xdsl.parse(f"{HEAD}query q: maximize {total} where {choices}")
    assert spec.run()["q"].value == 2250
