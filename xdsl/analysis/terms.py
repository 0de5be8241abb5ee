"""Resolves the names in a term, and checks its types."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal, NamedTuple, TypeAlias

from xdsl.analysis import literals, outputs
from xdsl.analysis.names import Environment
from xdsl.analysis.outputs import Sigmoid
from xdsl.errors import XplError, did_you_mean, located
from xdsl.ir.decisions import score
from xdsl.ir.domains import Feature
from xdsl.ir.formulas import (
    Distance,
    Max,
    Output,
    Product,
    Reciprocal,
    Sum,
    Var,
    scaled,
    weighted,
)
from xdsl.ir.models import Model
from xdsl.ir.numbers import Number, divide
from xdsl.ir.spec import Reading
from xdsl.syntax import ast
from xdsl.syntax.quoting import quote_label, quote_name

NORMS: dict[str, Literal["l0", "l1", "linf"]] = {"l0": "l0", "l1": "l1", "linf": "linf"}
FUNCTIONS = (*NORMS, "same", "abs", "min", "max", "confidence", "prob", "score")
MOST_REPEATED = 20_000


class Prediction(NamedTuple):
    """A classifier's class for an instance."""

    model: Model
    instance: str


Operand: TypeAlias = Var | Sum | Sigmoid | Prediction


@dataclass(frozen=True, slots=True)
class Context:
    """What names mean at one place in the spec."""

    env: Environment
    bare: str | None = None  # the instance that bare names read, if they are allowed
    parameters: Mapping[str, str] = field(default_factory=dict)  # further names for instances
    closed: bool = False  # the spec's own instances cannot be named
    # What has been named so far. A formula may fold to a constant and still be about an instance.
    named: list[str] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)  # each distance's arguments
    readings: list[Reading] = field(default_factory=list)
    # `abs` and named distances repeat text, so nesting them doubles it. This counts what they add.
    repeated: Iterator[int] | None = None

    def afresh(self) -> Context:
        return replace(self, named=[], pairs=[], readings=[])

    def repeating(self) -> Context:
        return replace(self, repeated=self.repeated or count())

    def instance(self, expression: ast.Expression) -> str:
        if not isinstance(expression, ast.Name):
            raise XplError("expected the name of an instance", expression.span)
        if expression.text in self.parameters:
            name = self.parameters[expression.text]
        elif self.closed:
            raise XplError("only bare feature names fit here, not an instance", expression.span)
        else:
            name = self.env.instances[expression].name
        self.named.append(name)
        return name

    def bare_instance(self, name: ast.Name, example: str) -> str:
        if self.bare is None:
            someone = quote_name(list(self.env.instances)[-1]) if any(self.env.instances) else "F"
            hint = f"write {example.format(X=someone, name=quote_name(name.text))}"
            raise XplError(f"`{name.text}` of which instance?", name.span, hint)
        self.named.append(self.bare)
        return self.bare

    def feature(self, var: Var) -> Feature:
        return self.env.features[var.feature]


def term(expression: ast.Expression, context: Context) -> Sum:
    return as_number(operand(expression, context), expression, context)


def as_number(value: Operand, expression: ast.Expression, context: Context) -> Sum:
    text, span = expression.span.text, expression.span
    match value:
        case Sum():
            return value
        case Var() if context.feature(value).kind != "nominal":
            return scaled(value)
        case Var():
            hint = "compare it with `=`, `!=` or `in`, or declare it as `ordinal`"
            raise XplError(f"`{text}` is nominal, so it has no order or size", span, hint)
        case Prediction():
            hint = "compare it with `=`, `!=` or `in`, or use `prob` or `score`"
            raise XplError(f"`{text}` is a class, not a number", span, hint)
    hint = (
        "compare it with a constant or another such probability, optimize it alone, or use `score`"
    )
    raise XplError(f"`{text}` is a sigmoid, which is not piecewise linear", span, hint)


def operand(expression: ast.Expression, context: Context) -> Operand:
    env = context.env
    if context.repeated and next(context.repeated) > MOST_REPEATED:
        cause = f"with its distances and `abs` written out, this has over {MOST_REPEATED:,} parts"
        raise XplError(cause, hint="nest fewer of them")
    match expression:
        case ast.Numeral(_, value):
            return Sum((), value)
        case ast.Field(_, instance, feature):
            return Var(context.instance(instance), env.feature(feature))
        case ast.Name(span, text) if text in env.models:
            if text in env.positions:
                raise XplError(f"`{text}` is both a feature and a model", span, "rename the model")
            subject = context.bare_instance(expression, "{name}({X})")
            return _applied(env.models[expression], subject, context)
        case ast.Name(span, text) if text in env.instances and text not in env.positions:
            hint = f"name one of its features, as in {quote_name(text)}.FEATURE"
            raise XplError(f"`{text}` is an instance, not a value", span, hint)
        case ast.Name():
            index = env.feature(expression, *env.models)
            return Var(context.bare_instance(expression, "{X}.{name}"), index)
        case ast.Arithmetic(_, ("*", *_)):
            return _product(expression, context)
        case ast.Arithmetic(_, signs, operands):
            parts = zip(operands, signs, strict=True)
            return weighted((term(part, context), -1 if s == "-" else 1) for part, s in parts)
        case ast.Call():
            return _call(expression, context)
    raise XplError(f"expected a number, but found `{expression.span.text}`", expression.span)


def _product(expression: ast.Arithmetic, context: Context) -> Sum:
    total = Sum((), 1)
    for operator, written in zip(expression.operators, expression.operands, strict=True):
        factor = term(written, context)
        if operator == "/":
            if factor.parts:
                factor = scaled(Reciprocal(factor, written.span))
            elif factor.constant:
                factor = Sum((), divide(1, factor.constant))
            else:
                raise XplError("this divides by zero", written.span)
        if total.parts and factor.parts:
            total = scaled(Product(total, factor, expression.span))
        else:
            total = (
                scaled(total, factor.constant) if total.parts else scaled(factor, total.constant)
            )
        for number in total.constant, *(weight for _, weight in total.parts):
            literals.check_length(number, expression)
    return total


def _applied(model: Model, instance: str, context: Context) -> Operand:
    value = None if model.classes else scaled(Output(model, instance, 0))
    context.readings.append(Reading(f"{model.name}({instance})", model, instance, value))
    return value or Prediction(model, instance)


def _call(call: ast.Call, context: Context) -> Operand:
    env, name = context.env, call.function.text
    if name in NORMS:
        left, right, features = pair(call, context)
        context.pairs.append((left, right))
        scales = tuple(scale_of(env.features[feature]) for feature in features)
        return scaled(Distance(NORMS[name], left, right, features, scales, call.span))
    if name == "same":
        raise XplError(
            "`same` is a condition, not a number", call.span, "use `l0` to count changes"
        )
    if name not in (known := [*FUNCTIONS, *env.models, *env.distances]):
        cause = f"there is no model, distance or function `{name}`"
        raise XplError(cause, call.function.span, did_you_mean(name, known))
    if call.only or call.without:
        raise XplError("only `same`, `l0`, `l1` and `linf` take a list of features", call.span)
    if name in env.models:
        (instance,) = _arguments(call, "INSTANCE")
        return _applied(env.models[call.function], context.instance(instance), context)
    if name in env.distances:
        definition = env.distances[call.function]
        names = [parameter.text for parameter in definition.parameters]
        instances = [context.instance(argument) for argument in _arguments(call, *names)]
        if len(instances) == 2:
            context.pairs.append((instances[0], instances[1]))
        inside = replace(context, bare=None, parameters=dict(zip(names, instances, strict=True)))
        return term(definition.term, inside.repeating())
    if name == "abs":
        (inner,), twice = _arguments(call, "TERM"), context.repeating()
        return _greatest([scaled(term(inner, twice), sign) for sign in (1, -1)])
    if name in ("min", "max"):
        sign = 1 if name == "max" else -1
        return scaled(_greatest([scaled(term(a, context), sign) for a in call.arguments]), sign)
    return _model_output(call, context)


def _greatest(terms: list[Sum]) -> Sum:
    if len(terms) > 1 and any(term.parts for term in terms):
        return scaled(Max(tuple(terms)))
    return max(terms, key=lambda term: term.constant)


def _model_output(call: ast.Call, context: Context) -> Sum | Sigmoid:
    name = call.function.text
    subject, *rest = _arguments(call, "MODEL(X)", *([] if name == "confidence" else ["CLASS"]))
    if not isinstance(prediction := operand(subject, context), Prediction):
        cause = f"`{name}` takes a classifier applied to an instance"
        raise XplError(cause, subject.span, "a regressor's value is just `m(X)`")
    model, instance = prediction
    with located(call.span):
        if rest:
            label = literals.position(rest[0], model)
            value = (score if name == "score" else outputs.probability)(model, instance, label)
            text = f"{name}({model.name}({instance}), {quote_label(model.classes[label])})"
        else:
            value, text = outputs.confidence(model, instance), f"{name}({model.name}({instance}))"
    linear = value.logit if isinstance(value, Sigmoid) else value
    context.readings.append(Reading(text, model, instance, linear, linear is not value))
    return value


def _arguments(call: ast.Call, *shape: str) -> tuple[ast.Expression, ...]:
    if len(call.arguments) != len(shape):
        name = call.function.text
        cause = f"`{name}` takes {len(shape)} argument{'s' * (len(shape) > 1)}"
        raise XplError(cause, call.span, f"write {name}({', '.join(shape)})")
    return call.arguments


def pair(call: ast.Call, context: Context) -> tuple[str, str, tuple[int, ...]]:
    """The two instances and the features that `same` or a norm compares."""
    env = context.env
    if len(call.arguments) > 2:
        a, b, *features = (argument.span.text for argument in call.arguments)
        hint = f"write `{call.function.text}({a}, {b}: {', '.join(features)})`"
        raise XplError("a colon comes before the features", call.arguments[2].span, hint)
    left, right = map(context.instance, _arguments(call, "A", "B"))
    chosen = env.selection(call.only) if call.only else range(len(env.features))
    return left, right, tuple(sorted(set(chosen) - set(env.selection(call.without or ()))))


def scale_of(feature: Feature) -> Number | None:
    """An unbounded feature gets 1, which only `l0` may go on to use."""
    if feature.kind == "nominal":
        return None
    return 1 if feature.width is None else divide(1, feature.width) if feature.width else 0
