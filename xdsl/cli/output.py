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
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise XplError(f"{path} is one of the inputs", hint="write to another file")
    with replacing(path) as file:
        yield file
