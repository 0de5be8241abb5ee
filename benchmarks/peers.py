"""Other explainers of tree ensembles, each on one thread.

They take a two-class XGBClassifier or RandomForestClassifier. None of them weighs features, so fit
it on columns that run from 0 to 1, named f0, f1 and so on. An adapter prepares its model once, when
it is built: time only the calls. Their packages are in requirements.txt.
"""

from __future__ import annotations

import atexit
import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from typing import Any, TypeAlias
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Contrast:
    """What a peer claims. Its point may sit on a threshold, where the class does not flip."""

    distance: float | None  # none if it found no point in time
    bound: float
    point: Vector | None
    finished: bool


class Ocean:
    """Closest contrast under l1, by CP-SAT. It takes several classes too."""

    def __init__(self, classifier: Any, table: Any) -> None:
        """`table` is the data frame that the classifier was fitted on."""
        from ocean import ConstraintProgrammingExplainer
        from ocean.abc import Mapper
        from ocean.feature import Feature

        # Its own parser would drop constant columns and allow only 0 or 1 in those of two values.
        real = Feature.Type.CONTINUOUS
        features = {name: Feature(real, levels=(-0.5, 1.5)) for name in table.columns}
        mapper = Mapper(features, columns=table.columns)
        self._explainer = ConstraintProgrammingExplainer(classifier, mapper=mapper)

    def closest(self, row: Vector, wanted: int, seconds: float = 60) -> Contrast:
        explainer = self._explainer
        with warnings.catch_warnings(action="ignore"):  # it warns when time runs out
            found = explainer.explain(row, y=wanted, norm=1, num_workers=1, max_time=seconds)
        bound = explainer.solver.BestObjectiveBound() / explainer._obj_scale
        finished = explainer.get_solving_status() in ("OPTIMAL", "INFEASIBLE")
        if found is None:
            return Contrast(None, bound, None, finished)
        return Contrast(explainer.get_objective_value(), bound, np.array(found.x), finished)


class Veritas:
    """Closest contrast under linf, by 20 steps of bisection, so to about six decimals."""

    def __init__(self, classifier: Any) -> None:
        import veritas

        trees = veritas.get_addtree(classifier, silent=True)
        if trees.num_leaf_values() == 2:
            trees = trees.contrast_classes(1, 0)
        self._trees = trees
        self._search = veritas.VeritasRobustnessSearch

    def closest(self, row: Vector, wanted: int, seconds: float = 60) -> Contrast:
        source, target = (None, self._trees) if wanted else (self._trees, None)
        search = self._search(row, 1.0, source, target, num_steps=20, max_time=seconds, silent=True)
        _, lower, upper = search.search()
        points = search.generated_examples
        if not points:
            return Contrast(None, lower, None, lower >= 1)
        # A step that runs out of time lowers `upper` without a point to show for it.
        point = min(map(np.array, points), key=lambda point: np.abs(point - row).max())
        distance = float(np.abs(point - row).max())
        return Contrast(distance, float(lower), point, distance <= upper + 2 * search.search_guard)


class PyXai:
    """Reasons, as the features that they read. They need not be minimal as sets of features.

    It takes a forest to be a majority vote of its trees, which is not what `predict` computes.
    """

    def __init__(self, classifier: Any) -> None:
        # It and PyCSP3 act on the command line when imported, and PyCSP3 compiles a model at exit.
        with patch("sys.argv", ["peer.py", "-nocompile"]), redirect_stdout(StringIO()):
            import pycsp3

            sys.argv.pop()
            atexit.unregister(pycsp3.end)
            from pyxai import Explaining, Learning

            _, self._model = Learning.ModelIO.import_models(classifier, instances_type="tabular")
            self._explainer = Explaining.initialize(self._model)
        # Its log of explanations, for its viewer, costs time and fails where a feature is unused.
        self._explainer._visualisation._do_history = False
        self._boosted = hasattr(classifier, "get_booster")

    def reason(self, row: Vector) -> frozenset[int]:
        explainer = self._explainer
        with redirect_stdout(StringIO()):
            explainer.set_instance(row)
            find = explainer.tree_specific_reason if self._boosted else explainer.sufficient_reason
            literals = find()
        return frozenset(number - 1 for number in self._model.get_id_features(literals))
