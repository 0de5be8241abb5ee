"""Saves a dialogue as a spec, with files for the objects that came from Python."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from xdsl.dialogue.state import NAME, State, statements
from xdsl.errors import Source
from xdsl.saving import named_by_contents, replacing
from xdsl.syntax import ast
from xdsl.syntax.editing import edited, path_text, rebased
from xdsl.syntax.formatter import formatted
from xdsl.syntax.quoting import quote_name


def exported(state: State, path: Path) -> None:
    """Nothing is written unless all of it can be."""
    text = rebased(Source(NAME, state.text), path.parent)
    written = statements(text)
    named = {node.text for node in ast.walk(written) if isinstance(node, ast.Name)}
    files: dict[Path, str] = {}

    def beside(contents: str, suffix: str) -> str:
        files[file := named_by_contents(path, contents, suffix)] = contents
        return path_text(file, path.parent)

    tables = {s.name.text: s.origin for s in written if isinstance(s, ast.Data)}
    models = {s.name.text for s in written if isinstance(s, ast.Model)}
    opening, edits = "", []
    frame: Any
    for name, frame in state.data.items():
        origin = tables.get(name)
        if name in named and origin is None:
            opening += f"data {quote_name(name)} = {beside(frame.to_csv(index=False), '.csv')}\n"
        elif isinstance(origin, ast.Name) and origin.text == name:
            edits.append((origin.span, beside(frame.to_csv(index=False), ".csv")))
    for name, fitted in state.models.items():
        if name in named and name not in models:
            from xdsl.loaders.models.estimators import convert
            from xdsl.loaders.models.json_format import dumps

            opening += (
                f"model {quote_name(name)} = load({beside(dumps(convert(fitted)), '.json')})\n"
            )
    files[path] = formatted(Source(NAME, opening + edited(text, edits)))
    for file, contents in files.items():
        with replacing(file) as output:
            output.write(contents)
