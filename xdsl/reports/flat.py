"""One flat row an answer, for a spreadsheet or a data frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

from xdsl.errors import XplError
from xdsl.results.reading import changes_of, changes_suffice, ranked
from xdsl.results.records import Answer, Result, Shown, Values
from xdsl.results.wording import cautions, confidence_text, conflict_text, outcome_text, remarks

if TYPE_CHECKING:
    from pandas import DataFrame

Row: TypeAlias = dict[str, Shown]  # by column, which is empty if it is absent

COLUMNS = (
    *("query", "kind", "row", "id", "status", "answer", "prediction", "value", "bound", "size"),
    *("reasons", "changes", "conditions", "rules", "support", "instances", "outputs"),
    *("notes", "more", "backend", "proof"),
)
_TEXTS = ("reasons", "changes", "conditions", "rules", "instances", "outputs", "notes")
_WHOLE = ("row", "id", "answer", "prediction", "size", "support")  # gaps must not make them floats


def flattened(results: Iterable[Result]) -> tuple[list[str], Iterator[Row]]:
    """The columns, which depend on the features alone, and the rows as the results come."""
    remaining = iter(results)
    if (first := next(remaining, None)) is None:
        return list(COLUMNS), iter(())
    by_feature = [f"{side}.{name}" for side in ("answer", "given") for name in first.scene.extents]
    rows = (row for result in chain([first], remaining) for row in _rows(result))
    return [*COLUMNS, *by_feature], rows


def frame(results: Iterable[Result]) -> DataFrame:
    try:
        import pandas
    except ImportError:
        raise XplError("a data frame needs pandas", hint="pip install pandas") from None
    columns, rows = flattened(results)
    table = pandas.DataFrame(rows, columns=columns, dtype=object)
    table = table.assign(**{name: table[name].convert_dtypes() for name in _WHOLE})
    return table.astype(dict.fromkeys(_TEXTS, "string")).infer_objects()


def _rows(result: Result) -> Iterator[Row]:
    scene = result.scene
    shared: Row = {
        name: getattr(result, name)
        for name in ("query", "kind", "row", "id", "status", "more", "backend", "proof")
    }
    shared |= {f"given.{name}": value for name, value in scene.fixed(scene.subject).items()}
    notes = [result.message] if result.message else []
    if result.status == "infeasible":
        clashes = (f"[{clash.file}:{clash.line}] {clash.text}" for clash in result.conflict or ())
        notes += [conflict_text(result), *clashes]
    notes += cautions(result)
    if not result.answers:
        yield shared | {"notes": " ".join(notes) or None}
    for number, answer in enumerate(result.answers, start=1):
        remarked = " ".join([*notes, *remarks(answer)]) or None
        yield shared | {"answer": number, "notes": remarked} | _cells(result, answer)


def _cells(result: Result, answer: Answer) -> Row:
    changes = changes_of(result, answer)
    reasons = (answer.features or {}) if result.kind == "abduce" else {}
    moved = {name: new for name, (_, new) in changes.items()}
    own = {**reasons, **moved, **(answer.shares or {})}
    points = {} if changes_suffice(result, answer) else answer.instances or answer.example or {}
    texts = {
        "reasons": _reasons(answer, reasons),
        "changes": "; ".join(f"{n}: {_exact(a)} -> {_exact(b)}" for n, (a, b) in changes.items()),
        "conditions": " and ".join(condition.text for condition in answer.constraints or ()),
        "rules": "; ".join(
            f"if {r.text} then {outcome_text(r)}{confidence_text(r)}" for r in answer.rules
        ),
        "instances": "; ".join(_equations(values, f"{name}.") for name, values in points.items()),
        "outputs": _equations(answer.predictions or {}),
    }
    return {
        "prediction": answer.prediction,
        "value": answer.value,
        "bound": answer.bound,
        "size": answer.size,
        "support": answer.support,
        **{column: text for column, text in texts.items() if text},
        **{f"answer.{name}": "missing" if value is None else value for name, value in own.items()},
    }


def _reasons(answer: Answer, values: Values) -> str:
    if answer.shares is not None:
        return "; ".join(f"{name}: {share}" for name, share in ranked(answer.shares))
    return "; ".join(answer.groups) if answer.groups else _equations(values)


def _equations(values: Mapping[str, Shown], prefix: str = "") -> str:
    return "; ".join(f"{prefix}{name} = {_exact(value)}" for name, value in values.items())


def _exact(value: Shown) -> str:
    return "missing" if value is None else str(value)
