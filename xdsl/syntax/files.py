"""Reads a spec and the files that it includes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from xdsl.errors import Source, Span, XplError, located, no_such_file
from xdsl.syntax import ast
from xdsl.syntax.parser import parse

LARGEST_SPEC = 10_000_000  # bytes
DEEPEST_INCLUDE = 50


def read_source(path: Path) -> Source:
    try:
        if not path.is_file():
            raise no_such_file(path, path, "*.xpl")
        if path.stat().st_size > LARGEST_SPEC:
            raise XplError(f"{path} is over the limit of {LARGEST_SPEC:,} bytes for a spec")
        return Source(str(path), path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise XplError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise XplError(f"{path}:{line} is not UTF-8 text", hint="save it as UTF-8") from None


def folder_of(span: Span) -> Path:
    """Where the paths that are written at `span` start from."""
    return Path(span.source.name).parent


def statements_of(source: Source) -> Iterator[ast.Statement]:
    """The statements, with each `use` replaced by those of its file, once."""
    return _expand(source, {Path(source.name).resolve()}, 0)


def _expand(source: Source, seen: set[Path], depth: int) -> Iterator[ast.Statement]:
    for statement in parse(source).statements:
        if not isinstance(statement, ast.Use):
            yield statement
            continue
        path = folder_of(statement.span) / statement.path.text
        with located(statement.path.span):
            included = read_source(path)
            if depth == DEEPEST_INCLUDE:
                raise XplError(f"files include each other more than {DEEPEST_INCLUDE} deep")
        if path.resolve() not in seen:
            seen.add(path.resolve())
            yield from _expand(included, seen, depth + 1)


def specs_in(paths: Sequence[Path]) -> list[Path]:
    """The given files, and the specs below the given folders, outside hidden ones and packages."""
    specs: list[Path] = []
    for path in paths or [Path()]:
        below = (
            spec
            for spec in path.rglob("*.xpl")
            if not any(
                p.startswith(".") or p == "site-packages" for p in spec.relative_to(path).parts
            )
        )
        specs += sorted(below) if path.is_dir() else [path]
    if not specs:
        raise XplError(f"there is no .xpl file in {', '.join(map(str, paths)) or 'this folder'}")
    return list(dict.fromkeys(specs))
