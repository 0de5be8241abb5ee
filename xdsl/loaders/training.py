"""`train`: a model that is fitted to the target column of a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature
from xdsl.ir.models import Model
from xdsl.loaders.fitting import FAMILIES, Learner, as_matrix
from xdsl.loaders.inference import infer_feature
from xdsl.loaders.rows import TableRows
from xdsl.loaders.spelling import quoted
from xdsl.loaders.tables import Table

TASKS = ("classification", "regression")
MOST_CLASSES = 30  # that are taken for classes when they are whole numbers


def train(
    name: str,
    family: str,
    rows: TableRows,
    target: str,
    features: Sequence[Feature],
    parameters: Mapping[str, object],
) -> Model:
    table = rows.table
    inputs = [i for i in sorted(rows.features) if table.find(features[i].name) != target]
    if not inputs:
        raise XplError(
            f"no feature has a column in {table.name}, so there is nothing to learn from",
            hint="declare features with the names of its columns, or use `features from`",
        )
    settings = dict(parameters)
    outcome = _outcome(table, target, settings.pop("task", None))
    answers = TableRows(table, [outcome], rows.numbers).values(0, rows.numbers)
    if None in answers:
        hint = "fill it in, or leave such rows out of the table"
        raise table.fault(target, rows.numbers[answers.index(None)], "is missing", hint)
    if len(set(answers)) == 1:
        raise XplError(
            f"{quoted(target)} is {quoted(table.cell(target, rows.numbers[0]))} in every row of "
            f"{table.name}, so there is nothing to learn"
        )
    learner = Learner(FAMILIES[family], settings, features, inputs, outcome.labels)
    points = as_matrix(rows, rows.numbers, len(features), inputs)
    wanted = np.array(answers, dtype=int if outcome.labels else float)
    learner.fit(points, wanted)
    return replace(learner.model(name), accuracy=learner.score(points, wanted))


def _outcome(table: Table, target: str, task: object) -> Feature:
    """The target as a feature: nominal for a classifier, and a number for a regressor."""
    if task is not None and task not in TASKS:
        raise XplError(f"{quoted(task)} is not a task", hint=did_you_mean(task, TASKS))
    if task == "regression":
        return infer_feature(table, target, "real")
    if task is None and not (feature := infer_feature(table, target)).labels:
        count = len(set(table.column(target).numbers.values()))
        most = 2 if feature.kind == "real" else min(MOST_CLASSES, max(5, table.height // 2))
        if count > most:
            return feature
    return infer_feature(table, target, "nominal")
