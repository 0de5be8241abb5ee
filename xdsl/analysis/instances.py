"""`instance`: the values that it fixes, or the rows that do."""

from __future__ import annotations

from itertools import chain

from xdsl.analysis import literals
from xdsl.analysis.names import AlreadyReported, Environment
from xdsl.analysis.tables import rows_of
from xdsl.errors import XplError, located
from xdsl.ir.domains import Value
from xdsl.ir.spec import EARLIER, Given, Instance, Rows
from xdsl.syntax import ast


def instance_of(declaration: ast.Instance, env: Environment) -> Instance:
    """Without its conditions, which may read other instances and models."""
    name, values, span = declaration.name.text, declaration.values, declaration.span
    if name == EARLIER:
        raise XplError("`earlier` stands for an earlier answer", hint="choose another name")
    if not isinstance(values, ast.Rows):
        return Instance(name, _given(values, env) if values else {}, span=span)
    with located(values.span):
        rows = table_rows(values.table, env, values.picks)
        several = values.picks is None or len(values.picks) > 1
        several = several or any(isinstance(pick, ast.Range) for pick in values.picks or ())
        given = {} if several else rows.given(rows.numbers[0])
    return Instance(name, given, rows, several, span=span)


def table_rows(
    name: ast.Name, env: Environment, picks: tuple[ast.Expression | ast.Range, ...] | None = None
) -> Rows:
    dataset = env.tables[name]
    if not env.features_complete:
        raise AlreadyReported
    height = dataset.table.height
    numbers = dict.fromkeys(chain.from_iterable(_numbers(pick, height) for pick in picks or ()))
    rows = rows_of(dataset, env.features, list(numbers) or None)
    if not rows.features:
        hint = f"write `features from {name.text}`"
        raise XplError(f"no column of {dataset.table.name} is a feature", name.span, hint)
    return rows


def _numbers(pick: ast.Expression | ast.Range, height: int) -> range:
    first, last = (pick.low, pick.high) if isinstance(pick, ast.Range) else (pick, pick)
    numbers = range(literals.natural(first), literals.natural(last) + 1)
    if not numbers:
        raise XplError("this range holds no row", pick.span, "write the lower bound first")
    if numbers[-1] >= height:
        hint = f"the table has {height:,} rows, counted from 0"
        raise XplError(f"there is no row {numbers[-1]}", last.span, hint)
    return numbers


def _given(values: ast.Map, env: Environment) -> Given:
    given: dict[int, Value] = {}
    for key, value in values.entries:
        if not isinstance(key, ast.Name | ast.String):
            hint = f"if that is its name, write `{key.span.text}` in backquotes"
            raise XplError("expected the name of a feature", key.span, hint)
        with env.report.catching(key.span):
            if (feature := env.feature(key)) in given:
                raise XplError(f"`{key.text}` is given twice", key.span)
            given[feature] = None  # so that a bad value does not make the feature look open
            given[feature] = literals.feature_value(value, env.features[feature])
    return given
