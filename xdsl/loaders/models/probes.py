"""Points that test a saved model: on and next to its cuts, missing, and each category."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from math import inf, nextafter
from random import Random

from xdsl.ir.domains import INTEGERS, Choice, Feature, Interval, Label, Point
from xdsl.ir.numbers import decimal
from xdsl.loaders.models.binding import column_views
from xdsl.loaders.models.forks import Fork, Forks
from xdsl.loaders.models.matching import match_inputs
from xdsl.loaders.models.preprocessing import stranger
from xdsl.loaders.models.saved import SavedModel, Trees
from xdsl.loaders.models.steps import (
    Blank,
    Cell,
    Code,
    Fill,
    Is,
    Known,
    Numeric,
    Rejected,
    Step,
    Whole,
    lineage,
)
from xdsl.loaders.models.views import View

_LARGEST = 1e30  # the libraries reject what float32 cannot hold
_MOST_TREES = 20
_SHARE_MISSING = 0.1


def widest_features(saved: SavedModel) -> list[Feature]:
    """One feature for each input, which takes all that the model does."""
    body = saved.body
    last = [] if isinstance(body, Trees) and body.takes_missing else [Numeric(takes_missing=False)]
    chains: dict[int, list[list[Step]]] = defaultdict(list)
    for origin, chain in map(lineage, body.columns):
        chains[origin].append([*(link.step for link in chain), *last])
    names = saved.input_names or [f"x{at}" for at in range(saved.input_count)]
    return [_widest(name, chains[at]) for at, name in enumerate(names)]


def _widest(name: str, chains: list[list[Step]]) -> Feature:
    # The columns of one one-hot encoding all take the same values, so one stands for them.
    chains = list({tuple(isinstance(s, Is) or id(s) for s in c): c for c in chains}.values())

    def takes(cell: Cell) -> bool:
        try:
            for chain in chains:
                value = cell
                for step in chain:
                    value = step(value)
        except Rejected:
            return False
        return True

    named: list[Cell] = []
    for chain in chains:
        for position, step in enumerate(chain):
            if isinstance(step, Known | Code):
                # The encoder's order comes first, since a booster reads a categorical's codes.
                named += (cell for each in chain[position::-1] for cell in each.mentions())
            if not isinstance(step, Fill | Numeric | Blank):
                break
    labels: list[Label] = [cell for cell in dict.fromkeys(named) if cell is not None]
    if not labels:
        whole = any(isinstance(step, Whole) for chain in chains for step in chain)
        domain = Interval(missing=takes(None), grid=INTEGERS if whole else None)
        return Feature(name, "int" if whole else "real", domain)
    if any(isinstance(label, str) for label in labels):
        labels.append(stranger(labels))
    elif not isinstance(labels[0], bool):
        labels.append(int(max(labels)) + 1)
    labels = list(filter(takes, labels))
    choice = Choice(frozenset(range(len(labels))), len(labels), takes(None))
    return Feature(name, "nominal", choice, tuple(labels))


def probes(saved: SavedModel, features: list[Feature], count: int) -> list[Point]:
    """Each point follows one path of one tree, and only just takes each of its turns."""
    random = Random(0)
    views = column_views(saved, match_inputs(saved, features))
    pools: list[list[float]] = [[] for _ in features]
    for view in views:
        pools[view.index] += _landmarks(view, random)
    forks = None
    if isinstance(body := saved.body, Trees):
        some = random.sample(body.trees, min(len(body.trees), _MOST_TREES))
        forks = Forks(replace(body, trees=tuple(some), divisor=1), views)
        for node in forks.nodes:
            if isinstance(node, Fork) and isinstance(node.test, float):
                pools[node.feature] += _sides(node.test, features[node.feature])
    points = []
    for number in range(count):
        values: list[float | None] = []
        for feature, pool in zip(features, pools, strict=True):
            if feature.domain.missing and random.random() < _SHARE_MISSING * (number % 2):
                values.append(None)
            elif size := len(feature.labels):
                values.append(number // 2 if number < 2 * size else random.randrange(size))
            else:
                values.append(random.choice(pool or [0.0]))
        if forks is not None and number % 4:
            _steer(values, forks, features, random)
        points.append(tuple(None if value is None else decimal(value) for value in values))
    return points


def _sides(cut: float, feature: Feature) -> list[float]:
    if abs(cut) > _LARGEST:
        return []
    return [cut // 1, cut // 1 + 1] if feature.kind == "int" else [cut, nextafter(cut, inf)]


def _landmarks(view: View, random: Random) -> list[float]:
    """Where a column jumps or bends, and values that its scaling takes to about unit size."""
    marks = []
    for stretch in view.stretches:
        marks += _sides(stretch.high, view.feature)
        for _ in range(8 if stretch.scales is not None else 0):
            marks += _sides(stretch.last_at_most(random.gauss()), view.feature)[:1]
    return marks


def _steer(
    values: list[float | None], forks: Forks, features: list[Feature], random: Random
) -> None:
    at = random.choice(forks.roots)
    while isinstance(fork := forks.nodes[at], Fork):
        feature, yes = features[fork.feature], random.random() < 0.5
        options: list[float | None]
        if isinstance(fork.test, frozenset):
            options = [v for v in range(len(feature.labels)) if (v in fork.test) == yes]
        else:
            options = [v for v in _sides(fork.test, feature) if (v <= fork.test) == yes]
        routes_missing = feature.domain.missing and fork.missing_yes == yes
        if routes_missing and (not options or random.random() < _SHARE_MISSING):
            options = [None]
        if options and values[fork.feature] not in options:
            values[fork.feature] = random.choice(options)
        at = forks.yes[at] if yes else forks.no[at]
