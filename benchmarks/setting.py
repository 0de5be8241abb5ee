"""The data that the workloads run on, and how long they wait for a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from sklearn import datasets

Item = TypeVar("Item")

WHERE = """\
The data folder holds CSV files, gzipped or not, with the class in the last column:
  table1/NAME.csv   australian, auto, backache, breast-cancer, cleve, cleveland, glass, glass2,
                    heart-statlog, hepatitis, spect and voting (house-votes-84), from the Penn
                    Machine Learning Benchmarks (PMLB)
  adult.csv         the training part of UCI Adult without fnlwgt, with underscores in its names
  wdbc.csv, ionosphere.csv, spambase.csv, pendigits.csv    from the UCI repository
  mnist-137.csv     500 each of the digits 1, 3 and 7 of MNIST, as pixels p0 to p783
"""


@dataclass(frozen=True)
class Setting:
    folder: Path | None  # none for the quick mode, which only shows that nothing is broken
    patience: float  # seconds that a baseline or a peer gets for one row

    @property
    def quick(self) -> bool:
        return self.folder is None

    def some(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[:1] if self.quick else items

    def table(self, name: str) -> tuple[Any, Any]:
        """The inputs and the classes. The quick mode has a bundled stand-in for each table."""
        if self.folder is not None:
            frame = pd.read_csv(next(self.folder.glob(f"{name}.csv*")))
        elif name.startswith("mnist"):
            frame = datasets.load_digits(as_frame=True).frame
        else:
            frame = datasets.load_breast_cancer(as_frame=True).frame.iloc[:, [*range(6), -1]]
        return frame.iloc[:, :-1], frame.iloc[:, -1]


def varying(inputs: Any) -> Any:
    """Without constant columns, which cannot be scaled to run from 0 to 1."""
    return inputs.loc[:, inputs.nunique() > 1]
