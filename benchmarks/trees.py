"""Workloads 6, 13 and 14: one tree on adult, start-up, and a whole portfolio."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import xdsl
from benchmarks.measuring import XPL, agree, markdown, ratio_text, time_and_memory
from benchmarks.setting import Setting
from xdsl.loaders.models.estimators import convert
from xdsl.loaders.models.json_format import dumps
from xdsl.results.wording import seconds_text

NUMERIC = ["age", "education_num", "capital_gain", "capital_loss", "hours_per_week"]
NOMINAL = ["sex", "race", "workclass"]
EVERY_PATH = "with distinct = rule, limit = all"
# Seconds for REASONX itself, by case and depth. It is not on PyPI, so it does not run here.
REASONX: dict[str, dict[int, float]] = {
    "`l1`": {8: 4.2, 10: 21},
    "`linf`": {8: 17, 10: 79},
    "open F": {8: 6.7, 10: 27},
}


@cache
def _tree(setting: Setting, depth: int) -> tuple[Any, Any]:
    inputs, classes = setting.table("adult")
    nominal = [] if setting.quick else NOMINAL
    inputs = inputs if setting.quick else inputs[NUMERIC + NOMINAL]
    encoding = make_column_transformer((OneHotEncoder(), nominal), remainder="passthrough")
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
    return make_pipeline(encoding, tree).fit(inputs, classes), inputs


def every_path(setting: Setting) -> str:
    lines = []
    for depth in setting.some([8, 10]):
        model, inputs = _tree(setting, depth)
        rows = ", ".join(map(str, setting.some(range(0, 250, 50))))
        text = f"""
            features from d
            instance F = d[{rows}]
            instance CE where m(CE) != m(F)
            instance Open where same(F, Open except `{inputs.columns[0]}`) and m(Open) = m(F)
            query `l1`: minimize l0(F, CE: nominal) + l1(F, CE: numeric) {EVERY_PATH}
            query `linf`: minimize l0(F, CE: nominal) + linf(F, CE: numeric) {EVERY_PATH}
            query `open F`: minimize l1(Open, CE) {EVERY_PATH}
            query `project`: project CE with limit = all
        """
        for name in "l1", "linf", "open F", "project":
            # A new spec each time, so that the first row's time includes preparing the tree.
            ours, theirs = (
                xdsl.parse(text, models={"m": model}, data={"d": inputs}).run(name, backend=backend)
                for backend in ("auto", "clp")
            )
            for our, their in zip(ours, theirs, strict=True):
                a, b = ([answer.bound or 0 for answer in r.answers] for r in (our, their))
                agree(len(a) == len(b) and np.allclose(a, b), f"{name}, row {our.row}")
            own, clp = (fmean(result.seconds for result in run) for run in (ours, theirs))
            case = name if " " in name else f"`{name}`"
            quoted = REASONX.get(case, {}).get(depth)
            figures = [seconds_text(own), seconds_text(clp), ratio_text(clp / own)]
            figures += [f"{quoted} s", ratio_text(quoted / own)] if quoted else ["", ""]
            lines.append([f"Depth {depth}, {case}", *figures])
    return markdown(["", "xpl", "`--backend clp`", "Ratio", "REASONX, quoted", "Ratio"], lines)


def start_up(setting: Setting) -> str:
    loan = str(files("xdsl.specs") / "loan.xpl")
    commands = [(*XPL, loan), (sys.executable, "-c", "import numpy, lark")]
    runs = [[time_and_memory(*command)[0] for command in commands] for _ in setting.some(range(15))]
    ours, bare = map(median, zip(*runs, strict=True))
    header = ["`xpl run specs/loan.xpl`", '`python -c "import numpy, lark"`', "Times as long"]
    return markdown(header, [[seconds_text(ours), seconds_text(bare), ratio_text(ours / bare)]])


def portfolio(setting: Setting) -> str:
    model, inputs = _tree(setting, 8)
    lines = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        inputs.to_csv(folder / "d.csv", index=False)
        (folder / "m.json").write_text(dumps(convert(model)), encoding="utf-8")
        for count, jobs in (len(inputs) // 10, 1), (len(inputs), 1), (len(inputs), 2):
            (folder / "q.xpl").write_text(
                f'data d = "d.csv" features from d model m = load("m.json") '
                f"instance F = d[0..{count - 1}] instance CE where m(CE) != m(F) "
                "query q: minimize l1(F, CE)"
            )
            output = folder / f"{count}-{jobs}.jsonl"
            seconds, memory = time_and_memory(
                *XPL, folder / "q.xpl", "-o", output, "--jobs", str(jobs)
            )
            agree(
                output.read_text(encoding="utf-8").count('"solved"') == count, "a row is unsolved"
            )
            speed = f"{count / seconds:,.0f}"
            lines.append([f"{count:,}", jobs, seconds_text(seconds), speed, f"{memory:.0f} MB"])
        # Two cores seldom do twice the work of one, and this shows how much they can.
        with ThreadPoolExecutor() as pool:
            both = [
                pool.submit(time_and_memory, *XPL, folder / "q.xpl", "-o", folder / f"{n}.jsonl")
                for n in "ab"
            ]
        seconds = max(run.result()[0] for run in both)
        speed = f"{2 * count / seconds:,.0f}"
        lines.append([f"2 × {count:,}", "two commands at once", seconds_text(seconds), speed, ""])
    return markdown(["Rows", "Jobs", "Whole command", "Rows a second", "Largest process"], lines)
