"""scikit-learn's transformers, as steps on single columns."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf, isfinite, nextafter
from typing import Any, NamedTuple

import numpy as np

from xdsl.errors import XplError
from xdsl.ir.domains import Label
from xdsl.loaders.models.saved import require, unsupported
from xdsl.loaders.models.steps import (
    Bin,
    Cell,
    Clip,
    Code,
    Column,
    Derived,
    Fill,
    Is,
    Known,
    Numeric,
    Scale,
    lineage,
)

SUPPORTED = (
    "xpl takes StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, OneHotEncoder, "
    "OrdinalEncoder, TargetEncoder, SimpleImputer, KBinsDiscretizer, Binarizer and feature "
    "selectors; for anything else, add the result to the table as a column and fit on that"
)


class Matrix(NamedTuple):
    """What one step of a pipeline hands to the next."""

    columns: tuple[Column, ...]
    sparse: bool = False


def kind_of(estimator: object) -> str:
    """A class's name if it is scikit-learn's own, and its full name if not.

    A subclass may predict in any way, so only the very classes are recognised.
    """
    package, name = type(estimator).__module__.partition(".")[0], type(estimator).__name__
    return name if package == "sklearn" else f"{package}.{name}"


def as_cell(value: Any) -> Cell:
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, str | int) or (isinstance(value, float) and isfinite(value)):
        return value
    raise unsupported(f"the category or class {value!r}", "use text or finite numbers")


def transformed(step: Any, matrix: Matrix) -> Matrix:
    columns = matrix.columns
    if isinstance(step, str) or step is None:
        return Matrix(()) if step == "drop" else matrix
    match kind := kind_of(step):
        case "Pipeline":
            for _, inner in step.steps:
                matrix = transformed(inner, matrix)
            return matrix
        case "FrozenEstimator":
            return transformed(step.estimator, matrix)
        case "ColumnTransformer":
            picked = step._transformer_to_input_indices
            parts = [
                _weighted(step, name, inner, Matrix(tuple(columns[at] for at in picked[name])))
                for name, inner, _ in step.transformers_
                if len(picked[name])
            ]
            return Matrix(_joined(part.columns for part in parts), bool(step.sparse_output_))
        case "FeatureUnion":
            parts = [_weighted(step, name, inner, matrix) for name, inner in step.transformer_list]
            return Matrix(_joined(p.columns for p in parts), any(p.sparse for p in parts))
        case "FunctionTransformer" if step.func is None:
            return matrix
        case "OneHotEncoder":
            groups = (_one_hot(step, at, column) for at, column in enumerate(columns))
            return Matrix(_joined(groups), step.sparse_output)
        case "KBinsDiscretizer":
            groups = (_bins(step, at, column) for at, column in enumerate(columns))
            return Matrix(_joined(groups), step.encode == "onehot")
        case "OrdinalEncoder":
            return Matrix(tuple(_ordinal(step, at, column) for at, column in enumerate(columns)))
        case "TargetEncoder":
            return Matrix(_target_encoded(step, columns))
        case "SimpleImputer":
            columns = _imputed(step, columns)
        case "StandardScaler" | "RobustScaler" | "MinMaxScaler" | "MaxAbsScaler":
            columns = tuple(_scaled(step, at, column) for at, column in enumerate(columns))
        case "Binarizer":
            above = Bin((nextafter(step.threshold, inf),))
            columns = tuple(Derived(column, above) for column in columns)
        case _ if "." not in kind and hasattr(step, "get_support"):
            columns = tuple(columns[at] for at in step.get_support(indices=True))
        case _:
            raise unsupported(f"the pipeline step {kind}", SUPPORTED)
    return Matrix(columns, matrix.sparse)


def _joined(groups: Iterable[Iterable[Column]]) -> tuple[Column, ...]:
    return tuple(column for group in groups for column in group)


def _weighted(union: Any, name: str, step: Any, matrix: Matrix) -> Matrix:
    matrix = transformed(step, matrix)
    if (weight := (union.transformer_weights or {}).get(name)) is None:
        return matrix
    scale = Scale(multiply=float(weight))
    return Matrix(tuple(Derived(column, scale) for column in matrix.columns), matrix.sparse)


def _scaled(scaler: Any, at: int, column: Column) -> Column:
    def entry(name: str, default: float) -> float:
        values = getattr(scaler, name, None)
        return default if values is None else float(values[at])

    if kind_of(scaler) == "MinMaxScaler":
        scale = Scale(multiply=entry("scale_", 1.0), add=entry("min_", 0.0))
    else:
        centre = entry("mean_" if getattr(scaler, "with_mean", False) else "center_", 0.0)
        scale = Scale(subtract=centre, divide=entry("scale_", 1.0))
    column = Derived(column, scale)
    if getattr(scaler, "clip", False):
        return Derived(column, Clip(*map(float, getattr(scaler, "feature_range", (-1, 1)))))
    return column


def _imputed(imputer: Any, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    marker = as_cell(imputer.missing_values)
    if marker is not None and imputer.statistics_.dtype.kind != "O":  # then NaN is an error
        columns = tuple(Derived(column, Numeric(takes_missing=False)) for column in columns)
    filled = [
        Derived(column, Fill(value, marker))
        for column, value in zip(columns, map(as_cell, imputer.statistics_), strict=True)
        if value is not None
    ]
    flagged = imputer.indicator_.features_ if imputer.add_indicator else ()
    return (*filled, *(Derived(columns[at], Is((marker,))) for at in flagged))


def categories_of(encoder: Any, at: int, column: Column) -> tuple[Cell, ...]:
    """xpl has one missing value, so it cannot follow a pipeline that tells two apart."""
    categories = tuple(map(as_cell, encoder.categories_[at]))
    hint = "use NaN for every missing value, and fit again"
    if categories.count(None) > 1:
        raise XplError("an encoder was fitted on both None and NaN", hint=hint)
    steps = (link.step for link in lineage(column)[1])
    if None in categories and any(isinstance(s, Fill) and s.marker is None for s in steps):
        raise XplError("an imputer fills in NaN, but left None for the encoder after it", hint=hint)
    return categories


def natively_coded(encoder: Any, at: int, column: Column) -> tuple[Column, tuple[Label, ...]]:
    """For a tree's own encoder, with each code's label. NaN is missing to it, but None is not."""
    categories = categories_of(encoder, at, column)
    if any(category is None for category in encoder.categories_[at]):
        labels = tuple(stranger(categories) if each is None else each for each in categories)
        return Derived(column, Code(categories, labels, None)), labels
    labels = tuple(each for each in categories if each is not None)
    return Derived(column, Known(labels, "missing")), labels


def _groups(encoder: Any, at: int) -> list[int]:
    """The code of each category. The infrequent ones share the last."""
    count = len(encoder.categories_[at])
    shared = encoder._default_to_infrequent_mappings[at] if encoder._infrequent_enabled else None
    codes: list[int] = [] if shared is None else shared.tolist()
    return codes + list(range(len(codes), count))


def _one_hot(encoder: Any, at: int, column: Column) -> list[Column]:
    categories, codes = categories_of(encoder, at, column), _groups(encoder, at)
    require(len(categories) == len(codes), "an encoder's categories do not fit its codes")
    groups: list[list[Cell]] = [[] for _ in range(max(codes) + 1)]
    for category, code in zip(categories, codes, strict=True):
        groups[code].append(category)
    infrequent = encoder._infrequent_enabled and encoder.infrequent_categories_[at] is not None
    if encoder.handle_unknown == "error":
        column = Derived(column, Known(categories, "error"))
    elif infrequent and encoder.handle_unknown != "ignore":
        column = Derived(column, Code(categories, categories, groups[-1][0]))
    elif None in categories:  # an unknown category must not pass for the missing value
        column = Derived(column, Code(categories, categories, stranger(categories)))
    else:
        column = Derived(column, Known(categories, "missing"))
    dropped = encoder._drop_idx_after_grouping
    return [
        Derived(column, Is(tuple(group)))
        for code, group in enumerate(groups)
        if dropped is None or code != dropped[at]
    ]


def stranger(categories: Iterable[Cell]) -> str:
    """A label that is none of these."""
    label, taken = "unknown", {str(category).strip().casefold() for category in categories}
    while label in taken:
        label += "?"
    return label


def _ordinal(encoder: Any, at: int, column: Column) -> Column:
    categories = categories_of(encoder, at, column)
    codes: list[Cell] = list(_groups(encoder, at))
    if at in encoder._missing_indices:
        codes[encoder._missing_indices[at]] = as_cell(encoder.encoded_missing_value)
    if encoder.handle_unknown == "error":
        column = Derived(column, Known(categories, "error"))
    return Derived(column, Code(categories, tuple(codes), as_cell(encoder.unknown_value)))


def _target_encoded(encoder: Any, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    means, encodings = np.atleast_1d(encoder.target_mean_).tolist(), iter(encoder.encodings_)
    return tuple(
        Derived(column, Code(categories, tuple(next(encodings).tolist()), mean))
        for at, column in enumerate(columns)
        for categories in [categories_of(encoder, at, column)]
        for mean in means
    )


def _bins(discretizer: Any, at: int, column: Column) -> list[Column]:
    edges = tuple(discretizer.bin_edges_[at][1:-1].tolist())
    column = Derived(column, Bin(edges))
    if discretizer.encode == "ordinal":
        return [column]
    return [Derived(column, Is((position,))) for position in range(len(edges) + 1)]
