"""A query's `with` and `expect` clauses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from sys import maxsize
from typing import get_args

from xdsl.analysis import literals
from xdsl.analysis.formulas import split
from xdsl.analysis.models import options_by_name
from xdsl.analysis.names import Environment
from xdsl.errors import XplError, did_you_mean
from xdsl.ir.numbers import Number
from xdsl.ir.spec import Expectation, Explain, Instance, QueryKind, Status
from xdsl.syntax import ast

_EXPLANATION = ("within", "grouped")
_SUBSETS = ("minimal", "weights", "limit", *_EXPLANATION)
OPTIONS: dict[QueryKind, tuple[str, ...]] = {
    "abduce": ("order", "ranked", "inflate", *_SUBSETS),
    "contrast": _SUBSETS,
    "attribute": _EXPLANATION,
    "rule": ("limit",),
    "project": ("limit", "support"),
    "minimize": ("limit", "distinct"),
    "maximize": ("limit", "distinct"),
    "verify": (),
}
Options = Mapping[str, ast.Expression]


def options_of(query: ast.Query, kind: QueryKind) -> Options:
    allowed = (*OPTIONS[kind], "timeout")
    for _, name, _ in query.options:
        if name.text not in allowed:
            takers = ", ".join(f"`{k}`" for k, names in OPTIONS.items() if name.text in names)
            hint = f"it is for {takers}" if takers else did_you_mean(name.text, allowed)
            raise XplError(f"`{kind}` has no option `{name.text}`", name.span, hint)
    return options_by_name(query.options)


def limit_of(options: Options, kind: QueryKind) -> int | None:
    match options.get("limit"):
        case None:
            return 100 if kind in ("project", "rule") else 1
        case ast.Name() as name:
            literals.word(name, ["all"])
            return None
        case written:
            return min(literals.natural(written, 1), maxsize)


def timeout_of(options: Options) -> float | None:
    return float(_positive(options["timeout"])) if "timeout" in options else None


def with_options(goal: Explain, options: Options, env: Environment) -> Explain:
    """The explanation that the options ask for."""
    if written := options.get("minimal"):
        minimal = literals.word(written, ["subset", "cardinality"])
        if minimal == "subset" and "weights" in options:
            raise XplError("`weights` asks for the least weight, not for any subset", written.span)
        goal = replace(goal, smallest=minimal == "cardinality")
    if written := options.get("grouped"):
        goal = replace(goal, groups=_groups(written, env))
    if written := options.get("weights"):
        goal = replace(goal, smallest=True, weights=_weights(written, goal, env))
    if written := options.get("order"):
        goal = replace(goal, order=_order(written, env))
    if written := options.get("within"):
        if (radius := literals.number(written)) < 0:
            raise XplError("`within` cannot be negative", written.span)
        for feature in env.features:
            if feature.kind != "nominal" and feature.width is None:
                cause = f"`within` needs a range for every feature, and `{feature.name}` has none"
                raise XplError(cause, written.span)
        goal = replace(goal, within=radius)
    return replace(goal, ranked=_flag(options, "ranked"), inflate=_flag(options, "inflate"))


def _flag(options: Options, name: str) -> bool:
    return name in options and literals.word(options[name], ["true", "false"]) == "true"


def _positive(written: ast.Expression) -> Number:
    if (value := literals.number(written)) <= 0:
        raise XplError("expected a number above 0", written.span)
    return value


def _groups(written: ast.Expression, env: Environment) -> tuple[tuple[str, tuple[int, ...]], ...]:
    if not isinstance(written, ast.List):
        raise XplError("expected a list of groups", written.span, "write `grouped = [g, h]`")
    owners: dict[int, ast.Expression] = {}
    for item in written.items:
        for feature in env.selection((item,)):
            if (first := owners.setdefault(feature, item)) is not item:
                name = env.features[feature].name
                raise XplError(f"`{name}` is already in `{first.span.text}`", item.span)
    return tuple((str(literals.label(item)), env.selection((item,))) for item in written.items)


def _weights(written: ast.Expression, goal: Explain, env: Environment) -> dict[int, Number]:
    """A group weighs the same as each of its features, unless it is kept or dropped whole."""
    if not isinstance(written, ast.Map):
        raise XplError("expected weights by feature", written.span, "write `weights = {age: 3}`")
    weights: dict[int, Number] = {}
    for key, value in written.entries:
        features = env.selection((key,))
        for name, members in goal.groups:
            if set(members) & set(features) and not set(members) <= set(features):
                cause = f"the group `{name}` is kept or dropped whole"
                raise XplError(cause, key.span, f"give `{name}` the weight")
        weights |= dict.fromkeys(features, _positive(value))
    return weights


def _order(written: ast.Expression, env: Environment) -> tuple[int, ...] | Instance:
    if isinstance(written, ast.List):
        return env.selection(written.items)
    if (name := literals.word(written, ["declared", *env.instances])) == "declared":
        return ()
    return env.instances[ast.Name(written.span, name)]


def expectations_of(query: ast.Query, kind: QueryKind) -> Iterator[Expectation]:
    for check in (part for written in query.expectations for part in split(written)):
        if not isinstance(check, ast.Comparison) or len(check.operators) != 1:
            raise XplError("expected a check", check.span, "write `status = solved` or `size <= 3`")
        (op,), (left, right) = check.operators, check.operands
        subject = literals.word(left, ["status", "count", "size", "value"])
        if subject == "value" and kind not in ("minimize", "maximize"):
            raise XplError(f"`{kind}` has no value", left.span)
        if subject != "status":
            yield Expectation(subject, op, literals.number(right), check.span)
        elif op in ("=", "!="):
            yield Expectation(subject, op, literals.word(right, get_args(Status)), check.span)
        else:
            raise XplError("a status compares with `=` or `!=`", check.span)
