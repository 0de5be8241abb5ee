"""Values, intervals and changes, each drawn against the range of its feature."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from math import inf

from xdsl.ir.domains import Interval, between
from xdsl.ir.numbers import plain
from xdsl.reports.markup import Content, Markup, drawing, table, tag
from xdsl.reports.scales import position, scale_of
from xdsl.results.reading import variable
from xdsl.results.records import Condition, Extent, Inequality, Membership, Scene, Shown, Values
from xdsl.results.wording import measure_text, value_text

WIDTH, HEIGHT, MARGIN, TRACK = 280, 28, 6, 8
MOST_CHIPS = 8  # a feature with more categories shows only those that matter


def values_table(values: Values, scene: Scene) -> Markup:
    rows = (
        (name, tag("b.kept", value_text(value)), _strip(scene.extents[name], value, kept=True))
        for name, value in values.items()
    )
    return table("strips", rows)


def changes_table(changes: Mapping[str, tuple[Shown, Shown]], scene: Scene) -> Markup:
    rows = (
        (name, change_text(old, new), _strip(scene.extents[name], old, new=new))
        for name, (old, new) in changes.items()
    )
    return table("strips", rows)


def change_text(old: Shown, new: Shown) -> Content:
    return [value_text(old), " → ", tag("b.moved", value_text(new))]


def conditions_table(conditions: Sequence[Condition], scene: Scene) -> Markup:
    """A row for each variable, with the subject's value marked, then those that tie several."""
    by_variable: dict[str, list[Condition]] = {}
    ties: list[tuple[Content, ...]] = []
    for condition in conditions:
        if len(keys := keys_of(condition)) == 1:
            by_variable.setdefault(keys[0], []).append(condition)
        else:
            ties.append((tag("code", condition.brief), None, None))
    own, rows = scene.fixed(scene.subject), []
    for key, parts in by_variable.items():
        name = variable(key, scene)[1]
        text = tag("code", " and ".join(part.brief for part in parts))
        given = f"{scene.subject}: {value_text(own[name])}" if name in own else None
        strip = _strip(scene.extents[name], own.get(name), parts)
        rows.append((text, given and tag("span.aside", given), strip))
    return table("strips.conditions", [*rows, *ties])


def keys_of(condition: Condition) -> list[str]:
    return [condition.feature] if isinstance(condition, Membership) else list(condition.terms)


def bars(shares: Iterable[tuple[str, float]], look: str) -> Markup:
    """Shares of a whole, as labelled bars."""

    def bar(share: float) -> Markup:
        whole = tag("rect.rest", width=200, height=10, rx=2)
        part = tag(f"rect.{look}", width=200.0 * share, height=10, rx=2)
        return drawing("bar", (200, 10), percent(share), whole, part)

    return table("bars", ((name, bar(share), percent(share)) for name, share in shares))


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    text = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share < 1 else text


def _strip(
    extent: Extent,
    value: Shown,
    conditions: Sequence[Condition] = (),
    *,
    new: Shown = None,
    kept: bool = False,
) -> Content:
    if extent.labels:
        sets = [part.values for part in conditions if isinstance(part, Membership)]
        return _chips(extent, value, sets[0] if sets else [value] * kept, new)
    if any(isinstance(part, Membership) for part in conditions) or (kept and value is None):
        return None  # it is missing
    band = _interval([part for part in conditions if isinstance(part, Inequality)])
    start, end = position(extent, value), position(extent, new)
    scale = scale_of(extent, (start, end, band.low, band.high))

    def x(number: float | Fraction) -> float:
        return MARGIN + (WIDTH - 2 * MARGIN) * scale.at(number)

    def along(look: str, first: float, last: float) -> Markup:
        return tag(f"line.{look}", x1=first, x2=last, y1=TRACK, y2=TRACK)

    marks = [along("track", x(-inf), x(inf))]
    if conditions:
        marks.append(along("band", x(band.low) - 1, x(band.high) + 1))
    if start is not None and end is not None:
        marks.append(along("move", x(start), x(end)))
    for look, at in ("kept" if kept else "given", start), ("moved", end):
        if at is not None:
            marks.append(tag(f"circle.{look}", cx=x(at), cy=TRACK, r=4))
    low = "−∞" if extent.low == -inf else measure_text(plain(scale.low))
    high = "∞" if extent.high == inf else measure_text(plain(scale.high))
    marks.append(tag("text", low, x=MARGIN, y=HEIGHT - 3))
    marks.append(tag("text.end", high, x=WIDTH - MARGIN, y=HEIGHT - 3))
    return drawing("strip", (WIDTH, HEIGHT), f"in the range from {low} to {high}", marks)


def _interval(bounds: Iterable[Inequality]) -> Interval:
    """What bounds on one variable allow, with its ends."""
    allowed = Interval()
    for bound in bounds:
        if weight := sum(bound.terms.values()):
            end, caps = Fraction(bound.rhs, weight), (bound.op[0] == "<") == (weight > 0)
            ends = (end, end) if bound.op == "=" else (-inf, end) if caps else (end, inf)
            allowed &= between(*ends)
    return allowed


def _chips(extent: Extent, value: Shown, allowed: Collection[Shown], new: Shown) -> Markup:
    chips = []
    for label in extent.labels:
        own = ".given" * (label == value) + ".moved" * (label == new)
        kept = label in allowed
        if own or len(extent.labels) <= MOST_CHIPS or (kept and len(allowed) <= MOST_CHIPS):
            chips.append(tag("li" + own + ".kept" * kept, value_text(label)))
    if others := len(extent.labels) - len(chips):
        chips.append(tag("li", f"{others:,} not shown"))
    return tag("ul.chips", chips)
