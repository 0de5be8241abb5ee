"""The formats of `xpl run`. Only the one that is asked for is imported."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import TextIO

from xdsl.errors import Source, XplError
from xdsl.results.records import Result
from xdsl.results.summary import Summary
from xdsl.results.terminal import Style

_EXTENSIONS = {".json": "json", ".jsonl": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html"}
_UNWRITTEN = dict.fromkeys([".xlsx", ".xls", ".ods", ".parquet", ".tsv"], ".csv")
_UNWRITTEN |= dict.fromkeys([".pdf", ".docx"], ".html")


def format_of(options: Namespace) -> str:
    extension = options.output.suffix.lower() if options.output else ""
    if not options.format and extension in _UNWRITTEN:
        hint = f"write a {_UNWRITTEN[extension]} file, and convert that"
        raise XplError(f"xpl does not write {extension} files", hint=hint)
    form: str = options.format or _EXTENSIONS.get(extension, "text")
    if options.image_shape and form != "html":
        raise XplError(f"the {form} format has no images", hint="add `--format html`")
    return form


def rendering(
    form: str,
    results: Iterable[Result],
    summary: Summary,
    file: TextIO,
    source: Source,
    image_shape: tuple[int, int] | None,
) -> Iterator[str]:
    """The pieces to write to `file`."""
    match form:
        case "json" | "jsonl":
            from xdsl.results.json_format import json_document, json_lines

            return (json_document if form == "json" else json_lines)(results, summary)
        case "csv":
            from xdsl.reports.csv_format import csv_table

            return csv_table(results)
        case "html":
            from xdsl.reports.html_format import html_report

            return html_report(results, summary, source, image_shape)
    from xdsl.results.text_format import text_report

    return text_report(results, summary, Style.of(file))
