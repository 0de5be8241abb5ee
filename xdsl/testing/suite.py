"""Tests one spec: its `verify` queries, its `expect` checks and its recorded answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from xdsl.errors import XplError
from xdsl.results.collection import Results
from xdsl.results.records import Fault, Result
from xdsl.results.terminal import Style, error_text, harmless
from xdsl.results.text_format import result_text
from xdsl.results.wording import NOTHING_CHECKED, row_title
from xdsl.syntax import ast
from xdsl.syntax.files import read_source, statements_of
from xdsl.testing.differences import differences
from xdsl.testing.recording import read_record, record_of, record_path, write_record


@dataclass(frozen=True, slots=True)
class Case:
    """A query on a row, or a spec that could not be run."""

    name: str
    seconds: float = 0.0
    fault: Fault | None = None
    details: str = ""


@dataclass(frozen=True, slots=True)
class Suite:
    spec: Path
    cases: tuple[Case, ...]
    note: str = ""  # about the record


def tested(spec: Path, run: Callable[[Path], Results], update: bool) -> Suite | None:
    """None for a file without queries, which other specs only include."""
    path = record_path(spec)
    try:
        statements = statements_of(read_source(spec))
        if (
            not any(isinstance(statement, ast.Query) for statement in statements)
            and not path.exists()
        ):
            return None
        recorded = read_record(path) if path.exists() else None
        results = run(spec)
        record, note = record_of(results), ""
        if update and any(result.fault not in (None, Fault.CHECK_FAILED) for result in results):
            note = "not recorded, since some answers are missing"
        elif update and record != recorded:
            write_record(path, record)
            note = f"recorded in {path.name}"
        elif recorded is None:
            note = "no recorded answers; `--update` writes them"
    except XplError as error:
        return Suite(spec, (Case(spec.name, 0, Fault.of(error), error_text(error, Style())),))
    before = record if update or recorded is None else recorded
    cases = [
        _case(result, differences(before.get(key), record[key]))
        for result, key in zip(results, record, strict=True)
    ]
    cases += (
        Case(query, 0, Fault.CHECK_FAILED, f"{harmless(query)}: {NOTHING_CHECKED}\n")
        for query, tally in results.summary.queries.items()
        if tally.vacuous
    )
    for (query, row), entry in before.items():
        if (query, row) not in record:
            title = row_title(query, row, entry.get("id"))
            cases.append(
                Case(title, 0, Fault.CHECK_FAILED, _report(title, differences(entry, None)))
            )
    return Suite(spec, tuple(cases), note)


def _case(result: Result, changes: list[str]) -> Case:
    title = row_title(result.query, result.row, result.id)
    details = result_text(result, Style()) if result.fault else ""
    if changes:
        details += _report(title, changes)
    return Case(
        title, result.seconds, result.fault or (Fault.CHECK_FAILED if changes else None), details
    )


def _report(title: str, changes: list[str]) -> str:
    lines = [f"{title} differs from its record:", *(f"  {change}" for change in changes)]
    return "".join(harmless(line) + "\n" for line in lines)
