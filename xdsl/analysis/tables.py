"""`data`: a table with its target, its id and only the rows that its `where` keeps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from xdsl.analysis.formulas import formula
from xdsl.analysis.names import Dataset, Environment
from xdsl.analysis.terms import Context
from xdsl.errors import XplError, did_you_mean, located
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE
from xdsl.syntax import ast
from xdsl.syntax.files import folder_of

if TYPE_CHECKING:
    from xdsl.ir.domains import Feature
    from xdsl.loaders.rows import TableRows
    from xdsl.loaders.tables import Table


def dataset_of(data: ast.Data, env: Environment, frames: Mapping[str, object]) -> Dataset:
    origin = data.origin
    with located(origin.span):
        if isinstance(origin, ast.String):
            from xdsl.loaders.tables import read_table

            env.files.append(path := folder_of(data.span) / origin.text)
            read = partial(read_table, origin.text, folder_of(data.span))
            table = env.memory.recall(read, origin.text, of=path if path.is_file() else None)
            dataset = Dataset(table, table.default_target, None)
        elif origin.text == data.name.text and origin.text in frames:
            dataset = from_frame(frames[origin.text], origin.text, env)
        else:
            dataset = env.tables[origin]
    table = dataset.table
    if where := data.where:
        table = env.memory.recall(partial(_filtered, table, where), table, where.span.text)
    return Dataset(
        table,
        _column(table, data.target) if data.target else dataset.target,
        _column(table, data.identity) if data.identity else dataset.identity,
    )


def from_frame(frame: object, name: str, env: Environment) -> Dataset:
    from xdsl.loaders import tables

    return Dataset(
        env.memory.recall(lambda: tables.from_frame(frame, name), name, of=frame), None, None
    )


def rows_of(
    dataset: Dataset, features: Sequence[Feature], numbers: Sequence[int] | None = None
) -> TableRows:
    from xdsl.loaders.rows import TableRows

    numbers = range(dataset.table.height) if numbers is None else numbers
    return TableRows(dataset.table, features, numbers, dataset.identity)


def _column(table: Table, name: ast.Name | ast.String) -> str:
    if (column := table.find(name.text)) is None:
        cause = f"{table.name} has no column `{name.text}`"
        raise XplError(cause, name.span, did_you_mean(name.text, table.columns))
    return column


def _filtered(table: Table, where: ast.Expression) -> Table:
    """The formula reads the table's own columns, since the features may depend on its result."""
    from xdsl.loaders.inference import infer_feature

    env = Environment(other_names=table.columns)
    names = (node.text for node in ast.walk(where) if isinstance(node, ast.Name))
    columns = {name: table.find(name) for name in names}
    env.set_features(
        tuple(replace(infer_feature(table, c), name=name) for name, c in columns.items() if c)
    )
    with located(where.span):
        condition = formula(where, Context(env, BARE, closed=True))
        rows = rows_of(Dataset(table, None, None), env.features)
        kept = [
            row
            for row in rows.numbers
            for given in [rows.given(row)]
            if Evaluator({BARE: tuple(given[i] for i in range(len(given)))}).holds(condition)
        ]
    if not kept:
        raise XplError(f"no row of {table.name} meets this", where.span)
    return table.select(kept)
