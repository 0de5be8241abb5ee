"""Regions over two features, with an instance and its contrasts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby, product
from math import atan2, ceil, degrees, hypot
from typing import NamedTuple, TypeAlias

from xdsl.ir.numbers import Number
from xdsl.reports.axes import Axes, Axis
from xdsl.reports.markup import Content, Markup, figure, tag
from xdsl.reports.scales import Scale, position, scale_of
from xdsl.reports.strips import keys_of
from xdsl.results.reading import variable
from xdsl.results.records import Condition, Extent, Inequality, Membership, Result, Values
from xdsl.results.wording import listed, value_text

Corner: TypeAlias = tuple[Number, Number]
Polygon: TypeAlias = list[Corner]

HUES = 4
MOST_CONTRASTS = 4
MOST_TICKS = 8


class _Variable(NamedTuple):
    key: str
    instance: str | None
    feature: str
    extent: Extent


class _Mark(NamedTuple):
    label: str
    at: Corner | None


def region_plot(result: Result, optima: Iterable[Result]) -> Markup | None:
    """None unless two variables are constrained, or two numbers beside some categories."""
    regions = [answer.constraints or () for answer in result.answers]
    constrained = _variables(result, regions)
    plotted = constrained
    if len(plotted) > 2:
        plotted = [each for each in constrained if not each.extent.labels]
    if len(plotted) != 2:
        return None
    across, up = plotted
    moves = list(_moves(result, optima, across, up))[:MOST_CONTRASTS]
    corners = [mark.at for move in moves for mark in move if mark.at]
    axes = Axes(
        _axis(across, regions, [x for x, _ in corners]),
        _axis(up, regions, [y for _, y in corners]),
        width=420,
        height=310,
    )
    hidden = [each.key for each in constrained if each not in plotted]
    shapes, numbers = [], []
    for index, region in enumerate(regions):
        look = f"hue{index % HUES}" + ".partly" * any(set(keys_of(c)) & {*hidden} for c in region)
        for polygon in polygons(region, (across.key, up.key), (across.extent, up.extent), axes):
            xs, ys = [axes.x(x) for x, _ in polygon], [axes.y(y) for _, y in polygon]
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
            shapes.append(tag(f"polygon.{look}", points=points))
            if len(regions) > 1 and min(max(xs) - min(xs), max(ys) - min(ys)) > 16:
                centre = {"x": sum(xs) / len(xs), "y": sum(ys) / len(ys) + 4}
                numbers.append(tag(f"text.middle.{look}", str(index + 1), **centre))
    title = f"The regions over {across.key} and {up.key}."
    caption = [title, f" Dashed ones also depend on {listed(hidden)}." if hidden else None]
    if any(condition.or_missing for region in regions for condition in region):
        caption.append(" Missing values are not drawn.")
    return figure(axes.plot(title, shapes, numbers, _markers(moves, axes)), caption)


def polygons(
    region: Sequence[Condition], keys: tuple[str, str], extents: tuple[Extent, Extent], axes: Axes
) -> Iterator[Polygon]:
    """The closure of a region within the axes, exactly. Conditions on other variables are left."""
    scales = axes.across.scale, axes.up.scale
    sides = (_bands(region, *each) for each in zip(keys, extents, scales, strict=True))
    for (left, right), (bottom, top) in product(*sides):
        polygon = [(left, bottom), (right, bottom), (right, top), (left, top)]
        for cut in region:
            if isinstance(cut, Inequality) and set(cut.terms) <= set(keys):
                a, b = (cut.terms.get(key, 0) for key in keys)
                for sign in {"<": (1,), ">": (-1,), "=": (1, -1)}[cut.op[0]]:
                    polygon = _clipped(polygon, sign * a, sign * b, sign * cut.rhs)
        if polygon:
            yield polygon


def _bands(region: Sequence[Condition], key: str, extent: Extent, scale: Scale) -> Iterator[Scale]:
    """The stretches of an axis that the region's sets of categories allow."""
    sets = [c.values for c in region if isinstance(c, Membership) and c.feature == key]
    if not sets:
        yield scale
        return
    places = range(len(extent.labels))
    for allowed, run in groupby(places, lambda i: all(extent.labels[i] in each for each in sets)):
        if allowed:
            members = list(run)
            yield Scale(members[0] - Fraction(1, 2), members[-1] + Fraction(1, 2))


def _clipped(polygon: Polygon, a: Number, b: Number, limit: Number) -> Polygon:
    """The part where a·x + b·y <= limit (Sutherland and Hodgman)."""
    kept = []
    for (x, y), (next_x, next_y) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        excess, next_excess = a * x + b * y - limit, a * next_x + b * next_y - limit
        if excess <= 0:
            kept.append((x, y))
        if excess * next_excess < 0:
            part = Fraction(excess, excess - next_excess)
            kept.append((x + part * (next_x - x), y + part * (next_y - y)))
    return kept


def _variables(result: Result, regions: Sequence[Sequence[Condition]]) -> list[_Variable]:
    scene = result.scene
    keys = dict.fromkeys(key for region in regions for c in region for key in keys_of(c))
    named = [(key, *variable(key, scene)) for key in keys]
    named.sort(key=lambda each: list(scene.extents).index(each[2]))
    return [_Variable(key, instance, name, scene.extents[name]) for key, instance, name in named]


def _axis(plotted: _Variable, regions: Sequence[Sequence[Condition]], marks: list[Number]) -> Axis:
    extent, key = plotted.extent, plotted.key
    if extent.labels:
        ticks = [(place, _brief(value_text(label))) for place, label in enumerate(extent.labels)]
        return Axis(key, scale_of(extent), ticks[:: ceil(len(ticks) / MOST_TICKS)])
    if isinstance(extent.low, float) or isinstance(extent.high, float):
        cuts = (c for region in regions for c in region if isinstance(c, Inequality))
        crossings = (Fraction(c.rhs, c.terms[key]) for c in cuts if c.terms.get(key))
        marks = [*marks, *(at for at in crossings if extent.low <= at <= extent.high)]
    scale = scale_of(extent, marks)
    return Axis(key, scale, scale.ticks(6, whole=extent.kind == "int"))


def _brief(label: str) -> str:
    return label if len(label) <= 10 else label[:9] + "…"


def _moves(
    result: Result, optima: Iterable[Result], across: _Variable, up: _Variable
) -> Iterator[tuple[_Mark, _Mark]]:
    """From the subject to each optimum for the plotted instance, or else to an example."""

    def mark(label: str | None, values: Values | None) -> _Mark:
        x, y = (position(v.extent, (values or {}).get(v.feature)) for v in (across, up))
        return _Mark(label or "", None if x is None or y is None else (x, y))

    if (instance := across.instance) is None or instance != up.instance:
        return
    found = False
    for optimum in optima:
        subject = optimum.scene.subject or ""
        for number, answer in enumerate(optimum.answers, start=1):
            if instance in (points := answer.instances or {}) and subject != instance:
                title = optimum.query + f" {number}" * (len(optimum.answers) > 1)
                found = True
                yield (
                    mark(subject, points.get(subject)),
                    mark(f"{instance} ({title})", points[instance]),
                )
    if not found:
        subject = result.scene.subject or ""
        example = None if subject == instance else (result.answers[0].example or {}).get(instance)
        yield mark(subject, result.scene.fixed(subject)), mark(f"{instance} (example)", example)


def _markers(moves: Sequence[tuple[_Mark, _Mark]], axes: Axes) -> Iterator[Content]:
    yield (_arrow(start.at, end.at, axes) for start, end in moves if start.at and end.at)
    looks = {end: "moved" for _, end in moves} | {start: "given" for start, _ in moves}
    names: dict[Corner, list[str]] = {}  # points that coincide share one label
    for (label, at), look in looks.items():
        if at:
            radius = 4 if look == "given" else 6
            yield tag(f"circle.{look}", cx=axes.x(at[0]), cy=axes.y(at[1]), r=radius)
            names.setdefault(at, []).insert(0, label)
    starts = {start.at for start, _ in moves}
    taken: dict[bool, float] = {}  # the lowest label so far that leads left, and that leads right
    for at, labels in sorted(names.items(), key=lambda item: axes.y(item[0][1])):
        x = axes.x(at[0])
        leftward = x > (axes.left + 40 if at in starts and len(labels) == 1 else 0.7 * axes.width)
        y = taken[leftward] = max(axes.y(at[1]) - 8, taken.get(leftward, 0) + 13)
        look, shift = (".end", -8) if leftward else ("", 8)
        yield tag(f"text.point{look}", ", ".join(labels), x=x + shift, y=y)


def _arrow(start: Corner, end: Corner, axes: Axes) -> Markup | None:
    x, y = axes.x(start[0]), axes.y(start[1])
    run, rise = axes.x(end[0]) - x, axes.y(end[1]) - y
    if (tip := hypot(run, rise) - 7) < 8:
        return None
    placing = f"translate({x:.1f} {y:.1f}) rotate({degrees(atan2(rise, run)):.1f})"
    return tag("path.move", d=f"M0 0H{tip:.1f}m-5-4l5 4-5 4", transform=placing)
