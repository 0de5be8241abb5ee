"""Builds HTML and SVG. Every string is escaped, unless this module made it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape
from typing import TypeAlias

from xdsl.results.terminal import harmless


class Markup(str):
    """Finished markup. Joining or formatting it gives a plain string, which is escaped again."""

    __slots__ = ()


Content: TypeAlias = str | Iterable["Content"] | None
Attribute: TypeAlias = str | float | bool


def tag(selector: str, *content: Content, **attributes: Attribute) -> Markup:
    """An element, named as in CSS: `tag("p.aside", text)`. `aria_label` stands for `aria-label`."""
    return Markup("".join(streamed(selector, *content, **attributes)))


def streamed(selector: str, *content: Content, **attributes: Attribute) -> Iterator[Markup]:
    """The same element piece by piece, for content too large to hold."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    yield Markup(f"<{name}{''.join([_attribute(*item) for item in attributes.items()])}>")
    yield from _pieces(content)
    yield Markup(f"</{name}>")


def _pieces(content: Iterable[Content]) -> Iterator[Markup]:
    for part in content:
        if isinstance(part, Markup):
            yield part
        elif isinstance(part, str):
            yield Markup(escape(harmless(part), quote=False))
        elif part is not None:
            yield from _pieces(part)


def _attribute(name: str, value: Attribute) -> str:
    if value is False:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else escape(harmless(value))
    return f' {name.replace("_", "-")}="{"" if value is True else text}"'


def joined(parts: Iterable[Content]) -> list[Content]:
    return [[", " if index else None, part] for index, part in enumerate(parts)]


def drawing(look: str, size: tuple[int, int], label: str, *content: Content) -> Markup:
    """An SVG picture, with a label for those who cannot see it."""
    box = f"0 0 {size[0]} {size[1]}"
    return tag(f"svg.{look}", *content, viewBox=box, role="img", aria_label=label)


def figure(picture: Content, caption: Content) -> Markup:
    return tag("figure", picture, tag("figcaption", caption))


def table(look: str, rows: Iterable[Iterable[Content]], head: Iterable[Content] = ()) -> Markup:
    headings = [tag("th", cell) for cell in head]
    return tag(
        f"table.{look}",
        tag("thead", tag("tr", headings)) if headings else None,
        tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows)),
    )


def folded(title: Content, *content: Content, unfolded: bool = False) -> Markup:
    return tag("details", tag("summary", title), *content, open=unfolded)
