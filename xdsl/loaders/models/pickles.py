"""Files that hold a fitted object: pickles, which the user must trust, and skops files."""

from __future__ import annotations

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from xdsl.errors import XplError
from xdsl.loaders.models.extras import optional
from xdsl.loaders.models.saved import EXPORT_NETWORK, LARGEST_FILE, SavedModel

# What supported models hold beyond the types that skops trusts by itself. SciPy's distributions,
# which a randomized search holds, must stay out: restoring one runs text from the file as code.
_TRUSTED = {
    "_loss": "CyAbsoluteError CyExponentialLoss CyHalfBinomialLoss CyHalfMultinomialLoss "
    "CyHalfSquaredError CyHuberLoss CyPinballLoss",
    "collections": "OrderedDict defaultdict",
    "functools": "partial",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "numpy": "dtype",
    "sklearn.compose._column_transformer": "_RemainderColsList make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression",
    "sklearn.metrics._classification": "accuracy_score balanced_accuracy_score f1_score "
    "fbeta_score log_loss precision_score recall_score",
    "sklearn.metrics._ranking": "average_precision_score roc_auc_score",
    "sklearn.metrics._regression": "mean_absolute_error mean_squared_error r2_score",
    "sklearn.metrics._scorer": "_CurveScorer _PassthroughScorer _Scorer",
    "sklearn.model_selection._split": "KFold StratifiedKFold",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "sklearn.utils.validation": "check_array",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor",
}
TRUSTED = [f"{module}.{name}" for module, names in _TRUSTED.items() for name in names.split()]


@contextmanager
def _loading(path: Path) -> Iterator[None]:
    """A loader may fail in any way. The import checks itself, so only a version is worth a word."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield
        for version in {getattr(w.message, "original_sklearn_version", "") for w in caught} - {""}:
            _check_version(path, version)
    except XplError:
        raise
    except Exception as error:
        # A module that is private, or inside an installed package, belongs to another version.
        if isinstance(error, ModuleNotFoundError) and re.fullmatch(r"[^_.]\w*", error.name or ""):
            hint = "install it beside xpl, in the version that saved the model"
            raise XplError(f"{path} needs the module `{error.name}`", hint=hint) from error
        raise XplError(
            f"{path} is damaged, or was saved by other versions of its libraries: {error!s:.200}",
            hint="run `xpl import` where the model was fitted",
        ) from error


def _check_version(path: Path, version: str) -> None:
    """Before 1.4 a tree's leaves held counts, which later versions silently take for shares."""
    cause, hint = (
        f"{path} was saved by scikit-learn {version}",
        "run `xpl import` where it was fitted",
    )
    if re.match(r"0\.|1\.[0-3](\D|$)|pre", version):
        raise XplError(
            f"{cause}, whose models this one misreads", hint="fit it again with 1.6 or later"
        )
    logging.getLogger("xpl").warning(
        f"warning: {cause}, but is read by another; to be sure, {hint}"
    )


def _converted(estimator: object) -> SavedModel:
    from xdsl.loaders.models.estimators import convert

    return convert(estimator)


def read_pickle(path: Path) -> SavedModel:
    import joblib

    with _loading(path):
        estimator = joblib.load(path)
    return _converted(estimator)


def read_skops(path: Path) -> SavedModel:
    with _loading(path):
        with ZipFile(path) as archive:
            if "schema.json" not in archive.namelist():
                raise XplError(f"{path} is an archive, but no skops file", hint=EXPORT_NETWORK)
            if sum(member.file_size for member in archive.infolist()) > LARGEST_FILE:
                raise XplError(f"{path} unpacks to over the {LARGEST_FILE >> 20} MB that xpl takes")
        skops = optional("skops.io", "skops")
        if strangers := sorted(set(skops.get_untrusted_types(file=path)).difference(TRUSTED)):
            raise XplError(
                f"{path} holds types that xpl does not trust: {', '.join(strangers)}",
                hint="of a search, save `best_estimator_`; if you trust these types, "
                "save the model with joblib and run `xpl import --trust-pickle`",
            )
        estimator = skops.load(path, trusted=TRUSTED)
    return _converted(estimator)
