"""Expressions that stand for a constant: a number, a label, a feature's value or plain data."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature, Interval, Label, Value, find_label
from xdsl.ir.models import Model
from xdsl.ir.numbers import Number, divide, number_text, plain, whole
from xdsl.loaders.spelling import folded
from xdsl.syntax import ast
from xdsl.syntax.builder import LONGEST_NUMBER

_WORDS = {"true": True, "false": False, "none": None}
_TOO_LONG = 10**LONGEST_NUMBER


def number(expression: ast.Expression) -> Number:
    match expression:
        case ast.Numeral(_, value):
            return value
        case ast.Arithmetic(_, operators, operands):
            total: Number = 1 if operators[0] == "*" else 0
            for operator, operand in zip(operators, operands, strict=True):
                value = number(operand)
                if operator == "/" and not value:
                    raise XplError("this divides by zero", operand.span)
                if operator in "*/":
                    total = total * value if operator == "*" else divide(total, value)
                else:
                    total += value if operator == "+" else -value
                check_length(total, expression)
            return whole(total)
    raise XplError(f"expected a number, but found `{expression.span.text}`", expression.span)


def check_length(number: Number, expression: ast.Expression) -> None:
    if max(abs(number.numerator), number.denominator) >= _TOO_LONG:
        raise XplError(f"this makes a number of over {LONGEST_NUMBER:,} digits", expression.span)


def natural(expression: ast.Expression, least: int = 0) -> int:
    if not isinstance(value := number(expression), int) or value < least:
        raise XplError(f"expected a whole number, {least} or more", expression.span)
    return value


def word(expression: ast.Expression, choices: Sequence[str]) -> str:
    text = expression.text if isinstance(expression, ast.Name) else expression.span.text
    if text not in choices:
        raise XplError(f"`{text}` does not fit here", expression.span, did_you_mean(text, choices))
    return text


def label(expression: ast.Expression) -> Label:
    match expression:
        case ast.Name(_, text) | ast.String(_, text):
            return text
        case ast.Numeral(_, value):
            return plain(value)
        case ast.Missing():
            hint = 'write `or missing` after the domain, or "missing" for a category of that name'
        case _:
            hint = f'if that is its name, write "{expression.span.text}"'
    raise XplError("expected a category or a class", expression.span, hint)


def position(expression: ast.Expression, owner: Feature | Model) -> int:
    """Which category or class is meant. Those from a table may differ in case and spacing."""
    if isinstance(owner, Feature):
        labels, noun, from_table = owner.labels, "category", owner.inferred
    else:
        labels, noun, from_table = owner.classes, "class", owner.accuracy is not None
    found = find_label(labels, wanted := label(expression))
    if found is None and from_table:
        found = find_label([folded(str(each)) for each in labels], folded(str(wanted)))
    if found is None:
        cause = f"`{owner.name}` has no {noun} `{wanted}`"
        raise XplError(cause, expression.span, did_you_mean(wanted, labels))
    return found


def feature_value(expression: ast.Expression, feature: Feature) -> Value:
    """A value of the feature. It may lie outside an inferred range, which is then widened."""
    domain, span = feature.domain, expression.span
    if isinstance(expression, ast.Missing) and expression.subject is None:
        if not domain.missing:
            hint = "add `or missing` to its declaration"
            raise XplError(f"`{feature.name}` cannot be missing", span, hint)
        return None
    if feature.labels:
        return position(expression, feature)
    assert isinstance(domain, Interval)
    if (value := domain.meant(number(expression))) in domain:
        return value
    given = f"`{feature.name}` cannot be {number_text(value)}"
    if feature.kind == "int" and value.denominator != 1:
        raise XplError(f"{given}: it is a whole number", span, "declare it as `real`")
    if feature.inferred:
        return value
    declared = f"it is declared as `{feature.span.text}`" if feature.span else None
    if domain.low <= value <= domain.high:
        raise XplError(f"{given}: that lies between two steps", span, declared)
    raise XplError(f"{given}: that is outside its range", span, declared)


def plain_data(expression: ast.Expression) -> object:
    """A parameter for a library. Nothing is ever evaluated."""
    match expression:
        case ast.Name(_, text):
            return _WORDS.get(text.lower(), text)
        case ast.String(_, text):
            return text
        case ast.List(_, items):
            return [plain_data(item) for item in items]
        case ast.Map(_, entries):
            return {label(key): plain_data(value) for key, value in entries}
        case ast.Numeral(span, value) if "." in span.text:
            return float(value)  # to scikit-learn, 1.0 is a share and 1 is a count
    return plain(number(expression))
