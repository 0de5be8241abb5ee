"""Features that a model would accept, but perhaps in another sense than it was fitted in.

A library passes over an unknown category in silence, so each of these would be a wrong answer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from xdsl.errors import XplError
from xdsl.ir.domains import INTEGERS, Feature, Interval, Label
from xdsl.loaders.models.saved import SavedModel, Trees
from xdsl.loaders.models.steps import Derived, Fill, Known, as_number, lineage
from xdsl.loaders.models.views import View
from xdsl.loaders.spelling import folded, means_unknown, tidy
from xdsl.syntax.quoting import quote_label

_FILLERS = "missing", "unknown"
_MOST_VALUES = 1000  # of an int that may have been a category


def refuse_doubts(
    saved: SavedModel,
    features: Sequence[Feature],
    categories: Mapping[int, set[Label]],
    views: Sequence[View],
) -> None:
    """`categories` are those that the model knows, and `views` the columns that it reads."""
    columns: dict[int, list[View]] = defaultdict(list)
    for view in views:
        columns[view.index].append(view)
    steps = (link.step for column in saved.body.columns for link in lineage(column)[1])
    imputed = {step.value for step in steps if isinstance(step, Fill)}
    for index, known in categories.items():
        feature = features[index]
        _check_twins(feature, known)
        if known and (feature.inferred or not feature.domain.missing):  # else the spec is explicit
            _check_unknown_words(feature, known, columns[index])
            _check_known_words(feature, known - imputed)
    if isinstance(saved.body, Trees):
        _check_owners(saved.body, views)


def as_read(label: Label) -> float | str:
    """What is left of a category once a table's reader has tidied it."""
    number = as_number(label)
    return folded(str(label)) or tidy(str(label)) if number is None else number


def is_blank(label: Label) -> bool:
    """Whether, like `NA`, it is a category to one reader of a table and missing to another."""
    return isinstance(label, str) and means_unknown(label)


def twins(known: Iterable[Label]) -> dict[float | str, list[str]]:
    """The categories that a model tells apart and a table's reader would not."""
    groups: dict[float | str, list[str]] = defaultdict(list)
    for text in sorted(label for label in known if isinstance(label, str)):
        groups[as_read(text)].append(text)
    return {read: texts for read, texts in groups.items() if len(texts) > 1}


def _check_twins(feature: Feature, known: set[Label]) -> None:
    held = set(map(as_read, feature.labels))
    for read, texts in twins(known).items():
        if feature.labels and read not in held:
            continue
        hint = "clean the column and fit the model again"
        if len({text.lstrip(" ") for text in texts}) == len(texts):  # a CSV loses leading spaces
            if set(texts) <= set(feature.labels):
                continue
            hint = f"declare the feature with each of them, or {hint}"
        listed = " and ".join(map(quote_label, texts))
        cause = f"the model tells apart {listed} of `{feature.name}`, which look alike in a table"
        raise XplError(cause, hint=hint)


def _check_unknown_words(feature: Feature, known: set[Label], columns: Sequence[View]) -> None:
    name = feature.name
    for at, word in enumerate(feature.labels):
        unknown = is_blank(word) and as_read(word) not in map(as_read, known)
        if unknown and any(view.cells[at] != view.missing for view in columns):
            raise XplError(
                f"the model does not know the category `{word}` of `{name}`, "
                "which may have been a missing value when it was fitted",
                hint=f"if so, declare `{name}` without it and with `or missing`; if not, with both",
            )


def _check_known_words(feature: Feature, known: set[Label]) -> None:
    if not feature.domain.missing:
        return
    held = set(map(as_read, feature.labels))
    for word in sorted(known, key=str):
        if (is_blank(word) or as_read(word) in _FILLERS) and as_read(word) not in held:
            raise XplError(
                f"the model has the category {quote_label(word)} of `{feature.name}`, "
                "and the table has missing values that may mean it",
                hint="if they were filled in before fitting, fill them in the table too; "
                "otherwise declare the feature with its categories",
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
