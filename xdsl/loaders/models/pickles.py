"""Files that hold a fitted object: pickles, which must be trusted, and skops files."""

from __future__ import annotations

import warnings
from pathlib import Path

from xdsl.errors import XplError
from xdsl.loaders.models.estimators import convert
from xdsl.loaders.models.saved import SavedModel


def read_pickle(path: Path) -> SavedModel:
    import joblib

    try:
        with warnings.catch_warnings(action="ignore"):
            estimator = joblib.load(path)
    except Exception as error:
        raise XplError(f"cannot load {path}: {error}") from error
    return convert(estimator)
