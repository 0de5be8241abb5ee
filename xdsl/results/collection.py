"""The results of a run, as Python users get them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import overload

from xdsl.results.json_format import json_document
from xdsl.results.records import Result, Skipped
from xdsl.results.summary import Summary
from xdsl.results.terminal import Style
from xdsl.results.text_format import text_report


class Results(Sequence[Result]):
    def __init__(self, events: Iterable[Result | Skipped]) -> None:
        self.summary = Summary()
        self._results = list(self.summary.gathering(events))

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...

    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self._results[index]

    def __str__(self) -> str:
        return "".join(text_report(self, self.summary, Style()))

    def to_json(self) -> str:
        return "".join(json_document(self, self.summary))
