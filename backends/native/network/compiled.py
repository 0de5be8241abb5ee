"""The kernels, compiled by numba on first use and cached on disk."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import sha256
from inspect import getmembers, getsource, isfunction
from typing import Any

from numba import njit, typeof
from numba.extending import register_jitable

from . import arrays, bounds, branching, cells, points, relaxation, simplex

_MODULES = arrays, bounds, branching, cells, points, relaxation, simplex
# Kernels allocate nothing, so they can do without the counting of references to arrays.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_ANY_ORDER = arrays.dot, bounds.cell_bound  # their sums may be vectorized


def load(arguments: tuple[Any, ...]) -> Callable[..., int]:
    """`branching.advance`, ready for arguments of these types."""
    for module in _MODULES:
        for _, kernel in getmembers(module, isfunction):
            if kernel.__module__ == module.__name__:
                math = {"reassoc", "nsz"} if kernel in _ANY_ORDER else False
                options = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
                register_jitable(fastmath=math, **options)(kernel)
    # Numba's cache watches only this file and what the function closes over.
    digest = sha256("".join(map(getsource, _MODULES)).encode()).hexdigest()

    def advance(net: Any, goal: Any, proof: Any, probe: Any, lp: Any, start: int, work: int) -> int:
        digest  # noqa: B018
        return branching.advance(net, goal, proof, probe, lp, start, work)

    compiled: Callable[..., int] = njit(tuple(map(typeof, arguments)), cache=True, **_OPTIONS)(
        advance
    )
    return compiled
