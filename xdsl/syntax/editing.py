"""Edits the text of a spec, and leaves the rest of it, comments included, as it is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from xdsl.errors import Source, Span
from xdsl.syntax import ast
from xdsl.syntax.parser import parse


def edited(text: str, edits: Iterable[tuple[Span, str]]) -> str:
    for span, replacement in sorted(edits, key=lambda edit: -edit[0].start):
        text = text[: span.start] + replacement + text[span.end :]
    return text


def without(text: str, spans: Iterable[Span]) -> str:
    """Each goes with the comma after it, and with its line if nothing else is on that."""
    for span in sorted(spans, key=lambda span: -span.start):
        before, after = text[: span.start], re.sub(r"^\s*,", "", text[span.end :])
        if re.search(r"(^|\n)[ \t]*$", before) and (rest := re.match(r"[ \t]*(#.*)?\n", after)):
            before, after = before.rstrip(" \t"), after[rest.end() :]
        text = before + after
    return text


def rebased(source: Source, folder: Path) -> str:
    """The text with its paths starting from `folder` instead of its own."""
    home = Path(source.name).parent
    moved = (
        (path.span, path_text(home / path.text, folder))
        for path in _paths(source)
        if not (Path(path.text).is_absolute() or path.text.startswith("sklearn:"))
    )
    return edited(source.text, moved)


def path_text(path: Path, folder: Path) -> str:
    """The string that names `path` in a spec that lies in `folder`."""
    relative = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    return json.dumps(Path(relative).as_posix(), ensure_ascii=False)


def _paths(source: Source) -> Iterator[ast.String]:
    for statement in parse(source).statements:
        match statement:
            case (
                ast.Use(_, path)
                | ast.Data(origin=ast.String() as path)
                | ast.Model(definition=ast.Recipe(_, ast.Name(_, "load"), [ast.String() as path]))
            ):
                yield path
