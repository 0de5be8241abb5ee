"""How the engines' kernels are compiled by numba, and cached."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

from numba import njit, typeof
from numba.core import event

from xdsl.clock import uncounted

F = TypeVar("F", bound=Callable[..., Any])

# Without reference counts, passing a tuple of arrays is free, and compiling is much quicker.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
NOTICE = "compiling a native engine, which takes up to half a minute; later runs will reuse it"


def kernel(function: F) -> F:
    """Compile a function that only other kernels call."""
    return cast(F, njit(no_cpython_wrapper=True, **OPTIONS)(function))


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep it on disk with all that it calls.

    numba uses the user's cache folder where this one is read-only. Every call must pass the types
    of the first, array layouts included: checking them would cost more than a small search.
    """
    # numba watches only the function's own file, so its name vouches for those beside it.
    folder = Path(function.__code__.co_filename).parent
    sources = b"".join(map(Path.read_bytes, [Path(__file__), *sorted(folder.glob("*.py"))]))
    function.__qualname__ += f"_{crc32(sources):08x}"
    compiled = njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each run compiles
        compiled.enable_caching()

    loaded: Callable[..., object] | None = None

    def call(*arguments: object) -> object:
        nonlocal loaded
        if loaded is None:
            with uncounted(), event.install_listener("numba:compile", _Announcer(compiled)):
                loaded = compiled.compile(tuple(map(typeof, arguments)))
        return loaded(*arguments)

    return cast(F, call)


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, compiled: object) -> None:
        self._compiled = compiled

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._compiled:
            logging.getLogger("xpl").info(NOTICE)

    def on_end(self, ended: Any) -> None:
        pass
