"""The results of a run, as Python users get them. Each rendering is imported on first use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, overload

from xdsl.errors import Source, XplError, did_you_mean
from xdsl.results.records import Result, Skipped
from xdsl.results.summary import Summary
from xdsl.results.terminal import Style
from xdsl.saving import replacing

if TYPE_CHECKING:
    from pandas import DataFrame

File: TypeAlias = str | PathLike[str]
Shape: TypeAlias = tuple[int, int] | None


class Results(Sequence[Result]):
    def __init__(self, events: Iterable[Result | Skipped], source: Source | None = None) -> None:
        self.summary = Summary()
        self._results = list(self.summary.gathering(events))
        self._source = source

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int | str) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...

    def __getitem__(self, index: int | str | slice) -> Result | Sequence[Result]:
        """By position, or by the name of a query that has one result."""
        if not isinstance(index, str):
            return self._results[index]
        if index not in self.summary.queries:
            hint = did_you_mean(index, self.summary.queries)
            raise XplError(f"there is no query `{index}`", hint=hint)
        if len(found := [result for result in self if result.query == index]) != 1:
            hint = f'`spec.run("{index}")` gives them by position'
            raise XplError(f"`{index}` has {len(found):,} results, one a row", hint=hint)
        return found[0]

    def __str__(self) -> str:
        from xdsl.results.text_format import text_report

        return "".join(text_report(self, self.summary, Style()))

    def __repr__(self) -> str:
        return f"<Results: {len(self):,} of {', '.join(self.summary.queries) or 'no query'}>"

    def _repr_html_(self) -> str:
        from xdsl.reports.html_format import notebook_report

        return notebook_report(self, self.summary)

    def to_json(self) -> str:
        from xdsl.results.json_format import json_document

        return "".join(json_document(self, self.summary))

    def to_frame(self) -> DataFrame:
        """One flat row an answer, with the columns of `to_csv`."""
        from xdsl.reports.flat import frame

        return frame(self)

    @overload
    def to_csv(self) -> str: ...

    @overload
    def to_csv(self, path: File) -> None: ...

    def to_csv(self, path: File | None = None) -> str | None:
        """One flat row an answer, written to `path` or else returned."""
        from xdsl.reports.csv_format import csv_table

        return _delivered(csv_table(self), path)

    @overload
    def to_html(self, *, image_shape: Shape = None) -> str: ...

    @overload
    def to_html(self, path: File, *, image_shape: Shape = None) -> None: ...

    def to_html(self, path: File | None = None, *, image_shape: Shape = None) -> str | None:
        """A report that stands alone, written to `path` or else returned.

        With `image_shape`, a height and a width, the features are drawn as pixels.
        """
        from xdsl.reports.html_format import html_report

        return _delivered(html_report(self, self.summary, self._source, image_shape), path)


def _delivered(pieces: Iterable[str], path: File | None) -> str | None:
    if path is None:
        return "".join(pieces)
    with replacing(Path(path)) as file:
        file.writelines(pieces)
    return None
