"""Which of a spec's features feeds each input of a model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, TypeAlias

from xdsl.errors import XplError, did_you_mean
from xdsl.ir.domains import Feature, Label, find_label
from xdsl.loaders.models.saved import SavedModel
from xdsl.loaders.models.steps import Cell, Derived, Is, as_number, lineage
from xdsl.loaders.models.views import View
from xdsl.loaders.spelling import folded, folded_name

Claim: TypeAlias = tuple[int, tuple[Cell, ...]]  # a feature, and a dummy's value


class Match(NamedTuple):
    """What feeds one input, and the values that the model's steps name in it."""

    view: View
    mentioned: set[Cell]


def match_inputs(saved: SavedModel, features: Sequence[Feature]) -> dict[int, Match]:
    """For each input, but for those that the model's pipeline drops."""
    chains: dict[int, set[Derived]] = defaultdict(set)
    for origin, chain in map(lineage, saved.body.columns):
        chains[origin].update(chain)
    views = [View.of(index, feature) for index, feature in enumerate(features)]
    if saved.input_names is not None:
        views = _by_name(saved.input_names, sorted(chains), views)
    elif len(features) == saved.input_count:
        views = [views[at] for at in sorted(chains)]
    else:
        raise XplError(
            f"the model has {saved.input_count} unnamed inputs, "
            f"but the spec has {len(features)} features",
            hint="declare one feature for each input, in the model's order, "
            "or fit the model on a data frame so that its inputs have names",
        )
    return {
        at: Match(view, {cell for link in chains[at] for cell in link.step.mentions()})
        for at, view in zip(sorted(chains), views, strict=True)
    }


def known_categories(matches: Iterable[Match]) -> dict[int, set[Label]]:
    """By feature, the values that the model's steps or its dummy inputs name."""
    known: dict[int, set[Label]] = defaultdict(set)
    for view, mentioned in matches:
        known[view.index] |= {cell for cell in mentioned if cell is not None}
        if view.cells != (labels := view.feature.labels):
            known[view.index] |= set(compress(labels, view.cells))
    return known


def as_dummy(name: str) -> Iterator[tuple[str, str]]:
    """Each folded feature name and value that `pandas.get_dummies` could have joined to it."""
    return ((folded_name(name[:at]), name[at + 1 :]) for at, c in enumerate(name) if c == "_")


def _by_name(names: tuple[str, ...], wanted: list[int], views: list[View]) -> list[View]:
    exact = {view.feature.name: view for view in views}
    spare: dict[str, list[View]] = defaultdict(list)  # by folded name
    for name in sorted(exact.keys() - names):
        spare[folded_name(name)].append(exact[name])
    claimed: dict[Claim, str] = {}

    def match(name: str) -> View:
        if name in exact:
            return exact[name]
        alike = spare.get(folded_name(name), ())
        stems = [(view, suffix) for stem, suffix in as_dummy(name) for view in spare.get(stem, ())]
        claims: dict[Claim, View] = {(view.index, ()): view for view in alike} or {
            (view.index, (value,)): view.after(Is((value,)))
            for view, suffix in stems
            for value in _values_called(suffix, view.feature)
        }
        if not (found := list(claims.values())):
            raise _unmatched(name, stems, [view for views in spare.values() for view in views])
        if len(found) > 1:
            raise XplError(
                f"the model's input `{name}` fits `{found[0].feature.name}` "
                f"as well as `{found[1].feature.name}`",
                hint="rename one of them and fit the model again",
            )
        if (rival := claimed.setdefault(next(iter(claims)), name)) != name:
            raise XplError(
                f"`{found[0].feature.name}` fits both `{rival}` and `{name}` of the model",
                hint="declare the features and their categories as the model spells them",
            )
        return found[0]

    return [match(names[at]) for at in wanted]


def _unmatched(name: str, stems: list[tuple[View, str]], spare: list[View]) -> XplError:
    for view, category in reversed(stems):
        feature = view.feature
        if feature.labels or feature.inferred:
            declare = f"declare `{feature.name}` as a nominal with all the model's categories"
            return XplError(
                f"the model reads `{name}`, which is no feature, "
                f"and `{feature.name}` has no category `{category}`",
                hint=declare if feature.inferred else did_you_mean(category, feature.labels),
            )
    hint = did_you_mean(name, [view.feature.name for view in spare]) or "declare it"
    return XplError(f"the model reads `{name}`, which is no feature of the spec", hint=hint)


def _values_called(suffix: str, feature: Feature) -> list[Cell]:
    labels = feature.labels
    if (position := find_label(labels, suffix)) is not None:
        return [labels[position]]
    if (number := as_number(suffix)) is not None:
        return [number] if feature.kind == "int" or number in labels else []
    spelled = folded(suffix.replace("_", " "))  # LightGBM writes a space as an underscore
    found: list[Cell] = [each for each in labels if folded(str(each).replace("_", " ")) == spelled]
    return found or ([None] if suffix == "nan" else [])


def respelled(view: View, mentioned: set[Cell]) -> View:
    """Takes a label for the model's category that differs only in case, spaces or quotes."""
    unclaimed: dict[str, list[Label]] = defaultdict(list)
    for category in mentioned.difference(view.cells):
        if isinstance(category, str):
            unclaimed[folded(category).strip('"')].append(category)

    def respell(cell: Cell) -> Cell:
        if not isinstance(cell, str) or cell in mentioned:
            return cell
        spellings = sorted(unclaimed.get(folded(cell), [cell]), key=str)
        if len(spellings) > 1:
            raise XplError(
                f"the category `{cell}` of `{view.feature.name}` fits both "
                f"{spellings[0]!r} and {spellings[1]!r} of the model",
                hint="clean the column and fit the model again",
            )
        return spellings[0]

    return replace(view, cells=tuple(map(respell, view.cells)))
