"""The kernels, compiled. They stay plain functions in their own modules, for linear models."""

from __future__ import annotations

from inspect import getmembers, isfunction

from numba.extending import register_jitable

from ..jit import OPTIONS, entry
from . import arrays, bounds, branching, cells, points, relaxation, simplex

_ANY_ORDER = arrays.dot, bounds.cell_bound  # their sums may be vectorized

for module in arrays, bounds, branching, cells, points, relaxation, simplex:
    for _, kernel in getmembers(module, isfunction):
        if kernel.__module__ == module.__name__:
            math = {"reassoc", "nsz"} if kernel in _ANY_ORDER else False
            register_jitable(fastmath=math, no_cpython_wrapper=True, **OPTIONS)(kernel)

advance = entry(branching.advance)
