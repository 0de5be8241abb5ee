"""`surrogate`: a tree that mimics a black box, everywhere in a table or near one point."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from xdsl.errors import XplError
from xdsl.ir.domains import Feature, Label, Point
from xdsl.ir.models import Model
from xdsl.loaders.black_boxes import Predict, black_box
from xdsl.loaders.fitting import FAMILIES, Learner, Matrix
from xdsl.loaders.rows import TableRows
from xdsl.loaders.sampling import Sampler

__all__ = ["black_box", "fit_surrogate"]

Ask: TypeAlias = Callable[[Matrix], NDArray[np.intp]]

DEPTH = 5
SAMPLES = 4000
PROBES = 400  # points that try out a neighbourhood
REACHES = (0.125, 0.25, 0.5, 1, 2, 4, 16)
RIVAL_SHARE = 0.2  # of a neighbourhood, which should lie beyond the boundary


def fit_surrogate(
    name: str,
    predict: Predict,
    classes: Sequence[Label],
    features: Sequence[Feature],
    rows: TableRows,
    near: Point | None,
    parameters: Mapping[str, object],
) -> tuple[Model, float]:
    """The tree, and how often it agrees with the black box on points held out from the fit."""
    settings = {"max_depth": DEPTH, **parameters}
    count = settings.pop("samples", SAMPLES)
    if type(count) is not int or not 100 <= count <= 1_000_000:
        raise XplError("`samples` must be a whole number from 100 to 1,000,000")
    if len(rows.numbers) < 2:
        raise XplError(f"a surrogate needs at least two rows of {rows.table.name}")
    learner = Learner(FAMILIES["tree"], settings, features, range(len(features)), classes)
    sampler = Sampler(features)

    def ask(points: Matrix) -> NDArray[np.intp]:
        return np.array(predict(sampler.exact(points)), dtype=np.intp)

    if near is None:
        table = sampler.table(rows, 2 * count)
        held = max(1, len(table) // 4)
        points, trial = _padded(sampler, table[held:], count), _padded(sampler, table[:held], 100)
    else:
        centre = np.array([near], dtype=float)
        around = _neighbourhood(sampler, ask, sampler.table(rows, count // 2), centre, features)
        points, trial = np.vstack([centre, around(count)]), around(count // 4)

    trial = _unseen(trial, points)

    # A weightless point for each class keeps those that the black box never gave.
    answers = np.append(ask(points), range(len(classes)))
    weights = np.append(np.ones(len(points)), np.zeros(len(classes)))
    points = np.vstack([points, points[[0] * len(classes)]])
    learner.fit(points, answers, weights)
    # Explaining the wrong class is of no use, so the centre gains weight until it has its own.
    while (
        near is not None and weights[0] < 10 * count and not learner.score(points[:1], answers[:1])
    ):
        weights[0] *= 4
        learner.fit(points, answers, weights)
    return learner.model(name), learner.score(trial, ask(trial))


def _padded(sampler: Sampler, rows: Matrix, count: int) -> Matrix:
    """The rows, and blends of them to make up the count."""
    lack = max(0, count - len(rows))
    return np.vstack([rows, sampler.blend(sampler.draw(rows, lack), sampler.draw(rows, lack), 1)])


def _unseen(trial: Matrix, fitted: Matrix) -> Matrix:
    """The trial points that are new, unless the domains are so small that hardly any is."""
    known = {point.tobytes() for point in fitted}
    new = trial[[point.tobytes() not in known for point in trial]]
    return new if 10 * len(new) >= len(trial) else trial


def _neighbourhood(
    sampler: Sampler, ask: Ask, table: Matrix, centre: Matrix, features: Sequence[Feature]
) -> Callable[[int], Matrix]:
    """Draws from the tightest neighbourhood of the centre that reaches well over the boundary.

    Half of the draws head for rows of another class, which finds the boundary of a rare one too.
    """
    own = ask(centre)[0]
    rivals = table[ask(table) != own]
    if not len(rivals) and all(feature.domain.bounded for feature in features):
        anywhere = sampler.anywhere(10 * PROBES)
        rivals = anywhere[ask(anywhere) != own]

    def draw(count: int, reach: float) -> Matrix:
        aimed = sampler.draw(rivals if len(rivals) else table, count // 2)
        return sampler.blend(
            centre, np.vstack([aimed, sampler.draw(table, count - len(aimed))]), reach
        )

    reach = next(
        (reach for reach in REACHES if (ask(draw(PROBES, reach)) != own).mean() >= RIVAL_SHARE),
        REACHES[-1],
    )
    return lambda count: draw(count, reach)
