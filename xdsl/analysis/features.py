"""`feature` and `features from`: the spec's features, in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from math import inf
from typing import cast, get_args

from xdsl.analysis import literals
from xdsl.analysis.names import Environment, Namespace
from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Choice, Feature, Grid, Kind, Label, between, label_key
from xdsl.ir.numbers import Bound, Number, whole
from xdsl.syntax import ast

_OTHER_WORDS = {
    **dict.fromkeys(["float", "double", "number", "numeric", "continuous"], "`real`"),
    **dict.fromkeys(["string", "text", "category", "categorical", "enum"], "`nominal {a, b}`"),
    **dict.fromkeys(["bool", "boolean", "binary"], "`nominal {no, yes}` or `int in 0..1`"),
}


def features_of(statements: Sequence[ast.Statement], env: Environment) -> tuple[Feature, ...]:
    """The columns of tables come first, in their order, whether they are declared or inferred."""
    errors_before = len(env.report.errors)
    declared: Namespace[Feature] = Namespace("feature", env.report)
    for statement in statements:
        if isinstance(statement, ast.Feature):
            with env.report.catching(statement.span):
                define = partial(_declared, statement.name.text, statement.domain)
                declared.declare(statement.name, define)
    by_hand = declared.resolve_declared()
    features: dict[str, Feature] = {}
    for statement in statements:
        if isinstance(statement, ast.FeaturesFrom):
            with env.report.catching(statement.span):
                known = [*by_hand, *features.values()]
                features |= {f.name: f for f in _from_table(statement, known, env)}
    env.features_complete = len(env.report.errors) == errors_before
    return tuple((features | {feature.name: feature for feature in by_hand}).values())


def _from_table(
    statement: ast.FeaturesFrom, known: Sequence[Feature], env: Environment
) -> list[Feature]:
    from xdsl.loaders.inference import infer_feature

    dataset, domain = env.tables[statement.table], statement.domain
    by_column = {dataset.table.find(feature.name): feature for feature in known}
    infer = env.memory.recall(lambda: cache(partial(infer_feature, dataset.table)), dataset.table)
    features = []
    for column in dataset.table.columns:
        if column in by_column:
            features.append(by_column[column])
        elif column in (dataset.target, dataset.identity):
            continue
        elif domain is not None and domain.values is not None:
            features.append(_declared(column, domain))
        elif domain is not None and domain.step is not None:
            raise XplError("a step needs a range to start from", domain.step.span)
        else:
            feature = infer(column, _kind(domain) if domain else None)
            if domain is not None and domain.or_missing:
                feature = replace(feature, domain=replace(feature.domain, missing=True))
            width = _width(feature.kind, feature.domain.low, feature.domain.high)
            features.append(replace(feature, width=width, span=statement.span))
    return features


def _kind(domain: ast.Domain) -> Kind:
    if ours := _OTHER_WORDS.get(domain.kind.text.lower()):
        cause = f"`{domain.kind.text}` is no kind of feature"
        raise XplError(cause, domain.kind.span, f"did you mean {ours}?")
    return cast(Kind, literals.word(domain.kind, get_args(Kind)))


def _declared(name: str, domain: ast.Domain) -> Feature:
    kind, values = _kind(domain), domain.values
    if kind in ("nominal", "ordinal"):
        if not isinstance(values, ast.Set) or not values.items or domain.step:
            hint = f"write `{kind} {{a, b}}`"
            raise XplError(f"a {kind} feature takes a list of categories", domain.span, hint)
        labels = _categories(values)
        choice = Choice(frozenset(range(len(labels))), len(labels), domain.or_missing)
        width = _width(kind, 0, len(labels) - 1)
        return Feature(name, kind, choice, labels, span=domain.span, width=width)
    if isinstance(values, ast.Set):
        hint = f"write `{kind} in 0..1`, or `ordinal {{...}}`"
        raise XplError(f"a {kind} feature takes a range, not categories", values.span, hint)
    low, high = (_bound(values.low), _bound(values.high)) if values else (-inf, inf)
    grid = _grid(kind, low, domain.step)
    interval = between(low, high, missing=domain.or_missing, grid=grid)
    if values and not interval.has_values:
        fix = "write the lower bound first" if low > high else None
        raise XplError(f"this range holds no {kind} value", values.span, fix)
    return Feature(name, kind, interval, span=domain.span, width=_width(kind, low, high))


def _categories(values: ast.Set) -> tuple[Label, ...]:
    labels: dict[str, Label] = {}
    for item in values.items:
        if (key := label_key(label := literals.label(item))) in labels:
            raise XplError(f"the category `{label}` is listed twice", item.span)
        labels[key] = label
    return tuple(labels.values())


def _bound(expression: ast.Expression) -> Bound:
    return {"inf": inf, "-inf": -inf}.get(expression.span.text) or literals.number(expression)


def _grid(kind: Kind, low: Bound, written: ast.Expression | None) -> Grid | None:
    if written is None:
        return INTEGERS if kind == "int" else None
    origin = 0 if isinstance(low, float) else low
    step = literals.natural(written, 1) if kind == "int" else literals.number(written)
    if step <= 0:
        raise XplError("a step must be above 0", written.span)
    return Grid(INTEGERS.at_least(origin) if kind == "int" else origin, step)


def _width(kind: Kind, low: Bound, high: Bound) -> Number | None:
    if kind == "nominal" or isinstance(low, float) or isinstance(high, float):
        return None
    return whole(high - low)
