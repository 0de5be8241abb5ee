"""Model files: the JSON format's promise, trust, and damage."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from random import Random

import joblib
import lightgbm
import pandas as pd
import pytest
import skops.io
import xgboost
from fitted import NUMBERS, TEXTS, applicants, assert_agrees, features_of
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from xdsl.errors import XplError
from xdsl.loaders.models import reading
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.estimators import convert
from xdsl.loaders.models.json_format import STEPS, dumps
from xdsl.loaders.models.probes import widest_features
from xdsl.loaders.models.reading import read_model

pytestmark = pytest.mark.filterwarnings("ignore")

# Never write these files again: they stand for those that users have saved. Their `.csv` holds
# rows with what the original library predicted for them.
VERSION_1 = sorted((Path(__file__).parent / "version-1").glob("*.json"))
TREE = VERSION_1[0].with_name("tree.json")
FRAME, TARGETS = applicants(holes=True)


@pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.stem)
def test_files_of_version_1_keep_their_predictions(path):
    table = pd.read_csv(path.with_suffix(".csv"), float_precision="round_trip")
    frame, saved = table.loc[:, :"rate"], read_model(path)
    if saved.classes:
        chances = table.filter(like="chance").to_numpy()
        assert_agrees(saved, frame, features_of(frame), table.predicted, chances)
    else:
        assert_agrees(saved, frame, features_of(frame), scores=table.predicted)


def test_those_files_use_every_step():
    documents = [json.loads(path.read_text()) for path in VERSION_1]
    assert {column["step"] for each in documents for column in each["columns"]} == set(STEPS)


def test_the_example_in_the_manual(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    (tmp_path / "m.json").write_text(re.search(r"(?s)```json(.*?)```", manual)[1])
    frame = pd.DataFrame({"income": [60000, 60000, 60001], "home": ["rent", "own", "rent"]})
    saved = read_model(tmp_path / "m.json")
    assert_agrees(saved, frame, features_of(frame), ["deny", "grant", "grant"])


def test_a_single_tree_loads_without_numpy():
    program = f"""
import sys, pathlib
from xdsl.loaders.models import binding, reading
from xdsl.ir.domains import *
saved = reading.read_model(pathlib.Path({str(TREE)!r}))
labels = {{"home": ("own",), "job": ("a",)}}
binding.bind(saved, "m", [
    Feature(name, "nominal", Choice(frozenset([0]), 1), labels[name]) if name in labels
    else Feature(name, "real", Interval()) for name in saved.input_names
])
assert not {{"numpy", "sklearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ('"version": 1', '"version": 2', "format version 2.*upgrade xpl"),
        ('"divisor"', '"divisor": 1, "colour"', "'colour' is unknown"),
        ('"divisor": 1', '"divisor": 0', "divisor"),
        (r'"leaf": \[[^,]*', '"leaf": [NaN', "NaN"),
        (r'"leaf": \[[^,]*,', '"leaf": [', "number of values"),
        (r'\{"leaf".*\},', "", "lacks a branch"),
        (r'\{"if".*\},', "", "after its last leaf"),
        ('"if": "', '"if": "x', "lacks 'x"),
        ('"divide": ', '"divide": -', "positive"),
        ('"step": "scale"', '"step": "log"', "no step 'log'"),
        (r'(?s)"inputs": \[.*?\]', '"inputs": 1000000000000', "100,000 at most"),
        (r'(?s)"trees".*', "", "cut off"),
    ],
)
def test_damaged_json(pattern, replacement, message, tmp_path):
    (tmp_path / "m.json").write_text(re.sub(pattern, replacement, TREE.read_text(), count=1))
    with pytest.raises(XplError, match=message):
        read_model(tmp_path / "m.json")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    frame = FRAME.astype(dict.fromkeys(TEXTS, "category"))
    first = xgboost.XGBClassifier(n_estimators=2, max_depth=2, enable_categorical=True, n_jobs=1)
    first.fit(frame, TARGETS["binary"]).save_model(folder / "x.json")
    first.save_model(folder / "x.ubj")
    second = lightgbm.LGBMClassifier(n_estimators=2, num_leaves=4, linear_tree=True, verbose=-1)
    second.set_params(n_jobs=1).fit(frame, TARGETS["multi"]).booster_.save_model(folder / "l.txt")
    return {path.name: path.read_bytes() for path in [*folder.iterdir(), *VERSION_1]}


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("x.json", r'left_children":\[1,3', 'left_children":[1,0', "cycle"),
        ("x.json", r'left_children":\[1', 'left_children":[99', "out of range"),
        ("x.json", r'left_children":\[1', 'left_children":[-3', "out of range"),
        ("x.json", r'[^,]*\],"split_indices', 'NaN],"split_indices', "NaN"),
        ("x.json", r'"num_class":"0"', '"num_class":"2000000000"', "at most"),
        ("l.txt", r"left_child=\S+", "left_child=0", "cycle"),
        ("l.txt", r"split_feature=\d", "split_feature=77", "out of range"),
        ("l.txt", r"leaf_const=\S+", "leaf_const=nan", "NaN"),
        ("l.txt", r"(?s)\nparameters:.*", "", "ends too early"),
    ],
)
def test_damaged_boosters(name, pattern, replacement, message, samples, tmp_path):
    (tmp_path / name).write_text(re.sub(pattern, replacement, samples[name].decode(), count=1))
    with pytest.raises(XplError, match=message):
        read_model(tmp_path / name)


def mutated(content, random):
    at = random.randrange(len(content))
    words = list(re.finditer(rb'-?[0-9][0-9.eE+-]*|"[^"]*"|true|false|null', content))
    if random.random() < 0.7:
        word = random.choice(words)
        odd = b'-1 0 1 1.5 99999999999 1e308 1e-320 NaN null true "" [] {} [[]]'.split()
        new = random.choice([random.choice(odd), random.choice(words)[0]])
        return content[: word.start()] + new + content[word.end() :]
    middle = random.choice([b"", random.randbytes(1)])
    return content[:at] + middle + content[at + random.choice([1, 1, 1, 20, len(content)]) :]


def test_any_change_gives_a_model_or_an_error(samples, tmp_path):
    random, outcomes = Random(0), set()
    for name, content in sorted(samples.items()):
        (path := tmp_path / name).write_bytes(content)
        features = widest_features(read_model(path))
        for _ in range(120):
            path.write_bytes(mutated(content, random))
            try:
                outcomes.add(type(bind(read_model(path), "m", features)).__name__)
            except XplError:
                outcomes.add("refused")
    assert outcomes == {"Model", "refused"}


@pytest.mark.parametrize("name", ["x.json", "l.txt", "tree.json"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_that_windows_has_saved(name, encoding, samples, tmp_path):
    (tmp_path / "plain").write_bytes(samples[name])
    (tmp_path / "windows").write_text(samples[name].decode(), encoding, newline="\r\n")
    assert dumps(read_model(tmp_path / "windows")) == dumps(read_model(tmp_path / "plain"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"age,income\n", "not a model file"),
        (b'{"a": 1}', "JSON, but not a model"),
        (b'{"a":' + b"[" * 10**5, "damaged"),
        (b"\x89HDF\r\n", "ONNX"),
        (b"PK\x03\x04", "damaged"),
        (b"\x08\x08\x12", "damaged"),
        (b"{L" + (2**60).to_bytes(8), "ends too early"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_models(content, message, tmp_path):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(XplError, match=message):
        read_model(tmp_path / "m")


def test_absent_and_huge_files(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(reading.LARGEST_FILE + 1)
    for name, message in (
        ("absent", "there is no file"),
        ("huge", "larger than"),
        ("", "not a file"),
    ):
        with pytest.raises(XplError, match=message):
            read_model(tmp_path / name)


def pipeline(estimator):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    selected = make_column_selector(dtype_include="number")
    encoder = make_column_transformer((numbers, selected), (OneHotEncoder(), TEXTS))
    return make_pipeline(encoder, estimator).fit(FRAME, TARGETS["binary"])


@pytest.mark.parametrize("compress", [0, 3, ("gzip", 3), ("xz", 3)])
def test_a_pickle_is_opened_only_when_trusted(compress, tmp_path):
    model = pipeline(LogisticRegression())
    joblib.dump(model, path := tmp_path / "m.json", compress)
    with pytest.raises(XplError, match=r"xpl import m\.json --trust-pickle"):
        read_model(path)
    assert dumps(read_model(path, trust_pickle=True)) == dumps(convert(model))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(XplError, match="damaged"):
        read_model(path, trust_pickle=True)


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(2, max_depth=3),
        HistGradientBoostingClassifier(max_iter=2, categorical_features=[5]),
        MLPClassifier((3,), max_iter=2),
        TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2, scoring="roc_auc"),
        xgboost.XGBClassifier(n_estimators=2, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_skops(estimator, tmp_path):
    skops.io.dump(model := pipeline(estimator), tmp_path / "m.skops")
    assert dumps(read_model(tmp_path / "m.skops")) == dumps(convert(model))


def test_skops_trusts_only_its_list(tmp_path):
    model = make_pipeline(FunctionTransformer(json.dumps), LogisticRegression())
    skops.io.dump(model, tmp_path / "m.skops")
    with pytest.raises(XplError, match=r"does not trust: json\.dumps"):
        read_model(tmp_path / "m.skops")
    with zipfile.ZipFile(tmp_path / "m.keras", "w") as archive:
        archive.writestr("config.json", "{}")
    with pytest.raises(XplError, match=r"no skops file.*ONNX"):
        read_model(tmp_path / "m.keras")


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    fitted = LogisticRegression().fit(FRAME[NUMBERS].fillna(0), TARGETS["binary"])
    skops.io.dump(fitted, tmp_path / "skops")
    (tmp_path / "onnx").write_bytes(b"\x08\x08")
    for module, extra in ("skops.io", "skops"), ("onnx", "onnx"):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(XplError, match=rf'pip install "\.\[{extra}\]"'):
            read_model(tmp_path / extra)
