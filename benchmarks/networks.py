"""Workloads 1 to 5, and the abduction paper's Table 1: ReLU networks against HiGHS."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import xdsl
from benchmarks.highs_baseline import HighsBaseline
from benchmarks.measuring import Comparison, agree, ask, compared, comparison_table, markdown, timed
from benchmarks.setting import Setting, varying
from xdsl.results.wording import seconds_text

TABLE_1 = (
    *("australian", "auto", "backache", "breast-cancer", "cleve", "cleveland"),
    *("glass", "glass2", "heart-statlog", "hepatitis", "spect", "voting"),
)
SUBSET = "abduce m(F) with order = declared"
SMALLEST = "abduce m(F) with minimal = cardinality"


@dataclass(frozen=True)
class Fitted:
    model: Any  # a scaler and a network
    inputs: Any
    accuracy: float

    def sample(self, count: int) -> list[int]:
        return list(range(0, len(self.inputs), len(self.inputs) // count))[:count]


@cache
def fitted(setting: Setting, name: str, layers: tuple[int, ...] = (15,)) -> Fitted:
    inputs, classes = setting.table(f"table1/{name}")
    inputs = varying(inputs)
    network = MLPClassifier(layers, max_iter=100 if setting.quick else 2000, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model = make_pipeline(MinMaxScaler(), network).fit(inputs, classes)
    return Fitted(model, inputs, model.score(inputs, classes))


def _against_highs(setting: Setting, case: str, net: Fitted, task: str, count: int) -> Comparison:
    """`task` is `subset`, `smallest`, `l1` or `linf`."""
    rows = net.sample(2 if setting.quick else count)
    query = {"subset": SUBSET, "smallest": SMALLEST}.get(task, f"minimize {task}(F, CE)")
    ours = ask(net.model, net.inputs, rows, query, timeout=setting.patience)
    norm: Any = task if task.startswith("l") else None
    highs = HighsBaseline(net.model[-1], norm, time_limit=setting.patience)
    solve = {"subset": highs.abduce, "smallest": highs.smallest}.get(task, highs.closest)
    theirs = [timed(solve, row) for row in net.model[0].transform(net.inputs)[rows]]
    for result, (reply, _) in zip(ours, theirs, strict=True):
        if reply is not None and result.status != "timeout":
            agree(_same(task, result, reply, net), f"{case}, row {result.row}: {reply}\n{result}")
    return compared(case, ours, [s for _, s in theirs], sum(r is None for r, _ in theirs))


def _same(task: str, result: xdsl.Result, reply: Any, net: Fitted) -> bool:
    if task == "subset":
        return list(result.answers[0].features or ()) == list(net.inputs.columns[reply])
    if task == "smallest":
        return result.size == len(reply)
    return bool(np.isclose(np.inf if result.value is None else result.value, reply, atol=1e-5))


def _on_table_1(setting: Setting, task: str, count: int) -> str:
    names = setting.some(TABLE_1)
    cases = [_against_highs(setting, name, fitted(setting, name), task, count) for name in names]
    return comparison_table("HiGHS", cases)


def subset_minimal(setting: Setting) -> str:
    return _on_table_1(setting, "subset", 10)


def smallest(setting: Setting) -> str:
    return _on_table_1(setting, "smallest", 3)


def closest(setting: Setting) -> str:
    return "\n".join(f"`{norm}`:\n\n{_on_table_1(setting, norm, 10)}" for norm in ("l1", "linf"))


def wide_and_deep(setting: Setting) -> str:
    cases = [
        _against_highs(
            setting, f"{name}, {shape}, `{task}`", fitted(setting, name, layers), task, 3
        )
        for name in setting.some(["heart-statlog", "australian"])
        for shape, layers in setting.some([("64 units", (64,)), ("2 × 20", (20, 20))])
        for task in ("subset", "l1", "linf")
    ]
    return comparison_table("HiGHS", cases)


def mnist(setting: Setting) -> str:
    inputs, digits = setting.table("mnist-137")
    inputs, digits = inputs[digits.isin([1, 3])], digits[digits.isin([1, 3])]
    scaler = MinMaxScaler().fit(inputs[:2] * 0 + np.array([[0], [255]]))
    with warnings.catch_warnings(action="ignore"):
        network = MLPClassifier((20,), random_state=0).fit(scaler.transform(inputs), digits)
    side = round(inputs.shape[1] ** 0.5)
    offsets = np.abs(np.indices((side, side)) - (side - 1) / 2).max(axis=0).ravel()
    outside_in = ", ".join(inputs.columns[np.argsort(-offsets, kind="stable")])
    orders = {"Top left first": "declared", "Border first": f"[{outside_in}]", "Dark first": "F"}
    model, rows = make_pipeline(scaler, network), setting.some(range(0, len(inputs), 50))
    runs = {
        name: ask(model, inputs, rows, f"abduce m(F) with order = {order}", ": real in 0..255")
        for name, order in orders.items()
    }
    rows_of_table = [[name, _sizes(results), _times(results)] for name, results in runs.items()]
    return markdown(["Pixels dropped", "Size", "Time"], rows_of_table)


def table_1(setting: Setting) -> str:
    lines = []
    for name in setting.some(TABLE_1):
        net = fitted(setting, name)
        every = setting.some(range(len(net.inputs)))
        subsets, least = (ask(net.model, net.inputs, every, query) for query in (SUBSET, SMALLEST))
        agree(all(r.status == "solved" for r in (*subsets, *least)), f"{name} is unfinished")
        solvers = []
        for backend in "smt", "milp":
            rows = setting.some(net.sample(2))
            sample = ask(
                net.model, net.inputs, rows, SUBSET, backend=backend, timeout=setting.patience
            )
            for result in (r for r in sample if r.status == "solved"):
                agree(result.answers == subsets[result.row or 0].answers, f"{name} on {backend}")
            late = any(result.status == "timeout" for result in sample)
            solvers.append("over " * late + seconds_text(fmean(r.seconds for r in sample)))
        shape = f"{name} ({len(net.inputs)} × {net.inputs.shape[1]})"
        figures = _sizes(subsets), _times(subsets), *solvers, _sizes(least), _times(least)
        lines.append([shape, f"{net.accuracy:.0%}", *figures])
    header = ["Minimal: size", "Time", "`smt`", "`milp`", "Smallest: size", "Time"]
    return markdown(["Set (rows × features)", "Accuracy", *header], lines)


def _sizes(results: Sequence[xdsl.Result]) -> str:
    sizes = [result.size or 0 for result in results]
    return f"{min(sizes)} / {fmean(sizes):.1f} / {max(sizes)}"


def _times(results: Sequence[xdsl.Result]) -> str:
    seconds = [result.seconds for result in results]
    return " / ".join(map(seconds_text, (min(seconds), fmean(seconds), max(seconds))))
