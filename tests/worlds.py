"""Small random specs, each with its meaning in plain Python, for brute force.

Nothing here uses xpl: a fitted model is asked through its library's own `predict`.
"""

import operator
import random
import warnings
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

FAMILIES = ["written", "tree", "linear", "network", "deep", "forest", "boosting"]
VALUES = {
    "a": [0, 1, 2, 3],
    "b": [-1, -0.5, 0, 0.5],
    "g": ["low", "mid", "high"],
    "c": ["red", "green", "blue"],
}
NAMES = list(VALUES)
DECLARATIONS = """
feature a: int in 0..3 {missing}
feature b: real in -1..0.5 step 0.5
feature g: ordinal {{low, mid, high}}
feature c: nominal {{red, green, blue}}
"""
RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
RELATIONS |= {"=": operator.eq, "!=": operator.ne}


def number(point, name):
    value = point[name]
    return VALUES["g"].index(value) if name == "g" else None if value is None else Fraction(value)


def gaps(p, q, names=NAMES):
    widths = {"a": 3, "b": Fraction(3, 2), "g": 2}
    return [
        int(p[n] != q[n])
        if n == "c" or None in (p[n], q[n])
        else abs(number(p, n) - number(q, n)) / Fraction(widths[n])
        for n in names
    ]


DISTANCES = {
    "l1(F, CE)": lambda p, q: sum(gaps(p, q)),
    "l0(F, CE)": lambda p, q: sum(gap > 0 for gap in gaps(p, q)),
    "linf(F, CE)": lambda p, q: max(gaps(p, q)),
    "l0(F, CE: nominal) + 2 * l1(F, CE: numeric) + linf(F, CE except c) / 2": lambda p, q: (
        gaps(p, q, "c")[0] + 2 * sum(gaps(p, q, "abg")) + max(gaps(p, q, "abg")) / Fraction(2)
    ),
    "l1(F, CE: a, c) - l1(F, CE: b)": lambda p, q: sum(gaps(p, q, "ac")) - gaps(p, q, "b")[0],
}


def condition(rng, prefix=""):
    """A random formula over one point, as text and as a function."""
    op = rng.choice(list(RELATIONS))
    holds, k = RELATIONS[op], rng.choice([0, 1, 2])
    match rng.randrange(7):
        case 0:
            return f"{prefix}a {op} {k}", lambda p: p["a"] is not None and holds(p["a"], k)
        case 1:
            return f"{prefix}b {op} {k - 1}/2", lambda p: holds(p["b"], (k - 1) / 2)
        case 2:
            return f"{prefix}g {op} mid", lambda p: holds(number(p, "g"), 1)
        case 3:
            chosen = rng.sample(VALUES["c"], 2)
            return f"{prefix}c in {{{', '.join(chosen)}}}", lambda p: p["c"] in chosen
        case 4:
            text = f"{prefix}a - 2 * {prefix}b {op} {prefix}g + {k}"
            return (
                text,
                lambda p: p["a"] is not None and holds(p["a"] - 2 * p["b"], number(p, "g") + k),
            )
        case 5:
            text = f"max(abs({prefix}b), {prefix}g / 4) {op} 0.5"
            return text, lambda p: holds(max(abs(p["b"]), number(p, "g") / 4), 0.5)
    (left, first), (right, second) = condition(rng, prefix), condition(rng, prefix)
    word, joins = rng.choice(
        [
            ("or", operator.or_),
            ("implies", operator.le),
            ("iff", operator.eq),
            ("and not", operator.gt),
        ]
    )
    return f"(({left}) {word} ({right}))", lambda p: joins(first(p), second(p))


def relation(rng):
    """A random constraint between F and CE."""
    text, holds = condition(rng, "CE.")
    name = rng.choice(NAMES)
    return rng.choice(
        [
            (text, lambda f, ce: holds(ce)),
            (f"same(F, CE: {name})", lambda f, ce: f[name] == ce[name]),
            ("CE.g >= F.g", lambda f, ce: number(ce, "g") >= number(f, "g")),
            ("CE.b + CE.g <= F.b + 1", lambda f, ce: ce["b"] + number(ce, "g") <= f["b"] + 1),
            ("l1(F, CE) >= 1", lambda f, ce: sum(gaps(f, ce)) >= 1),
            ("l0(F, CE) <= 2", lambda f, ce: sum(gap > 0 for gap in gaps(f, ce)) <= 2),
        ]
    )


def written_tree(rng, depth, classes):
    if depth == 0:
        label = classes.pop()
        return label, lambda p: label
    test, holds = condition(rng)
    (yes, on_yes), (no, on_no) = (written_tree(rng, depth - 1, classes) for _ in range(2))
    return f"if {test} then {yes} else {no}", lambda p: (on_yes if holds(p) else on_no)(p)


def fitted(family, seed, points, labels):
    estimator = {
        "tree": DecisionTreeClassifier(max_depth=4),
        "linear": LogisticRegression(),
        "network": MLPClassifier((4,), solver="lbfgs", max_iter=40),
        "deep": MLPClassifier((3, 3), solver="lbfgs", max_iter=40),
        "forest": RandomForestClassifier(3, max_depth=2),
        "boosting": GradientBoostingClassifier(n_estimators=3, max_depth=2, learning_rate=0.9),
    }[family].set_params(random_state=seed)
    encoding = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["a", "b"]),
        (OneHotEncoder(sparse_output=False), ["g", "c"]),
    )
    with warnings.catch_warnings(action="ignore"):
        return make_pipeline(encoding, estimator).fit(pd.DataFrame(points), labels)


@dataclass
class World:
    """The features and a model `m`, with the class of every point."""

    text: str
    models: dict
    points: list
    classes: dict

    def predict(self, point):
        return self.classes[tuple(point[name] for name in NAMES)]

    def forces(self, f, kept, among):
        agreeing = (p for p in among if all(p[name] == f[name] for name in kept))
        return all(self.predict(p) == self.predict(f) for p in agreeing)


@cache
def world(family, seed):
    rng = random.Random(f"{family} {seed}")
    optional = seed % 3 == 2
    values = VALUES | {"a": VALUES["a"] + [None] * optional}
    points = [dict(zip(NAMES, row, strict=True)) for row in product(*values.values())]
    text = DECLARATIONS.format(missing="or missing" * optional)
    labels = []
    while len(set(labels)) < 2:
        leaves = ["no", "yes", "yes", "maybe" if seed % 2 else "no"] * 2
        rng.shuffle(leaves)
        tree, truth = written_tree(rng, 3, leaves)
        labels = [truth(point) for point in points]
    models = {}
    if family == "written":
        text += f"model m = tree {{ {tree} }}\n"
    else:
        models["m"] = fitted(family, seed, points, labels)
        labels = list(models["m"].predict(pd.DataFrame(points)))
    classes = {tuple(p.values()): label for p, label in zip(points, labels, strict=True)}
    return World(text, models, points, classes)


def literal(point):
    return "{" + ", ".join(f"{n}: {'missing' if v is None else v}" for n, v in point.items()) + "}"


def minimal_sets(is_enough, units=NAMES):
    subsets = (set(c) for size in range(len(units) + 1) for c in combinations(units, size))
    enough = [subset for subset in subsets if is_enough(subset)]
    return [subset for subset in enough if not any(other < subset for other in enough)]
