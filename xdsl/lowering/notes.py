"""Text that maps a compiled program back to its spec."""

from __future__ import annotations

from textwrap import wrap

from xdsl.ir.domains import Feature, Value
from xdsl.ir.formulas import BARE
from xdsl.ir.numbers import number_text
from xdsl.ir.spec import Optimize
from xdsl.protocol import Posed


def comment(marker: str, text: str) -> str:
    """Comment lines of printable ASCII, which nothing in the text can end early."""
    safe = "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in text)
    return "\n".join(f"{marker} {line}" for line in wrap(safe, 200)) or marker


def variable_name(instance: str, feature: Feature) -> str:
    return feature.name if instance == BARE else f"{instance}.{feature.name}"


def call_name(model: str, instance: str) -> str:
    return model if instance == BARE else f"{model}({instance})"


def heading(posed: Posed) -> list[str]:
    """Which query a program is for, what its answer means, and the values that have no unknown."""
    query, row, problem = posed.task.query, posed.task.row, posed.problem
    title = f"Query {query.name}" + ("" if row is None else f", row {row}") + f": {query.kind}."
    if problem.anchor is not None:
        meaning = "No solution means that the pinned features force the prediction."
    elif query.kind == "verify":
        meaning = "A solution is a counterexample."
    elif isinstance(query.goal, Optimize) and query.goal.sigmoid:
        meaning = "The value that xpl shows is the sigmoid of the objective."
    else:
        meaning = "A solution is a point that meets the constraints."
    fixed = (
        value_text(instance, feature, domain.pick())
        for instance, box in problem.boxes.items()
        for feature, domain in zip(problem.features, box, strict=True)
        if domain.fixed
    )
    return [f"{title} {meaning}", *(f"fixed: {text}" for text in fixed)]


def value_text(instance: str, feature: Feature, value: Value) -> str:
    shown = (
        "missing"
        if value is None
        else feature.show(value)
        if feature.labels
        else number_text(value)
    )
    return f"{variable_name(instance, feature)} = {shown}"
