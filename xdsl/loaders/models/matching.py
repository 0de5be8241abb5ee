"""Which of a spec's features feeds each input of a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature, find_label
from xdsl.loaders.models.saved import SavedModel
from xdsl.loaders.models.steps import Cell, Is, as_number, lineage
from xdsl.loaders.models.views import View


def match_inputs(saved: SavedModel, features: Sequence[Feature]) -> dict[int, View]:
    """A view of each input, but for those that the model's pipeline drops."""
    views = [View.of(index, feature) for index, feature in enumerate(features)]
    if (names := saved.input_names) is None:
        if len(features) != saved.input_count:
            raise XplError(
                f"the model has {saved.input_count} unnamed inputs, "
                f"but the spec has {len(features)} features",
                hint="declare one feature for each input, in the model's order, "
                "or fit the model on a data frame so that its inputs have names",
            )
        return dict(enumerate(views))
    by_name = {view.feature.name: view for view in views}
    inputs = set(names)
    spare = [view for view in views if view.feature.name not in inputs]
    read = sorted({lineage(column)[0] for column in saved.body.columns})
    return {at: by_name.get(names[at]) or _indirect(names[at], spare) for at in read}


def _underscored(name: object) -> str:
    """LightGBM writes the spaces in a name as underscores."""
    return str(name).replace(" ", "_")


def _indirect(name: str, spare: list[View]) -> View:
    found = [view for view in spare if _underscored(view.feature.name) == name]
    found = found or [
        view.after(Is((value,))) for view in spare for value in _dummy_values(name, view.feature)
    ]
    if len(found) > 1:
        raise XplError(
            f"the model's input `{name}` fits both `{found[0].feature.name}` "
            f"and `{found[1].feature.name}`",
            hint="rename one of them and fit the model again",
        )
    if found:
        return found[0]
    choices = [view.feature.name for view in spare]
    for feature in (view.feature for view in spare):
        if feature.labels and name.startswith(f"{feature.name}_"):
            category = name.removeprefix(f"{feature.name}_")
            raise XplError(
                f"the model reads `{name}`, which is no feature, "
                f"and `{feature.name}` has no category `{category}`",
                hint=did_you_mean(category, feature.labels),
            )
    hint = did_you_mean(name, choices) or "declare it"
    raise XplError(f"the model reads `{name}`, which is no feature of the spec", hint=hint)


def _dummy_values(name: str, feature: Feature) -> Iterator[Cell]:
    """The values of a feature for which `pandas.get_dummies` makes a column of this name."""
    if feature.kind == "real" or not _underscored(name).startswith(
        f"{_underscored(feature.name)}_"
    ):
        return
    suffix = name[len(feature.name) + 1 :]
    number = as_number(suffix)
    spellings = [_underscored(label) for label in feature.labels]
    if (position := find_label(feature.labels, suffix)) is not None:
        yield feature.labels[position]
    elif suffix in spellings:
        yield from (feature.labels[at] for at, text in enumerate(spellings) if text == suffix)
    elif suffix == "nan":
        yield None
    elif number is not None and (feature.kind == "int" or number in feature.labels):
        yield number
