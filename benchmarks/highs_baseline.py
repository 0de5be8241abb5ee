"""The baseline for networks: one persistent big-M model in HiGHS, of which only bounds change.

It is built straight from a scikit-learn MLPClassifier whose inputs run from 0 to 1, with the y - s
encoding of Ignatiev, Narodytska and Marques-Silva (AAAI 2019), and shares no code with xpl.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from math import inf
from time import monotonic
from typing import Any, Literal, TypeAlias

import highspy
import numpy as np
from numpy.typing import NDArray
from pysat.examples.hitman import Hitman

Vector: TypeAlias = NDArray[np.float64]


class HighsBaseline:
    """Answers questions about the class that `classifier` predicts for a row.

    With a `norm` it finds closest contrasts, and without one explanations. `steps` gives, for each
    whole-number feature, how many steps make up its range. A question that takes longer
    than `time_limit` seconds raises TimeoutError.
    """

    def __init__(
        self,
        classifier: Any,
        norm: Literal["l1", "linf"] | None = None,
        steps: Mapping[int, int] | None = None,
        time_limit: float = inf,
    ) -> None:
        self._layers = list(zip(classifier.coefs_, classifier.intercepts_, strict=True))
        if len(self._layers[-1][1]) == 1:  # one logit, against a score of 0 for the first class
            weights, biases = self._layers.pop()
            self._layers.append((np.hstack([0 * weights, weights]), np.append(0.0, biases)))
        self._highs = highs = highspy.Highs()
        options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}
        for option, value in options.items():
            highs.setOptionValue(option, value)
        self._time_limit, self._end = time_limit, inf
        self._count = len(self._layers[0][0])
        self._inputs = [highs.addVariable(0, 1) for _ in range(self._count)]
        for feature, count in (steps or {}).items():
            highs.addConstr(count * self._inputs[feature] == highs.addIntegral(0, count))
        self._add_contest(*self._add_layers())
        self._distance_rows = self._add_distance(norm) if norm else []

    def abduce(self, row: Vector) -> list[int]:
        """Algorithm 1, in the order of the features."""
        self._oppose(row)
        kept = set(range(self._count))
        for feature in range(self._count):
            if self._overturn(row, kept - {feature}) is None:
                kept.remove(feature)
        return sorted(kept)

    def smallest(self, row: Vector) -> list[int]:
        """Algorithm 2: hit the features that each counterexample changes."""
        self._oppose(row)
        with Hitman(htype="sorted") as hitman:
            while (point := self._overturn(row, kept := hitman.get())) is not None:
                hitman.hit(np.flatnonzero(np.abs(point - row) > 1e-9).tolist())
        return sorted(kept)

    def closest(self, row: Vector) -> float:
        """The least distance to a point of another class, or inf."""
        self._oppose(row)
        for index, value in zip(self._distance_rows, row, strict=True):
            self._highs.changeRowBounds(index, value, value)
        found = self._overturn(row, ()) is not None
        return float(self._highs.getObjectiveValue()) if found else inf

    def _add_layers(self) -> tuple[list[Any], float]:
        """The scores, and a bound on how far apart they can be."""
        highs, units = self._highs, self._inputs
        low, high = np.zeros(self._count), np.ones(self._count)
        for depth, (weights, biases) in enumerate(self._layers, start=1):
            sums = [
                highs.qsum(float(w) * unit for w, unit in zip(column, units, strict=True))
                + float(b)
                for column, b in zip(weights.T, biases, strict=True)
            ]
            middle, radius = (low + high) / 2 @ weights + biases, (high - low) / 2 @ abs(weights)
            low, high = middle - radius, middle + radius
            if depth < len(self._layers):
                units = list(map(self._add_relu, sums, low.tolist(), high.tolist()))
                low, high = np.maximum(low, 0), np.maximum(high, 0)
        return sums, float(high.max() - low.min())

    def _add_relu(self, total: Any, low: float, high: float) -> Any:
        highs = self._highs
        y, s = highs.addVariable(0, max(high, 0)), highs.addVariable(0, max(-low, 0))
        self._add(total - y + s, 0, 0)
        if low < 0 < high:
            on = highs.addBinary()
            self._add(y - high * on, -inf, 0)
            self._add(s - low * on, -inf, -low)
        return y

    def _add_contest(self, sums: list[Any], spread: float) -> None:
        """Some rival's score is at least `bar`, which `_oppose` ties to the predicted class."""
        highs = self._highs
        bar, *scores = (highs.addVariable(-inf, inf) for _ in range(len(sums) + 1))
        for score, total in zip(scores, sums, strict=True):
            self._add(total - score, 0, 0)
        self._rivals = [highs.addBinary() for _ in scores]
        self._ties = [self._add(score - bar, -inf, inf) for score in scores]
        for score, rival in zip(scores, self._rivals, strict=True):
            self._add(score - bar - spread * rival, -spread, inf)
        self._add(highs.qsum(self._rivals), 1, 1)

    def _add_distance(self, norm: Literal["l1", "linf"]) -> list[int]:
        """Rows x - up + down, whose bounds hold the values to measure from."""
        highs, rows = self._highs, []
        peak = highs.addVariable(0, 1, obj=float(norm == "linf"))
        for x in self._inputs:
            up, down = (highs.addVariable(0, 1, obj=float(norm == "l1")) for _ in range(2))
            rows.append(self._add(x - up + down, 0, 0))
            if norm == "linf":
                self._add(up + down - peak, -inf, 0)
        return rows

    def _add(self, expression: Any, low: float, high: float) -> int:
        """A row. `addConstr` would raise at the tiny weights of dead units, which HiGHS drops."""
        indices, values = expression.unique_elements()
        constant = expression.constant or 0.0
        self._highs.addRow(low - constant, high - constant, len(indices), indices, values)
        return int(self._highs.getNumRow()) - 1

    def _oppose(self, row: Vector) -> None:
        """Begin a question about the row's class."""
        self._end = monotonic() + self._time_limit
        units = row
        for depth, (weights, biases) in enumerate(self._layers):
            units = (np.maximum(units, 0) if depth else units) @ weights + biases
        for label, (rival, tie) in enumerate(zip(self._rivals, self._ties, strict=True)):
            predicted = label == units.argmax()
            self._highs.changeColBounds(rival.index, 0, 0 if predicted else 1)
            self._highs.changeRowBounds(tie, *((0, 0) if predicted else (-inf, inf)))

    def _overturn(self, row: Vector, kept: Collection[int]) -> Vector | None:
        """A point of another class that keeps these features."""
        highs, low, high = self._highs, np.zeros(self._count), np.ones(self._count)
        low[list(kept)] = high[list(kept)] = row[list(kept)]
        highs.changeColsBounds(self._count, np.arange(self._count, dtype=np.int32), low, high)
        if (remaining := self._end - monotonic()) <= 0:
            raise TimeoutError("HiGHS ran out of time")
        highs.setOptionValue("time_limit", remaining)
        highs.run()
        match highs.getModelStatus():
            case highspy.HighsModelStatus.kOptimal:
                return np.array(highs.getSolution().col_value[: self._count])
            case highspy.HighsModelStatus.kInfeasible:
                return None
            case highspy.HighsModelStatus.kTimeLimit:
                raise TimeoutError("HiGHS ran out of time")
            case status:
                raise RuntimeError(f"HiGHS ended with {status}")
