"""Random problems on trees and boxes, over finite domains or over reals."""

from fractions import Fraction
from itertools import product
from math import inf

from xdsl.ir.domains import INTEGERS, Choice, Feature, Grid, between
from xdsl.ir.formulas import (
    BARE,
    And,
    Compare,
    Distance,
    Max,
    Or,
    Output,
    Predicts,
    Same,
    Var,
    Within,
    minus,
    negate,
    scaled,
    weighted,
)
from xdsl.ir.models import Branch, DecisionTree, Leaf, Model
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate

HALF = Fraction(1, 2)


def categories(count, missing=False):
    return Choice(frozenset(range(count)), count, missing)


FINITE = (
    Feature("count", "int", between(0, 3, grid=INTEGERS), width=3),
    Feature("rate", "real", between(1, 2, missing=True, grid=Grid(1, HALF)), width=HALF),
    Feature("grade", "ordinal", categories(3), ("a", "b", "c"), width=2),
    Feature("kind", "nominal", categories(2, missing=True), ("x", "y")),
)
REAL = (
    Feature("x", "real", between(0, 3), width=3),
    Feature("y", "real", between(1, 2, missing=True), width=HALF),
    Feature("n", "int", between(0, 4, grid=INTEGERS), width=4),
    Feature("kind", "nominal", categories(3), ("x", "y", "z")),
)


def values(domain):
    """All values of a finite domain, and a few of a real one."""
    return [v for v in (None, 0, HALF, 1, 3 * HALF, 2, 5 * HALF, 3, 4) if v in domain]


def all_points(boxes):
    each = [product(*map(values, box)) for box in boxes.values()]
    return (dict(zip(boxes, points, strict=True)) for points in product(*each))


class Maker:
    def __init__(self, random, features):
        self.random, self.features = random, features
        self.box = tuple(feature.domain for feature in features)

    def point(self):
        return tuple(self.random.choice(values(domain)) for domain in self.box)

    def fixed(self):
        return tuple(domain.only(v) for domain, v in zip(self.box, self.point(), strict=True))

    def coin(self):
        return self.random.random() < 0.5

    def within(self, instance):
        feature = self.random.randrange(len(self.box))
        if isinstance(domain := self.box[feature], Choice):
            some = self.random.sample(range(domain.count), self.random.randrange(1, domain.count))
            part = Choice(frozenset(some), domain.count, self.coin())
        else:
            cut = self.random.choice([HALF, 1, Fraction(5, 4), 3 * HALF, 2])
            low, high = self.random.choice([(-inf, cut), (cut, inf), (cut, cut + 1)])
            part = between(low, high, self.coin(), self.coin(), self.coin())
        return Within(Var(instance, feature), part)

    def tree(self, depth=4, calling=None):
        """Three classes, with leaves that tie. Its conditions may be compound and call a model."""
        nodes = []

        def grow(depth):
            index = len(nodes)
            label, sure = self.random.randrange(3), Fraction(self.random.randint(2, 4), 4)
            shares = (sure if c == label else (1 - sure) / 2 for c in range(3))
            nodes.append(Leaf(label, (*shares, sure)))
            if depth and self.random.random() < 0.9:
                condition = self.within(BARE)
                if calling and self.coin():
                    condition = self.random.choice([And, Or])((condition, self.says(calling, BARE)))
                nodes[index] = Branch(condition, grow(depth - 1), grow(depth - 1))
            return index

        grow(depth)
        return Model("tree", DecisionTree(tuple(nodes)), ("a", "b", "c"))

    def says(self, model, instance):
        if self.random.random() < 0.2:
            output = Output(model, instance, self.random.randrange(4))
            return Compare(weighted([(output, -1)], HALF), self.random.choice(["<", "<="]))
        classes = self.random.sample(range(3), self.random.randint(1, 2))
        return Predicts(model, instance, frozenset(classes))

    def distance(self, norm=None):
        chosen = [f for f in range(len(self.box)) if self.random.random() < 0.85] or [0]
        widths = (self.features[f].width for f in chosen)
        scales = tuple(width and 1 / Fraction(width) for width in widths)
        norm = norm or self.random.choice(["l0", "l1", "linf"])
        return Distance(norm, *self.random.sample(["F", "CE"], 2), tuple(chosen), scales)

    def cost(self):
        norms = self.random.sample(["l0", "l1", "linf"], self.random.choice([1, 1, 2, 3]))
        return weighted((self.distance(norm), self.random.choice([1, HALF])) for norm in norms)

    def budget(self):
        limit = self.random.choice([HALF, 1, 2])
        return Compare(weighted([(self.distance(), 1)], -limit), self.random.choice(["<", "<="]))

    def tie(self):
        if self.coin():
            feature = self.random.randrange(len(self.box))
            return Same(Var("F", feature), Var("CE", feature), self.random.random() < 0.7)
        feature = self.random.choice([0, 2])
        gap = minus(*self.random.sample([Var("F", feature), Var("CE", feature)], 2))
        if self.random.random() < 0.2:
            gap = scaled(Max((gap, scaled(gap, -1))), self.random.choice([1, -1]))
        shift = self.random.choice([0, 0, 1, -1, HALF])
        return Compare(
            weighted([(gap, 1)], shift), self.random.choice(["<", "<=", "<=", "=", "!="])
        )

    def knowledge(self, instance):
        return Or((negate(self.within(instance)), self.within(instance)))

    def coupling(self, instance):
        term = weighted(
            [(Var(instance, 0), self.random.choice([1, -1])), (Var(instance, 2), 1)], -2
        )
        return Compare(term, self.random.choice(["<", "<=", "="]))

    def problem(self, boxes, formulas, objective=None, anchor=None):
        constraints = tuple(map(Constraint, formulas))
        return propagate(Problem(self.features, boxes, constraints, objective, anchor))

    def contrast(self, shape):
        """A problem of two instances, F and CE."""
        tree = self.tree(calling=self.tree(2) if shape == "calling" else None)
        boxes = {"F": self.box if shape.startswith("open") else self.fixed(), "CE": self.box}
        formulas, objective = [self.says(tree, "CE")], self.cost()
        match shape:
            case "bounded":
                formulas += [self.within("CE"), self.tie(), self.knowledge("CE")]
            case "two trees":
                formulas += [Or((self.says(self.tree(), "CE"), self.within("CE")))]
            case "budget" | "open budget":
                formulas += (
                    [self.budget(), self.within("F")] if "open" in shape else [self.budget()]
                )
            case "open":
                formulas += [self.says(tree, "F"), self.within("F"), self.tie(), self.tie()]
            case "open boxes":
                formulas = [self.within("F"), self.within("CE"), self.tie(), self.knowledge("CE")]
            case "linear":
                weights = [self.random.choice([1, -2, HALF]) for _ in range(2)]
                objective = weighted(zip([Var("CE", 0), Var("CE", 2)], weights, strict=True), 1)
            case "output":
                objective = weighted([(objective, self.coin()), (Output(tree, "CE", 3), -1)])
            case "coupled":
                formulas += [self.coupling("CE")]
        return self.problem(boxes, formulas, objective)

    def explanation(self, shape):
        """The search for a counterexample, with an anchor."""
        tree = self.tree(calling=self.tree(2) if shape == "calling" else None)
        formulas = [self.says(tree, BARE)]
        match shape:
            case "knowledge":
                formulas += [self.knowledge(BARE), self.knowledge(BARE)]
            case "two trees":
                formulas += [self.says(self.tree(), BARE)]
            case "coupled":
                formulas += [self.coupling(BARE)]
        problem = self.problem({BARE: self.box}, formulas)
        anchor = tuple(self.random.choice(values(d) or [d.pick()]) for d in problem.boxes[BARE])
        return Problem(problem.features, problem.boxes, problem.constraints, None, anchor)
