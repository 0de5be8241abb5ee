"""Instances as pictures, whose pixels are the features in declared order, row by row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from math import ceil, inf

from xdsl.errors import XplError
from xdsl.reports.markup import Markup, drawing, figure, tag
from xdsl.results.reading import changes_of
from xdsl.results.records import Answer, Extent, Result, Shown, Values
from xdsl.results.wording import counted

SHADES = 16

Strengths = Mapping[str, float]  # from 0 to 1, by feature


@dataclass(frozen=True, slots=True)
class Canvas:
    height: int
    width: int
    extents: Mapping[str, Extent]

    def __post_init__(self) -> None:
        if min(self.height, self.width) < 1 or self.height * self.width != len(self.extents):
            features = counted(len(self.extents), "feature")
            cause = f"an image of {self.height}x{self.width} does not fit the spec's {features}"
            raise XplError(cause, hint="height times width must be the number of features")

    def picture(
        self, values: Values, marked: Strengths | None = None, look: str = "kept"
    ) -> Markup:
        """The values in grey, under the marked pixels in colour."""
        layers = [tag("g.ink" + ".under" * (marked is not None), self._layer(self._greys(values)))]
        if marked:
            layers.append(tag(f"g.{look}", self._layer(marked)))
        label = f"an image of {self.height} by {self.width} pixels"
        return drawing("image", (self.width, self.height), label, layers)

    def _greys(self, values: Values) -> Strengths:
        """One scale serves all pixels, although each may have a range of its own."""
        levels = {n: _level(self.extents[n], v) for n, v in values.items() if v is not None}
        ends = {float(end) for extent in self.extents.values() for end in (extent.low, extent.high)}
        known = {*ends, *levels.values()} - {-inf, inf} or {0.0}
        low, width = min(known), max(known) - min(known) or 1
        return {name: (level - low) / width for name, level in levels.items()}

    def _layer(self, strengths: Strengths) -> Iterator[Markup]:
        """One path for each shade, of runs of pixels."""
        shades = [ceil(SHADES * strengths.get(name, 0)) for name in self.extents]
        runs = defaultdict(list)
        for y in range(self.height):
            x = 0
            for shade, run in groupby(shades[y * self.width : (y + 1) * self.width]):
                runs[shade].append(f"M{x} {y}.5h{(length := len(list(run)))}")
                x += length
        for shade, strokes in runs.items():
            if shade:
                yield tag("path", d="".join(strokes), opacity=shade / SHADES)


def _level(extent: Extent, value: Shown) -> float:
    return extent.labels.index(value) if extent.labels else float(value or 0)


def pictures(result: Result, answer: Answer, canvas: Canvas) -> list[Markup]:
    """The images that an answer speaks of, each with its caption."""
    subject = result.scene.subject or ""
    if result.kind in ("project", "rule"):
        return []
    own, points = result.scene.fixed(subject), dict(answer.instances or {})
    if result.kind == "contrast":
        points = {subject: own, f"{subject}, changed": points[subject]}
    points = points or {subject: own}
    panels = [figure(canvas.picture(values), name) for name, values in points.items()]
    if answer.shares is not None:
        panels.append(figure(canvas.picture(own, answer.shares), "shares"))
    elif result.kind == "abduce":
        kept = dict.fromkeys(answer.features or {}, 1)
        panels.append(figure(canvas.picture(own, kept), f"{counted(len(kept), 'pixel')} kept"))
    elif changed := dict.fromkeys(changes_of(result, answer), 1):
        under = canvas.picture(points.get(subject, own), changed, "moved")
        panels.append(figure(under, f"{counted(len(changed), 'pixel')} changed"))
    return panels
