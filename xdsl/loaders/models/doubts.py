"""Features that a model would accept, but perhaps in another sense than it was fitted in.

A library passes over an unknown category in silence, so each of these would be a wrong answer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Feature, Interval, Label
from xdsl.loaders.models.matching import known_categories
from xdsl.loaders.models.saved import SavedModel, Trees
from xdsl.loaders.models.steps import Derived, Fill, Known, as_number, lineage
from xdsl.loaders.models.views import View
from xdsl.loaders.spelling import folded, means_unknown

_MOST_VALUES = 1000  # of an int that may have been a category


def refuse_doubts(saved: SavedModel, features: Sequence[Feature], views: Sequence[View]) -> None:
    """`views` are those of the columns that the model's body reads."""
    columns: dict[int, list[View]] = defaultdict(list)
    for view in views:
        columns[view.index].append(view)
    steps = (link.step for column in saved.body.columns for link in lineage(column)[1])
    imputed = {step.value for step in steps if isinstance(step, Fill)}
    for index, known in known_categories(saved, features).items():
        feature = features[index]
        if known and (feature.inferred or not feature.domain.missing):  # else the spec is explicit
            _check_unknown_words(feature, known, columns[index])
            _check_known_words(feature, known - imputed)
    if isinstance(saved.body, Trees):
        _check_owners(saved.body, views)


def blank_words(labels: Iterable[Label]) -> list[str]:
    """Those such as `NA`, which one reader of a table keeps and another takes for missing."""
    return sorted(label for label in labels if isinstance(label, str) and means_unknown(label))


def _check_unknown_words(feature: Feature, known: set[Label], columns: Sequence[View]) -> None:
    name, fitted = feature.name, blank_words(known)
    for word in blank_words(feature.labels):
        at = feature.labels.index(word)
        differs = any(view.cells[at] != view.missing for view in columns)
        if differs and folded(word) not in map(folded, fitted):
            raise XplError(
                f"the model does not know the category `{word}` of `{name}`, "
                "which may have been a missing value when it was fitted",
                hint=f"if so, declare `{name}` without it and with `or missing`; if not, with both",
            )


def _check_known_words(feature: Feature, known: set[Label]) -> None:
    name, fitted = feature.name, blank_words(known)
    has_words = any(isinstance(label, str) for label in feature.labels)
    if feature.domain.missing and not has_words and (word := next(filter(None, fitted), "")):
        raise XplError(
            f"the model knows `{word}` as a category of `{name}`, "
            "but among numbers a table's reader takes it for missing",
            hint=f"declare `feature {name}: nominal {{...}}` with its categories",
        )


def _check_owners(body: Trees, views: Sequence[View]) -> None:
    """LightGBM saves lists of categories without their columns, and numbers can fit two."""
    pairs = list(zip(body.columns, views, strict=True))
    for column, view in pairs:
        match column:
            case Derived(int(), Known(categories, "missing")):
                listed, own = frozenset(map(as_number, categories)), _numbers(view.feature)
                if None in listed or own <= listed or not own <= set(range(len(listed))):
                    continue
                for rival in (other.feature for each, other in pairs if isinstance(each, int)):
                    if frozenset() < _numbers(rival) <= listed:
                        raise XplError(
                            f"the categories that the model lists for `{view.feature.name}` "
                            f"fit `{rival.name}` instead",
                            hint="fit LightGBM with the pandas categoricals, and no other "
                            "columns, as `categorical_feature`",
                        )


def _numbers(feature: Feature) -> frozenset[float | None]:
    """Its values if they are few, and else none."""
    domain = feature.domain
    if not isinstance(domain, Interval):
        return frozenset(map(as_number, feature.labels))
    if domain.grid != INTEGERS or not 0 <= domain.high - domain.low < _MOST_VALUES:
        return frozenset()
    return frozenset(range(int(domain.low), int(domain.high) + 1))
