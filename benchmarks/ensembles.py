"""Workloads 7 to 12: boosted trees and forests, against the peers on PyPI."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import minmax_scale

import xdsl
from benchmarks.measuring import Comparison, agree, ask, compared, comparison_table, timed
from benchmarks.peers import Contrast, Ocean, PyXai, Veritas
from benchmarks.setting import Setting, varying

SETS = ("wdbc", "ionosphere", "spambase")
ROWS = range(0, 250, 50)


@cache
def _fitted(setting: Setting, name: str, family: str, trees: int, depth: int) -> tuple[Any, Any]:
    """The peers cannot weigh features, so every column runs from 0 to 1."""
    from xgboost import XGBClassifier

    inputs, classes = setting.table(name)
    text = inputs.select_dtypes(exclude="number")
    inputs = varying(inputs.assign(**{c: pd.factorize(text[c], sort=True)[0] for c in text}))
    inputs = pd.DataFrame(minmax_scale(inputs).clip(0, 1)).add_prefix("f")
    kind = XGBClassifier if family == "boosted" else RandomForestClassifier
    model = kind(n_estimators=5 if setting.quick else trees, max_depth=depth, random_state=0)
    return model.fit(inputs, pd.factorize(classes, sort=True)[0]), inputs


def _stand_in(model: Any, inputs: Any, rows: Sequence[int], query: str) -> list[xdsl.Result]:
    """The quick mode has no peers, so it compares with a solver."""
    return ask(model, inputs, rows, query, backend="milp", solver="HIGHS")


def _reasons(setting: Setting, family: str, trees: int, depth: int) -> str:
    cases = []
    for name in setting.some(SETS):
        model, inputs = _fitted(setting, name, family, trees, depth)
        ours = ask(model, inputs, rows := setting.some(ROWS), "abduce m(F)")
        if setting.quick:
            solved = _stand_in(model, inputs, rows, "abduce m(F)")
            agree([r.answers for r in solved] == [r.answers for r in ours], name)
            cases.append(compared(name, ours, [result.seconds for result in solved]))
            continue
        peer = PyXai(model)
        theirs = [timed(peer.reason, inputs.to_numpy()[row]) for row in rows]
        sizes = fmean(r.size or 0 for r in ours), fmean(len(reason or ()) for reason, _ in theirs)
        case = "{} (size {:.1f}, against {:.1f})".format(name, *sizes)
        cases.append(compared(case, ours, [seconds for _, seconds in theirs]))
    return comparison_table("PyXAI", cases)


def _contrasts(
    setting: Setting, name: str, norm: str, shape: tuple[str, int, int], rows: Sequence[int] = ROWS
) -> Comparison:
    model, inputs = _fitted(setting, name, *shape)
    rows, query = setting.some(rows), f"minimize {norm}(F, CE)"
    ours = ask(model, inputs, rows, query, timeout=setting.patience)
    points = pd.DataFrame([result.answers[0].instances["CE"] for result in ours])  # type: ignore[index]
    wanted = model.predict(points.astype(float))
    agree(
        all(wanted != model.predict(inputs.iloc[list(rows)])), f"{name}: a contrast does not flip"
    )
    if setting.quick:
        solved = _stand_in(model, inputs, rows, query)
        agree(
            np.allclose([r.value or 0 for r in solved], [r.value or 0 for r in ours], atol=1e-5),
            name,
        )
        return compared(name, ours, [result.seconds for result in solved])
    peer = Ocean(model, inputs) if norm == "l1" else Veritas(model)
    # With several classes, the peer is told which one is nearest, which only helps it.
    theirs = [
        timed(peer.closest, inputs.to_numpy()[row], int(label), setting.patience)
        for row, label in zip(rows, wanted, strict=True)
    ]
    for result, (claim, _) in zip(ours, theirs, strict=True):
        assert claim is not None
        agree(_consistent(result, claim), f"{name}, row {result.row}: {claim}\n{result}")
    unfinished = sum(claim is None or not claim.finished for claim, _ in theirs)
    return compared(name, ours, [seconds for _, seconds in theirs], unfinished)


def _consistent(result: xdsl.Result, claim: Contrast) -> bool:
    """Neither's point is below the other's bound, to the peers' precision."""
    (answer,) = result.answers
    found = np.inf if claim.distance is None else claim.distance
    return found >= (answer.bound or 0) - 1e-4 and (answer.value or 0) >= claim.bound - 1e-4


def _on_each_set(setting: Setting, norm: str, shape: tuple[str, int, int]) -> str:
    cases = [_contrasts(setting, name, norm, shape) for name in setting.some(SETS)]
    return comparison_table("OCEAN" if norm == "l1" else "Veritas", cases)


def boosted_reasons(setting: Setting) -> str:
    return _reasons(setting, "boosted", 50, 4)


def boosted_l1(setting: Setting) -> str:
    return _on_each_set(setting, "l1", ("boosted", 50, 4))


def boosted_linf(setting: Setting) -> str:
    return _on_each_set(setting, "linf", ("boosted", 50, 4))


def forest_reasons(setting: Setting) -> str:
    return _reasons(setting, "forest", 100, 6)


def forest_contrasts(setting: Setting) -> str:
    shape = "forest", 100, 6
    return "\n".join(
        f"`{norm}`:\n\n{_on_each_set(setting, norm, shape)}" for norm in ("l1", "linf")
    )


def production(setting: Setting) -> str:
    shapes = [("adult", ("boosted", 300, 6)), ("pendigits", ("boosted", 50, 4))]
    cases = [
        _contrasts(setting, name, "l1", shape, ROWS[:3]) for name, shape in setting.some(shapes)
    ]
    return comparison_table("OCEAN", cases)
