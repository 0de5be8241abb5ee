"""Where a command writes."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from xdsl.errors import XplError
from xdsl.saving import replacing


@contextmanager
def destination(path: Path | None, inputs: Iterable[Path] = ()) -> Iterator[TextIO]:
    """Standard output, or a file that is none of the command's inputs."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    protect(inputs, path)
    with replacing(path) as file:
        yield file


def protect(inputs: Iterable[Path], output: Path) -> None:
    if output.exists() and any(output.samefile(source) for source in inputs):
        raise XplError(f"{output} is one of the inputs", hint="write to another file")
