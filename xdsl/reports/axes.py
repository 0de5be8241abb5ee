"""The frame of a plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir.numbers import Number
from xdsl.reports.markup import Content, Markup, drawing, tag
from xdsl.reports.scales import Scale

TOP, RIGHT, BOTTOM = 26, 24, 40
LETTER = 6  # about the width of a character of a tick


class Axis(NamedTuple):
    title: str
    scale: Scale
    ticks: Sequence[tuple[Number, str]]


@dataclass(frozen=True)
class Axes:
    across: Axis
    up: Axis
    width: int
    height: int

    @property
    def left(self) -> int:
        return 12 + LETTER * max([2, *(len(text) for _, text in self.up.ticks)])

    def x(self, value: Number) -> float:
        return self.left + (self.width - self.left - RIGHT) * self.across.scale.at(value)

    def y(self, value: Number) -> float:
        return self.height - BOTTOM - (self.height - BOTTOM - TOP) * self.up.scale.at(value)

    def plot(self, label: str, *content: Content) -> Markup:
        left, right, floor = self.left, self.width - RIGHT, self.height - BOTTOM
        frame = [
            tag("path.axis", d=f"M{left} {TOP}V{floor}H{right}"),
            tag("text.caption", self.up.title, x=0, y=TOP - 14),
            tag("text.caption.end", self.across.title, x=right, y=self.height - 5),
        ]
        for value, text in self.up.ticks:
            y = self.y(value)
            frame.append(tag("line.rule", x1=left, x2=right, y1=y, y2=y))
            frame.append(tag("text.end", text, x=left - 6, y=y + 3.5))
        for value, text in self.across.ticks:
            x = self.x(value)
            frame.append(tag("line.axis", x1=x, x2=x, y1=floor, y2=floor + 4))
            frame.append(tag("text.middle", text, x=x, y=floor + 16))
        return drawing("plot", (self.width, self.height), label, frame, *content)
