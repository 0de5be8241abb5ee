"""Where a comparison falls once its input has been rounded."""

from __future__ import annotations

import struct
from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_DOUBLE, _INTEGER = struct.Struct("d"), struct.Struct("q")


def _rank(number: float) -> int:
    """Counts the floats from 0."""
    rank: int = _INTEGER.unpack(_DOUBLE.pack(abs(number)))[0]
    return -rank if number < 0 else rank


def _ranked(rank: int) -> float:
    number: float = _DOUBLE.unpack(_INTEGER.pack(abs(rank)))[0]
    return -number if rank < 0 else number


def last_float(holds: Callable[[float], bool], guess: float) -> float:
    """The largest float of which something holds that, once it fails, fails for all larger ones."""
    end = _rank(inf)
    low = high = max(-end, min(_rank(guess), end))
    stride = 1
    while low > -end and not holds(_ranked(low)):
        low, high, stride = max(low - stride, -end), low, stride * 4
    while holds(_ranked(high)):
        if high == end:
            return inf
        low, high, stride = high, min(high + stride, end), stride * 4
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(_ranked(middle)) else (low, middle)
    return _ranked(low)


def float32_cuts(thresholds: ArrayLike, strict: bool = False) -> list[float]:
    """For each t, the largest float64 x with float32(x) <= t or, if `strict`, float32(x) < t."""
    import numpy as np

    limits = np.asarray(thresholds, dtype=np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        below = limits.astype(np.float32)
        too_high = below >= limits if strict else below > limits
        below = np.where(too_high, np.nextafter(below, np.float32(-inf)), below)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(inf))) / 2
        rounds_down = middle.astype(np.float32) == below
    cuts: list[float] = np.where(rounds_down, middle, np.nextafter(middle, -inf)).tolist()
    return cuts
