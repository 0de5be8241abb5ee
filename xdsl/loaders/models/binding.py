"""Fits a saved model to a spec's features, so that it speaks of raw values in the user's units."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl.errors import XplError
from xdsl.ir import models
from xdsl.ir.domains import ONLY_MISSING, Choice, Feature
from xdsl.ir.models import Body, Layer, Model, Network, Piece
from xdsl.loaders.models.doubts import refuse_doubts
from xdsl.loaders.models.forks import Forks
from xdsl.loaders.models.matching import Match, known_categories, match_inputs, respelled
from xdsl.loaders.models.saved import ROUNDOFF, Layers, SavedModel, Trees
from xdsl.loaders.models.steps import Column, Numeric, as_number, lineage
from xdsl.loaders.models.views import View, interval


def bind(saved: SavedModel, name: str, features: Sequence[Feature]) -> Model:
    """Raises XplError if the library would reject some value that the features can take."""
    body: Body
    cutoff = saved.cutoff
    try:
        matches = match_inputs(saved, features)
        views = column_views(saved, matches)
        refuse_doubts(saved, features, known_categories(matches.values()), views)
        if isinstance(saved.body, Layers):
            body = _network(saved.body, views)
        elif _is_single_tree(saved, saved.body):
            body, cutoff = Forks(saved.body, views).decision_tree(saved), None
        else:
            body = Forks(saved.body, views).ensemble()
    except OverflowError:
        raise XplError("the model's scaling overflows") from None
    refused = {(v.index, s.low, s.high): None for v in views for s in v.stretches if s.refused}
    return Model(
        name,
        body,
        saved.classes,
        cutoff,
        saved.link,
        ROUNDOFF[saved.arithmetic],
        refused=tuple((index, interval(low, high, None)) for index, low, high in refused),
    )


def column_views(saved: SavedModel, matches: Mapping[int, Match]) -> list[View]:
    """A view of each column that the trees or the layers read."""
    views: dict[Column, View] = {at: respelled(*match) for at, match in matches.items()}
    for column in saved.body.columns:
        for link in lineage(column)[1]:
            if link not in views:
                views[link] = views[link.source].after(link.step)
    read = [views[column] for column in saved.body.columns]
    if isinstance(saved.body, Trees) and saved.body.takes_missing:
        return read
    return [view.after(Numeric(takes_missing=False)) for view in read]


def _is_single_tree(saved: SavedModel, body: Trees) -> bool:
    """Whether the model is one tree whose leaves hold its very probabilities or values."""
    direct = not saved.classes or (saved.link is not None and saved.link.kind == "identity")
    if not direct or len(body.trees) > 1 or any(body.base) or body.trees[0].output is not None:
        return False
    return not any(getattr(node, "linear", None) for node in body.trees[0].nodes)


def _network(body: Layers, views: list[View]) -> Network:
    import numpy as np

    layers = (Layer(np.array(weights), np.array(biases)) for weights, biases in body.layers)
    columns = (models.Column(view.index, _pieces(view)) for view in views)
    return Network(tuple(columns), tuple(layers))


def _pieces(view: View) -> tuple[Piece, ...]:
    absent = as_number(view.missing) if view.feature.domain.missing else None
    if view.cells:
        positions: dict[float | None, set[int]] = defaultdict(set, {absent: set()})
        for position, cell in enumerate(view.cells):
            positions[as_number(cell)].add(position)
        return tuple(
            Piece(Choice(frozenset(group), len(view.cells), number == absent), 0.0, number)
            for number, group in positions.items()
            if number
        )
    runs: list[tuple[float, float, tuple[float, float]]] = []
    for stretch in view.stretches:
        line = stretch.line()
        low = runs.pop()[0] if runs and runs[-1][2] == line else stretch.low
        runs.append((low, stretch.high, line))
    pieces = [Piece(interval(low, high, view.grid), *line) for low, high, line in runs if any(line)]
    return tuple(pieces) if absent is None else (*pieces, Piece(ONLY_MISSING, 0.0, absent))
