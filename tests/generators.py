"""Seeded features, models, formulas and terms. Coarse weights make ties common."""

from fractions import Fraction
from math import inf

import numpy as np

from xdsl.ir.domains import INTEGERS, Choice, Feature, Grid, Interval, between
from xdsl.ir.formulas import (
    BARE,
    Compare,
    Distance,
    Max,
    Output,
    Predicts,
    Same,
    Sum,
    Var,
    Within,
    all_of,
    any_of,
    negate,
    weighted,
)
from xdsl.ir.models import (
    Branch,
    Column,
    Cutoff,
    DecisionTree,
    Ensemble,
    Layer,
    Leaf,
    Model,
    Network,
    Piece,
    Slope,
)

KINDS = ("int", "real", "ordinal", "nominal")
# `tree` splits on single features, `rules` on any formula, other models included.
FAMILIES = ("tree", "rules", "ensemble", "linear_leaves", "linear", "network", "deep")


def random_features(rng, count=3, kinds=KINDS, missing=0.25, continuous=False):
    """`missing` is the chance of `or missing`. Reals lie on a grid unless `continuous`."""
    features = []
    for index in range(count):
        kind, absent, size = rng.choice(kinds), rng.random() < missing, rng.randint(2, 4)
        low, labels = rng.randint(-2, 2), ()
        if kind == "int":
            domain = between(low, low + size, missing=absent, grid=INTEGERS)
        elif kind == "real":
            grid = None if continuous else Grid(low + Fraction(1, 4), Fraction(1, 2))
            opens = (rng.random() < 0.2, rng.random() < 0.2)
            domain = between(low, low + Fraction(size + 1, 2), *opens, absent, grid)
        else:
            domain, labels = Choice(frozenset(range(size)), size, absent), tuple("abcd"[:size])
        features.append(Feature(f"f{index}", kind, domain, labels))
    return tuple(features)


def values_of(domain):
    """Every value of a finite domain, and the quarters of a continuous one."""
    if isinstance(domain, Choice):
        present = sorted(domain.values)
    elif domain.has_values:
        step = domain.grid.step if domain.grid else Fraction(1, 4)
        steps = range(int((domain.high - domain.low) / step) + 1)
        present = [value for k in steps if (value := domain.low + k * step) in domain]
    else:
        present = []
    return present + [None] * domain.missing


def random_point(rng, box):
    return tuple(rng.choice(values_of(domain)) for domain in box)


def random_domain(rng, domain):
    """Some values of a feature, as a split or a constraint selects them."""
    missing = domain.missing and rng.random() < 0.5
    if isinstance(domain, Choice):
        chosen = rng.sample(range(domain.count), rng.randint(1, domain.count - 1))
        return Choice(frozenset(chosen), domain.count, missing)
    low, high = sorted(_threshold(rng, domain) for _ in range(2))
    low, high = rng.choice([(low, inf), (-inf, high), (-inf, low), (low, high)])
    return between(low, high, rng.random() < 0.5, rng.random() < 0.5, missing)


def random_model(rng, features, family, classes=None, name="m"):
    """`classes` is how many there are: 0 for a regressor, and by default 2 or 3."""
    classes = rng.choice([2, 2, 3]) if classes is None else classes
    labels = tuple(f"c{index}" for index in range(classes))
    if family in ("tree", "rules"):
        return Model(name, _tree(rng, features, classes, family == "rules"), labels)
    cutoff = None
    if classes == 2 and rng.random() < 0.7:
        cutoff = Cutoff(rng.choice([0.0, 0.0, 0.5]), rng.random() < 0.5)
    outputs = 1 if cutoff or not classes else classes
    if family in ("ensemble", "linear_leaves"):
        body = _ensemble(rng, features, outputs, family == "linear_leaves")
    else:
        hidden = {"linear": [], "network": [rng.randint(2, 4)], "deep": [3, 3]}[family]
        body = _network(rng, features, [*hidden, outputs])
    return Model(name, body, labels, cutoff)


def random_distance(rng, features, left, right, norm=None):
    chosen = [i for i in range(len(features)) if rng.random() < 0.85] or [0]
    scales = tuple(
        None if f.kind == "nominal" else Fraction(1) / (f.domain.high - f.domain.low)
        for f in (features[i] for i in chosen)
    )
    return Distance(norm or rng.choice(["l0", "l1", "linf"]), left, right, tuple(chosen), scales)


def random_term(rng, features, instances, models=(), depth=1):
    """A sum of features that are never missing, distances, outputs and maxima, of either sign."""
    numeric = [i for i, f in enumerate(features) if f.kind != "nominal" and not f.domain.missing]
    parts = []
    for _ in range(rng.randint(1, 3)):
        choice, instance = rng.random(), rng.choice(instances)
        if choice < 0.2 and depth:
            inner = (random_term(rng, features, instances, models, depth - 1) for _ in range(2))
            parts.append(Max(tuple(inner)))
        elif choice < 0.45 and len(instances) > 1:
            parts.append(random_distance(rng, features, *rng.sample(instances, 2)))
        elif choice < 0.65 and models:
            model = rng.choice(models)
            parts.append(Output(model, instance, rng.randrange(_output_count(model))))
        elif numeric:
            parts.append(Var(instance, rng.choice(numeric)))
    weights = [-2, -1, Fraction(-1, 2), Fraction(1, 3), 1, 1, 2]
    return weighted(((part, rng.choice(weights)) for part in parts), rng.randint(-1, 1))


def random_formula(rng, features, instances, models=(), depth=2):
    choice, index = rng.random(), rng.randrange(len(features))
    classifiers = [model for model in models if model.classes]
    if choice < 0.35 and depth:
        parts = [random_formula(rng, features, instances, models, depth - 1) for _ in range(2)]
        return rng.choice([all_of, any_of, any_of])(parts)
    if choice < 0.55:
        return Within(Var(rng.choice(instances), index), random_domain(rng, features[index].domain))
    if choice < 0.65 and len(instances) > 1:
        left, right = rng.sample(instances, 2)
        return Same(Var(left, index), Var(right, index), rng.random() < 0.5)
    if choice < 0.75 and classifiers:
        return random_target(rng, rng.choice(classifiers), rng.choice(instances))
    op = rng.choice(["<", "<", "<=", "<=", "=", "!="])
    return Compare(random_term(rng, features, instances, models), op)


def random_target(rng, model, instance):
    """One class or all but one, or a bound on a regressor."""
    if model.classes:
        target = Predicts(model, instance, frozenset([rng.randrange(len(model.classes))]))
    else:
        excess = Sum(((Output(model, instance, 0), 1),), Fraction(rng.randint(-4, 4), 4))
        target = Compare(excess, rng.choice(["<", "<="]))
    return target if rng.random() < 0.5 else negate(target)


def _output_count(model):
    if isinstance(model.body, DecisionTree):
        return len(model.classes) + 1
    return 1 if model.cutoff or not model.classes else len(model.classes)


def _threshold(rng, domain):
    return Fraction(rng.randint(int(4 * domain.low) - 1, int(4 * domain.high) + 1), 4)


def _weights(rng, *shape):
    return np.array([rng.randint(-4, 4) / 4 for _ in range(np.prod(shape))]).reshape(shape)


def _tree(rng, features, classes, general):
    inner = rng.choice(["tree", "ensemble", "network"])
    models = [random_model(rng, features, inner, name="inner")] if general else []
    nodes = []

    def grow(depth):
        nodes.append(None)
        at = len(nodes) - 1
        if depth == 0 or (at and rng.random() < 0.2):
            label, confidence = rng.randrange(classes or 1), Fraction(rng.randint(5, 10), 10)
            shares = [confidence if c == label else 1 - confidence for c in range(classes)]
            nodes[at] = Leaf(label, (*shares, confidence))
            if not classes:
                nodes[at] = Leaf(None, (Fraction(rng.randint(-4, 4), 4),))
            return at
        index = rng.randrange(len(features))
        condition = Within(Var(BARE, index), random_domain(rng, features[index].domain))
        if general and rng.random() < 0.7:
            condition = random_formula(rng, features, [BARE], models, depth=1)
        yes = grow(depth - 1)
        shared = len(nodes) - 1 > yes and rng.random() < 0.15
        nodes[at] = Branch(condition, yes, len(nodes) - 1 if shared else grow(depth - 1))
        return at

    grow(3)
    return DecisionTree(tuple(nodes))


def _ensemble(rng, features, outputs, linear):
    rows, categories, slopes = [], {}, {}
    sloped = [i for i, f in enumerate(features) if not (f.labels or f.domain.missing)]

    def grow(depth):
        at = len(rows)
        rows.append((-1, 0.0, False, at, at))
        if depth == 0 or rng.random() < 0.15:
            if linear and sloped and rng.random() < 0.6:
                weight = rng.randint(-4, 4) / 4
                slopes[at] = (Slope(rng.randrange(outputs), rng.choice(sloped), weight),)
            return at
        index, threshold = rng.randrange(len(features)), 0.0
        if isinstance(domain := features[index].domain, Choice):
            categories[at] = random_domain(rng, domain).values
        else:
            threshold = inf if rng.random() < 0.05 else float(_threshold(rng, domain))
        yes = grow(depth - 1)
        no = len(rows) - 1 if len(rows) - 1 > yes and rng.random() < 0.1 else grow(depth - 1)
        rows[at] = (index, threshold, rng.random() < 0.5, yes, no)
        return at

    roots = np.array([grow(rng.randint(1, 3)) for _ in range(rng.randint(1, 4))], dtype=np.int32)
    types = (np.int32, np.float64, np.bool_, np.int32, np.int32)
    arrays = (np.array(column, dtype=t) for column, t in zip(zip(*rows), types))  # noqa: B905
    values, base = _weights(rng, len(rows), outputs), _weights(rng, outputs) / 2
    return Ensemble(roots, *arrays, values, base, rng.choice([1, len(roots)]), categories, slopes)


def _network(rng, features, sizes):
    columns = []
    for index, feature in enumerate(features):
        if isinstance(domain := feature.domain, Choice):
            columns += [
                Column(index, (Piece(domain.only(v), 0.0, 1.0),)) for v in values_of(domain)
            ]
            continue
        pieces = [Piece(Interval(), rng.choice([0.5, 1.0]), rng.choice([-0.5, 0.0]))]
        if rng.random() < 0.25:  # clipped from above, or 0 there
            limit = _threshold(rng, domain)
            pieces = [Piece(between(-inf, limit), 1.0, 0.0)]
            pieces += [Piece(between(limit, inf, True), 0.0, float(limit))] * rng.randint(0, 1)
        if domain.missing:
            pieces.append(Piece(domain.only(None), 0.0, rng.choice([0.0, 0.75])))
        columns.append(Column(index, tuple(pieces)))
    shapes = zip([len(columns), *sizes], sizes, strict=False)
    layers = (Layer(_weights(rng, inputs, units), _weights(rng, units)) for inputs, units in shapes)
    return Network(tuple(columns), tuple(layers))
