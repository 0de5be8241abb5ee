"""What a result carries beside its answers, so that a report can draw them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from xdsl.ir.spec import Explain, Given, Optimize, Query, Rule, Spec
from xdsl.results.records import Extent, Scene
from xdsl.runner.tasks import row_instance


def scene_of(spec: Spec, query: Query, given: Mapping[str, Given]) -> Scene:
    subject: str | None
    match query.goal:
        case Explain(subject=subject) | Rule(subject=subject):
            pass
        case _ if instance := row_instance(query):
            subject = instance.name
        case Optimize(pair=(start, _)) if given.get(start):
            subject = start
        case _:
            subject = max(given, key=lambda name: len(given[name]), default=None)
    return Scene(_statement(query), _extents(spec), given, subject, *_reach(query))


@lru_cache(maxsize=1)
def _reach(query: Query) -> tuple[float | None, tuple[str, ...]]:
    if not isinstance(goal := query.goal, Explain):
        return None, ()
    assumed = tuple(c.span.text for c in query.constraints if c.span)
    limiting = goal.within is not None and goal.within < 1
    return float(goal.within or 0) if limiting else None, assumed


@lru_cache(maxsize=1)
def _statement(query: Query) -> str:
    span = query.span
    return "" if span is None else span.source.text[span.start : span.end]


@lru_cache(maxsize=1)
def _extents(spec: Spec) -> Mapping[str, Extent]:
    """Equal extents are one object, so that those of an image's pixels are pickled once."""
    distinct: dict[str, Extent] = {}
    extents = (Extent(f.kind, f.domain.low, f.domain.high, f.labels) for f in spec.features)
    return {
        feature.name: distinct.setdefault(repr(extent), extent)  # by text, since True == 1
        for feature, extent in zip(spec.features, extents, strict=True)
    }
