"""LightGBM's models, from its text. LightGBM itself is not needed."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from itertools import islice
from math import copysign, inf, isfinite, nextafter

from xdsl.errors import XplError
from xdsl.ir.domains import Label
from xdsl.loaders.models.saved import (
    Linear,
    Predictor,
    SavedModel,
    Split,
    Tip,
    Tree,
    Trees,
    flattened,
    require,
    scored,
    set_bits,
    unsupported,
    within_limit,
)
from xdsl.loaders.models.steps import Blank, Code, Column, Derived, Known, Whole, as_number

_ZERO = 1.0000000180025095e-35  # LightGBM reads anything this close to 0 as 0
_INFINITE = 1e300  # and writes this for an infinite threshold
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_MISSING, _NAN_MISSING = 1, 2, 4, 8  # bits of `decision_type`
_CLASSIFICATION = ("binary", "cross_entropy", "multiclass", "multiclassova")
_REGRESSION = (
    *("regression", "regression_l1", "huber", "fair", "quantile", "mape"),
    *("lambdarank", "rank_xendcg"),
)

Section = dict[str, list[str]]


def from_text(text: str) -> SavedModel:
    text = re.sub(r"\r\n?", "\n", text)
    count, names = inputs(text)
    return SavedModel(count, names, *predictor(text, tuple(range(count))))


def inputs(text: str) -> tuple[int, tuple[str, ...] | None]:
    names = tuple(_section(text.partition("\nTree=")[0])["feature_names"])
    unnamed = all(name == f"Column_{at}" for at, name in enumerate(names))
    return within_limit(len(names), "inputs"), None if unnamed else names


def _section(text: str) -> Section:
    lines = (line.partition("=") for line in text.split("\n"))
    return {key: [word for word in words.split(" ") if word] for key, _, words in lines}


def predictor(text: str, columns: tuple[Column, ...]) -> Predictor:
    model, _, rest = text.partition("\nend of trees")
    require("\nend of parameters" in rest, "it ends too early")
    header, *stored = map(_section, model.split("\nTree="))
    if (version := header["version"][0]) not in ("v2", "v3", "v4"):
        hint = "update xpl, or fit the model with LightGBM 4"
        raise unsupported(f"LightGBM's format {version}", hint)
    require(len(stored) == len(header.get("tree_sizes", stored)), "a tree is lost")
    require(len(header["feature_infos"]) == len(columns), "it has another number of inputs")
    objective, *options = header.get("objective", ["custom"])
    if objective not in (*_CLASSIFICATION, *_REGRESSION) or "sqrt" in options:
        raise unsupported(
            f"LightGBM's objective {' '.join([objective, *options])}",
            "use binary, multiclass, or a regression objective without a link, "
            "such as regression on the target's logarithm",
        )
    outputs = within_limit(int(header["num_tree_per_iteration"][0]), "classes")
    require((outputs > 1) == objective.startswith("multi"), "the classes do not fit the objective")
    require(len(stored) % outputs == 0, "a tree is lost")
    reader = _Reader(columns, stored, _pandas_categories(header["feature_infos"], rest))
    trees = tuple(
        reader.tree(tree, at % outputs if outputs > 1 else None) for at, tree in enumerate(stored)
    )
    divisor = len(trees) // outputs if "average_output" in header else 1
    body = Trees(tuple(reader.columns), trees, (0.0,) * outputs, divisor)
    classes = () if objective in _REGRESSION else tuple(range(max(outputs, 2)))
    slope = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    return scored(body, classes, None if objective == "multiclassova" else slope)


def _pandas_categories(infos: list[str], rest: str) -> dict[int, tuple[Label, ...]]:
    """The labels behind each input's codes. The file lists them, but not whose they are."""
    line = re.search(r"^pandas_categorical:(.*)$", rest, re.MULTILINE)
    lists = [tuple(labels) for labels in (line and json.loads(line[1])) or ()]
    for label in (label for labels in lists for label in labels):
        require(isinstance(label, str) or isfinite(label), "a category is no text or number")

    def codes(at: int) -> list[float]:
        """`feature_infos` has a categorical's codes, a number's `[least:greatest]`, or `none`."""
        return [] if infos[at] == "none" else list(map(float, infos[at].strip("[]").split(":")))

    def fits(at: int, labels: tuple[Label, ...]) -> bool:
        least = 0 if infos[at].startswith("[") else -1
        return all(code.is_integer() and least <= code < len(labels) for code in codes(at))

    def fills(at: int, labels: tuple[Label, ...]) -> bool:
        """A safe guess for words, since no feature would match them in the wrong place."""
        are_words = all(as_number(label) is None for label in labels)
        return fits(at, labels) and (not are_words or len(labels) - 1 in codes(at))

    def only_places(suits: Callable[[int, tuple[Label, ...]], bool]) -> list[int]:
        """If the earliest places that suit are also the latest, there are no others."""
        forward, backward = iter(range(len(infos))), reversed(range(len(infos)))
        earliest = [next((at for at in forward if suits(at, each)), -1) for each in lists]
        latest = [next((at for at in backward if suits(at, each)), -1) for each in lists[::-1]]
        return earliest if -1 not in earliest and earliest == latest[::-1] else []

    # Unordered pandas categoricals are LightGBM's categorical inputs. Ordered ones are not.
    line = re.search(r"^\[categorical_feature: ([0-9,]+)\]", rest, re.MULTILINE)
    owners = sorted(map(int, line[1].split(","))) if line else []
    if len(owners) != len(lists) or not all(map(fits, owners, lists)):
        owners = only_places(fits) or only_places(fills)
    if len(owners) != len(lists):
        raise XplError(
            "LightGBM does not record which inputs were pandas categoricals, "
            "and here that cannot be told",
            hint="fit it with those columns, and no others, as `categorical_feature`",
        )
    return dict(zip(owners, lists, strict=True))


class _Reader:
    def __init__(
        self,
        columns: tuple[Column, ...],
        stored: list[Section],
        labels: dict[int, tuple[Label, ...]],
    ) -> None:
        self.columns = list(columns)
        self._labels = labels
        self._blanked: dict[int, int] = {}
        by_set = {  # for each input that is split
            int(feature): int(kind) & _CATEGORICAL
            for tree in stored
            for feature, kind in zip(tree["split_feature"], tree["decision_type"], strict=True)
        }
        for at in {*filter(by_set.get, by_set), *labels}:
            if at not in labels:
                self.columns[at] = Derived(columns[at], Whole())
            elif by_set.get(at, True):
                self.columns[at] = Derived(columns[at], Known(labels[at], "missing"))
            else:
                codes = tuple(range(len(labels[at])))
                self.columns[at] = Derived(columns[at], Code(labels[at], codes, None))
        self._inputs = range(len(columns))

    def tree(self, tree: Section, output: int | None) -> Tree:
        """Splits count from 0, and leaves from -1 down."""
        splits = int(tree["num_leaves"][0]) - 1
        tips = [Tip((float(value),)) for value in tree["leaf_value"]]
        if tree.get("is_linear") == ["1"]:
            terms = zip(map(self._input, tree["leaf_features"]), tree["leaf_coeff"], strict=True)
            leaves = zip(tips, tree["leaf_const"], tree["num_features"], strict=True)
            tips = []
            for tip, constant, count in leaves:
                weights = tuple((at, float(weight)) for at, weight in islice(terms, int(count)))
                require(len(weights) == int(count), "a linear leaf lacks a weight")
                linear = Linear(float(constant), weights)
                tips.append(Tip(tip.values, linear) if weights else Tip((linear.intercept,)))

        def node_at(at: int) -> Tip | tuple[Split, int, int]:
            if at >= splits:
                return tips[at - splits]
            left, right = (int(tree[side][at]) for side in ("left_child", "right_child"))
            require(max(left, right) < splits, "a node is out of range")
            left, right = (splits + ~child if child < 0 else child for child in (left, right))
            return self._split(tree, at), left, right

        return Tree(flattened(node_at), output)

    def _input(self, word: str) -> int:
        require(int(word) in self._inputs, "an input is out of range")
        return int(word)

    def _split(self, tree: Section, at: int) -> Split:
        column, kind = self._input(tree["split_feature"][at]), int(tree["decision_type"][at])
        cut = float(tree["threshold"][at])
        if kind & _CATEGORICAL:
            start, end = map(int, tree["cat_boundaries"][int(cut) : int(cut) + 2])
            codes, labels = set_bits(map(int, tree["cat_threshold"][start:end])), self._labels
            named = [labels[column][code] for code in codes] if column in labels else codes
            return Split(column, tuple(named), missing_yes=False)
        if abs(cut) >= _INFINITE:
            cut = copysign(inf, cut)
        elif abs(cut) <= _ZERO:
            cut = _ZERO if cut >= 0 else nextafter(-_ZERO, -inf)
        if kind & _ZERO_MISSING:
            if column not in self._blanked:
                self._blanked[column] = len(self.columns)
                self.columns.append(Derived(self.columns[column], Blank(-_ZERO, _ZERO)))
            column = self._blanked[column]
        if kind & (_ZERO_MISSING | _NAN_MISSING):
            return Split(column, cut, bool(kind & _DEFAULT_LEFT))
        return Split(column, cut, missing_yes=cut >= 0)
