"""Seeded tables of awkward numbers, with a model fitted on each and the library's own verdicts."""

import random
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np
import onnxruntime
import pandas as pd
from lightgbm import LGBMClassifier
from onnx import TensorProto, helper, numpy_helper, save
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

ROWS = 60


class Column(NamedTuple):
    name: str
    kind: str
    low: Fraction
    high: Fraction
    step: Fraction | None = None
    bounded: bool = True  # if not, the bounds are only those of the table

    def declaration(self):
        bounds = f" in {self.low}..{self.high}" if self.bounded else ""
        step = f" step {self.step}" if self.step and self.kind == "real" else ""
        return f"feature {self.name}: {self.kind}{bounds}{step}\n"

    def near(self, number):
        """A value of the domain, as JSON would print it."""
        number = min(max(Fraction(number), self.low), self.high)
        if self.step:
            return number - (number - self.low) % self.step
        return number if number.denominator == 1 else Fraction(repr(float(number)))

    def draw(self, rng):
        share = Fraction(rng.randint(0, 8), 8) if rng.random() < 0.5 else Fraction(rng.random())
        return self.near(self.low + share * (self.high - self.low))

    def meant(self, value):
        """The step that a printed value is the float of, or else the value."""
        step = self.step and self.low + round((value - self.low) / self.step) * self.step
        return step if step and step.denominator > 1 and float(step) == float(value) else value

    def holds(self, value):
        if self.bounded and not self.low <= value <= self.high:
            return False
        return not self.step or (value - self.low) % self.step == 0


def _column(name, kind, low, high, step=None, bounded=True):
    step = 1 if kind == "int" else step
    return Column(name, kind, Fraction(low), Fraction(high), step and Fraction(step), bounded)


COLUMNS = [
    _column("unit", "real", 0, 1),
    _column("trace", "real", 0, "1e-9"),
    _column("budget", "real", 0, "1e12"),
    _column("balance", "real", "-1e6", "1e6"),
    _column("millis", "int", 1_700_000_000_000, 1_700_010_000_000),
    _column("seconds", "real", 1_700_000_000, 1_700_001_024),
    _column("ratio", "real", 1, "1.000001"),  # nine float32 numbers
    _column("counter", "int", 2**24 - 4, 2**24 + 12),  # where float32 starts to skip integers
    _column("serial", "int", 2**53, 2**53 + 2**36),
    _column("constant", "real", 5, 5),
    _column("thirds", "real", 0, 8, "1/3"),
    _column("price", "real", 0, 200_000, "0.01"),
    _column("free", "real", -100, 100, bounded=False),
]

FAMILIES = {
    "tree": lambda: DecisionTreeClassifier(max_depth=4, random_state=0),
    "one leaf": lambda: DecisionTreeClassifier(min_samples_split=2 * ROWS),
    "tied forest": lambda: RandomForestClassifier(2, max_leaf_nodes=7, random_state=0),
    "extra trees": lambda: ExtraTreesClassifier(3, max_depth=2, random_state=0),
    "boosting": lambda: GradientBoostingClassifier(n_estimators=2, max_depth=2, learning_rate=1),
    "histogram": lambda: HistGradientBoostingClassifier(
        max_iter=2, max_depth=2, min_samples_leaf=3, learning_rate=1
    ),
    "xgboost": lambda: XGBClassifier(n_estimators=2, max_depth=2, learning_rate=1, n_jobs=1),
    "lightgbm": lambda: LGBMClassifier(
        n_estimators=2, num_leaves=4, min_child_samples=3, learning_rate=1, n_jobs=1, verbose=-1
    ),
    "linear": LogisticRegression,
    "small margins": lambda: LogisticRegression(C=1e-8, fit_intercept=False),
    "network": lambda: MLPClassifier((3,), solver="lbfgs", max_iter=15, random_state=0),
    "dead units": lambda: MLPClassifier((3, 3), solver="lbfgs", max_iter=15, random_state=1),
    "float32": lambda: MLPClassifier((3,), solver="lbfgs", max_iter=15, random_state=2),
}
SMOOTH = list(FAMILIES)[-5:]


class World:
    def __init__(self, family, seed, folder):
        self.rng = rng = random.Random(f"{family} {seed}")
        self.family = family
        self.columns = rng.sample(COLUMNS, 3)
        self.names = [column.name for column in self.columns]
        self.rows = [{c.name: c.draw(rng) for c in self.columns} for _ in range(ROWS)]
        frame = self._frame(self.rows)
        signal = frame.rank().sum(axis=1) + [rng.gauss(0, ROWS / 5) for _ in range(ROWS)]
        labels = (signal > signal.median()).astype(int)
        if rng.random() < 0.3:
            labels[rng.randrange(ROWS)] = 2  # too rare for most models ever to predict
        scalers = [[StandardScaler()], [MinMaxScaler()]] + [[], []] * (family not in SMOOTH)
        steps = [StandardScaler()] if family == "float32" else rng.choice(scalers)
        self.model = make_pipeline(*steps, FAMILIES[family]()).fit(frame, labels)
        self.classes = self.model.classes_.tolist()
        self.declarations = "".join(column.declaration() for column in self.columns)
        self.objects, self._session = {"m": self.model}, None
        if family == "dead units":
            self.model[-1].intercepts_[0][0] = -1e6
            self.model[-1].coefs_[1][:, 0] = 0
        elif family == "float32":
            self._export(folder / "m.onnx")

    def predict(self, points):
        frame = self._frame(points)
        if self._session is None:
            return self.model.predict(frame).tolist()
        (scores,) = self._session.run(None, {"x": frame.to_numpy(np.float32)})
        return scores.argmax(axis=1).tolist()

    def beyond_rounding(self, points):
        """Those whose class no slip of a few floats can change. Proofs are about exact sums."""
        if self.family not in SMOOTH:
            return points
        slip = Fraction(1, 2**21 if self.family == "float32" else 2**48)
        sizes = {c.name: slip * max(abs(c.low), abs(c.high)) for c in self.columns}
        verdicts = [
            self.predict(
                [{n: p[n] + s * sizes[n] for n, s in zip(p, signs, strict=True)} for p in points]
            )
            for signs in product([-1, 1], repeat=3)
        ]
        return [p for p, *labels in zip(points, *verdicts, strict=True) if len(set(labels)) == 1]

    def _frame(self, points):
        return pd.DataFrame({name: [float(p[name]) for p in points] for name in self.names})

    def _export(self, path):
        scaler, network = self.model
        (hidden, last), (shift, biases) = network.coefs_, network.intercepts_
        if len(biases) == 1:
            last, biases = np.hstack([-last, last]), np.hstack([-biases, biases])
        steps = [
            ("Sub", scaler.mean_),
            ("Div", scaler.scale_),
            ("MatMul", hidden),
            ("Add", shift),
            ("Relu", None),
            ("MatMul", last),
            ("Add", biases),
        ]
        nodes, constants, data = [], [], "x"
        for at, (kind, array) in enumerate(steps):
            operands = [data]
            if array is not None:
                constants.append(numpy_helper.from_array(array.astype(np.float32), f"c{at}"))
                operands.append(f"c{at}")
            nodes.append(helper.make_node(kind, operands, [data := f"v{at}"]))
        source = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", 3])
        sink = helper.make_tensor_value_info(data, TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "g", [source], [sink], constants)
        opsets = [helper.make_opsetid("", 17)]
        save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)
        self.objects, self._session = {}, onnxruntime.InferenceSession(path)
        self.declarations += f'model m = load("{path}")\n'

    def on_a_boundary(self, point):
        """The point with one value moved to the last float at which its class is kept, if any."""
        label, column = self.predict([point])[0], self.rng.choice(self.columns)

        def moved(value):
            return point | {column.name: column.near(value)}

        inside, outside = point[column.name], self.rng.choice([column.low, column.high])
        for _ in range(12):
            trials = [inside + (outside - inside) * Fraction(i, 32) for i in range(33)]
            kept = [other == label for other in self.predict([moved(t) for t in trials])]
            if all(kept):
                return point
            inside, outside = trials[max(0, kept.index(False) - 1)], trials[kept.index(False)]
        return moved(self.rng.choice([inside, outside]))
