"""A JSONL output that is written line by line, so that `--resume` can carry it on.

An earlier output stays until the new one is whole: till then the lines go to NAME.partial. A hidden
file beside the lines holds the hashes of the spec, the models and the tables that they came from.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from xdsl.api import Spec
from xdsl.errors import XplError
from xdsl.ir.spec import Query
from xdsl.results.json_format import Json
from xdsl.results.records import Answer, Result, Skipped
from xdsl.runner.expectations import fault_of
from xdsl.runner.surrogates import refitted
from xdsl.runner.tasks import is_skipped, rows_of, task_of
from xdsl.saving import replacing


class Journal:
    def __init__(self, path: Path, spec: Spec, resume: bool) -> None:
        self._path, self._spec = path, spec
        self._hashes = sorted(spec.hashes().values())
        partial = path.with_name(path.name + ".partial")
        earlier = next((file for file in (partial, path) if file.exists()), None)
        self._resuming = resume and earlier is not None
        self._lines = earlier if resume and earlier else partial if path.exists() else path
        self._whole = 0  # the bytes of the lines that are kept

    def earlier(self, queries: list[Query]) -> Iterator[Result | Skipped]:
        """What the interrupted run had done, in enough detail for the summary."""
        if not self._resuming:
            return
        afresh = "run without `--resume` to start again"
        inputs = _inputs_of(self._lines)
        if not inputs.exists():
            raise XplError(f"nothing says what {self._lines} was made from", hint=afresh)
        if inputs.read_text(encoding="utf-8").split() != self._hashes:
            cause = f"the spec, a model or a table has changed since {self._lines} was begun"
            raise XplError(cause, hint=afresh)
        tasks = ((query, row) for query in queries for row in rows_of(query))
        with self._lines.open("rb") as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):  # cut off by the interruption
                    return
                try:
                    record = json.loads(line)
                    query, row = next(tasks)
                    while (query.name, row) != (record["query"], record["row"]):
                        yield self._skipped(query, row)
                        query, row = next(tasks)
                    yield _result(record, query)
                except (ValueError, KeyError, TypeError, StopIteration):
                    cause = f"{self._lines}:{number} is not the next result of these queries"
                    raise XplError(cause, hint=afresh) from None
                self._whole += len(line)

    def _skipped(self, query: Query, row: int | None) -> Skipped:
        task = refitted(task_of(query, self._spec.checked.features, row)[0])
        if row is None or not is_skipped(task):
            raise ValueError("a result is missing")
        return Skipped(query.name, row, query.is_test)

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        with self._lines.open("a", buffering=1, encoding="utf-8", newline="") as file:
            file.truncate(self._whole)
            with replacing(_inputs_of(self._lines)) as inputs:
                print(*self._hashes, sep="\n", file=inputs)
            yield file
        if self._lines != self._path:
            _inputs_of(self._path).unlink(missing_ok=True)
            self._lines.replace(self._path)
            _inputs_of(self._lines).replace(_inputs_of(self._path))


def _inputs_of(lines: Path) -> Path:
    return lines.with_name(f".{lines.name}.inputs")


def _result(record: Json, query: Query) -> Result:
    kept = ("features", "changes", "value")
    answers = (Answer(**{key: a[key] for key in kept if key in a}) for a in record["answers"][:1])
    return Result(
        **{key: record[key] for key in ("query", "kind", "row", "status", "seconds")},
        answers=tuple(answers),
        fault=fault_of(record["status"], "unmet" in record, query),
    )
