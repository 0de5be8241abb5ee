"""XGBoost's models, from its JSON or UBJ document. XGBoost itself is not needed."""

from __future__ import annotations

import json
from itertools import pairwise
from math import isnan, log, nextafter
from typing import Any

import numpy as np

from xdsl.errors import XplError
from xdsl.ir.domains import Label
from xdsl.ir.models import Cutoff
from xdsl.loaders.models.floats import float32_cuts
from xdsl.loaders.models.saved import (
    Predictor,
    SavedModel,
    Split,
    Tip,
    Tree,
    Trees,
    flattened,
    require,
    scored,
    unsupported,
    within_limit,
)
from xdsl.loaders.models.steps import Blank, Column, Derived, Fill, Known, Whole

# The largest margin whose sigmoid, in float32, is still one half.
_HALF = Cutoff(1.5 * 2.0**-24, inclusive=False)
_MULTICLASS = ("multi:softprob", "multi:softmax")
_REGRESSION = (
    *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror"),
    *("reg:absoluteerror", "reg:quantileerror", "reg:expectileerror"),
    *("rank:pairwise", "rank:ndcg", "rank:map"),
)
# Every field that versions 1.1 to 3.5 give a booster, its model or a tree. A later one could
# change what the trees predict, as `weight_drop` does.
_FIELDS = frozenset(
    """
    name gbtree model weight_drop cats gbtree_model_param iteration_indptr tree_info trees
    id tree_param parents left_children right_children default_left leaf_child_counts leaf_weights
    split_indices split_conditions split_type base_weights loss_changes sum_hessian
    categories categories_nodes categories_segments categories_sizes
    """.split()  # noqa: SIM905
)


def from_document(document: Any) -> SavedModel:
    learner = document["learner"]
    count = within_limit(int(learner["learner_model_param"]["num_feature"]), "inputs")
    names = tuple(learner.get("feature_names", ())) or None
    missing = _wrapper(learner).get("missing")
    return SavedModel(count, names, *predictor(document, tuple(range(count)), missing))


def _wrapper(learner: Any) -> Any:
    """The settings of an XGBClassifier or XGBRegressor, which only versions before 2.0 save."""
    return json.loads(learner.get("attributes", {}).get("scikit_learn", "{}"))


def _blanked(column: Column, missing: float | None, labels: tuple[Label, ...] | None) -> Column:
    """The column as XGBoost sees it when a number, or a category's code, stands for missing."""
    if missing is None or isnan(missing):
        return column
    if labels is not None:
        is_code = missing in range(len(labels))
        return Derived(column, Fill(None, marker=labels[int(missing)])) if is_code else column
    stored = [np.float32(missing)]
    (below,), (high,) = float32_cuts(stored, strict=True), float32_cuts(stored)
    return Derived(column, Blank(nextafter(below, high), high))


def predictor(document: Any, columns: tuple[Column, ...], missing: float | None) -> Predictor:
    """It stops at `best_iteration`, as XGBClassifier and XGBRegressor do."""
    learner = document["learner"]
    settings, objective = learner["learner_model_param"], learner["objective"]["name"]
    if objective not in ("binary:logistic", "binary:hinge", *_MULTICLASS, *_REGRESSION):
        raise unsupported(
            f"XGBoost's objective {objective}",
            "use binary:logistic, multi:softprob, or a regression objective without a link, "
            "such as reg:squarederror on the target's logarithm",
        )
    if int(settings.get("num_target", 1)) != 1:
        raise unsupported("XGBoost with several targets", "fit one model for each target")
    booster = learner["gradient_booster"]
    if booster["name"] not in ("gbtree", "dart"):
        raise unsupported(f"XGBoost's {booster['name']}", "fit a linear model of scikit-learn")
    require(int(settings["num_feature"]) == len(columns), "it has another number of inputs")
    outputs = within_limit(int(settings["num_class"]), "classes") or 1
    require((outputs > 1) == (objective in _MULTICLASS), "the classes do not fit the objective")
    model = booster.get("gbtree", booster)["model"]
    stored = model["trees"]
    require(len(stored) == int(model["gbtree_model_param"]["num_trees"]), "a tree is lost")
    if unknown := set().union(booster, model, *stored) - _FIELDS:
        hint = "update xpl, or fit the model with XGBoost 3.5 or earlier"
        raise unsupported(f"XGBoost's field `{min(unknown)}`", hint)
    labels = _category_names(model)
    # From version 3.3 a model with dropout is no longer named dart, and 3.4 moved its weights.
    both = booster | model
    dropout = "weight_drop" in both or booster["name"] == "dart"
    weights = both["weight_drop"] if dropout else [1.0] * len(stored)
    trees = tuple(
        _tree(stored[at], weights[at], model["tree_info"][at] if outputs > 1 else None, labels)
        for at in range(_trees_in_use(learner, model, outputs))
    )
    columns = tuple(_blanked(c, missing, labels.get(at)) for at, c in enumerate(columns))
    coded = {at for at, kind in enumerate(learner.get("feature_types", ())) if kind == "c"}
    read = tuple(
        Derived(column, Known((*labels[at], None), "error") if at in labels else Whole())
        if at in coded
        else column
        for at, column in enumerate(columns)
    )
    for tree in trees:
        splits = (node for node in tree.nodes if isinstance(node, Split))
        fits = all(node.column in coded for node in splits if isinstance(node.test, tuple))
        require(fits, "a split lists categories of a numeric input")
    body = Trees(read, trees, _base(settings["base_score"], objective, outputs))
    classes = () if objective in _REGRESSION else tuple(range(max(outputs, 2)))
    if objective == "binary:hinge":
        return scored(body, classes, slope=None)._replace(arithmetic="float32")
    return scored(body, classes, cutoff=_HALF)._replace(arithmetic="float32")


def _trees_in_use(learner: Any, model: Any, outputs: int) -> int:
    if (best := learner.get("attributes", {}).get("best_iteration")) is None:
        return len(model["trees"])
    require((rounds := int(best) + 1) > 0, "`best_iteration` is negative")
    if "iteration_indptr" in model:
        return int(model["iteration_indptr"][rounds])
    parallel = int((_wrapper(learner) | model["gbtree_model_param"]).get("num_parallel_tree") or 1)
    return rounds * outputs * parallel


def _singles(numbers: Any) -> Any:
    """JSON holds the shortest decimals of float32 numbers."""
    with np.errstate(over="ignore"):
        return np.array(numbers, dtype=np.float64).astype(np.float32)


def _base(text: str, objective: str, outputs: int) -> tuple[float, ...]:
    scores = _singles(text.strip("[]").split(","))
    if objective == "binary:logistic":  # there it is a probability
        require(0 < scores[0] < 1, "`base_score` is no probability")
        scores = _singles([-log(1 / scores[0] - 1)])
    return tuple(np.broadcast_to(scores, outputs).tolist())


def _category_names(model: Any) -> dict[int, tuple[Label, ...]]:
    """By input. Only a model that version 3.1 or later fitted on a data frame has them."""
    names: dict[int, tuple[Label, ...]] = {}
    for at, entry in enumerate(model.get("cats", {}).get("enc", ())):
        values = entry["utf8_bytes" if "utf8_bytes" in entry else "values"]
        if values and "offsets" not in entry:
            names[at] = tuple(map(int, values))
        elif values:
            text = bytes(byte % 256 for byte in values)
            try:
                names[at] = tuple(text[a:b].decode() for a, b in pairwise(entry["offsets"]))
            except UnicodeDecodeError:
                raise XplError(
                    f"XGBoost has cut short the names of the categories of input {at}, "
                    "as its older versions do when they are not ASCII",
                    hint="fit the model with XGBoost 3.4 or later, or rename them in ASCII",
                ) from None
    return names


def _tree(
    tree: Any, weight: float, output: int | None, labels: dict[int, tuple[Label, ...]]
) -> Tree:
    left, right, features = tree["left_children"], tree["right_children"], tree["split_indices"]
    conditions = _singles(tree["split_conditions"])
    cuts = float32_cuts(conditions, strict=True)
    width = int(tree["tree_param"]["size_leaf_vector"])
    if width > 1 and "leaf_weights" not in tree:
        raise unsupported("a vector leaf from before XGBoost 3.2", "fit the model again")
    leaves = _singles(tree["leaf_weights"]).reshape(-1, width) if width > 1 else conditions[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        values = (leaves * _singles(weight)).tolist()
    keys = ("categories_nodes", "categories_segments", "categories_sizes")
    listed = {
        node: tree["categories"][start : start + size]
        for node, start, size in zip(*(tree.get(key, ()) for key in keys), strict=True)
    }

    def node_at(at: int) -> Tip | tuple[Split, int, int]:
        if left[at] == -1:
            return Tip(tuple(values[right[at] if width > 1 else at]))
        column, missing_left = int(features[at]), bool(tree["default_left"][at])
        if at not in listed:
            return Split(column, cuts[at], missing_left), left[at], right[at]
        codes = [int(code) for code in listed[at]]
        categories = [labels[column][code] for code in codes] if column in labels else codes
        return Split(column, tuple(categories), not missing_left), right[at], left[at]

    return Tree(flattened(node_at), None if width > 1 or output is None else int(output))
