"""`model`: written by hand, loaded, trained or fitted to another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from xdsl.analysis import literals
from xdsl.analysis.constraints import check_linear
from xdsl.analysis.formulas import formula
from xdsl.analysis.names import AlreadyReported, Environment
from xdsl.analysis.tables import rows_of
from xdsl.analysis.terms import FUNCTIONS, Context
from xdsl.errors import XplError, located
from xdsl.ir.domains import Label, Point, find_label
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, TRUE, calls_in
from xdsl.ir.models import Branch, DecisionTree, Leaf, Link, Model
from xdsl.ir.numbers import divide
from xdsl.ir.spec import Surrogate
from xdsl.syntax import ast
from xdsl.syntax.files import folder_of

FAMILIES = ("tree", "forest", "boosting", "linear", "network")
MOST_CLASSES = 1000  # each leaf holds a probability for each
MOST_CALLS = 50  # of other models by a tree, directly or through others


def model_of(declaration: ast.Model, env: Environment, objects: Mapping[str, object]) -> Model:
    name, definition = declaration.name.text, declaration.definition
    if name in FUNCTIONS or name in env.distances:
        raise XplError(f"`{name}` already names a function", hint="choose another name")
    if isinstance(definition, ast.Tree):
        literals.word(definition.word, ["tree"])
        return _hand_written(name, definition.root, env)
    if not env.features_complete:
        raise AlreadyReported
    with located(definition.span):
        match literals.word(definition.word, ["load", "train", "surrogate"]), definition.arguments:
            case "load", [ast.String() as path] if not definition.options:
                return _loaded(name, path, env)
            case "train", [family, ast.Name() as table]:
                return _trained(name, literals.word(family, FAMILIES), table, definition, env)
            case "surrogate", [ast.Name() as original, ast.Name() as table]:
                return _surrogate(name, original, table, definition, env, objects)
    forms = {
        "load": 'load("model.json")',
        "train": "train(tree, TABLE, max_depth = 4)",
        "surrogate": "surrogate(MODEL, TABLE, near = F, max_depth = 4)",
    }
    raise XplError("these arguments do not fit", definition.span, forms[definition.word.text])


def from_object(name: str, fitted: object, env: Environment) -> Model:
    """A fitted estimator that was passed in from Python."""
    if isinstance(fitted, Model):
        return fitted
    if not env.features_complete:
        raise AlreadyReported
    from xdsl.loaders.models.binding import bind
    from xdsl.loaders.models.estimators import convert

    features = env.features
    return env.memory.recall(
        lambda: bind(convert(fitted), name, features), name, features, of=fitted
    )


def _hand_written(name: str, root: ast.Branch | ast.Leaf, env: Environment) -> Model:
    written = [root]
    children: dict[int, int] = {}  # a branch's `yes`, which its `no` follows
    for index, node in enumerate(written):  # it grows as it is read, breadth first
        if isinstance(node, ast.Branch):
            children[index] = len(written)
            written += (node.yes, node.no)
    classes: list[Label] = []
    for leaf in sorted((n for n in written if isinstance(n, ast.Leaf)), key=lambda n: n.span.start):
        if find_label(classes, label := literals.label(leaf.label)) is None:
            classes.append(label)
        if len(classes) > MOST_CLASSES:
            raise XplError(f"this tree has more than {MOST_CLASSES:,} classes", leaf.span)
    nodes: list[Branch | Leaf] = []
    for index, node in enumerate(written):
        if isinstance(node, ast.Leaf):
            nodes.append(_leaf(node, classes))
            continue
        condition = TRUE
        with env.report.catching(node.condition.span):
            condition = formula(node.condition, Context(env, BARE, closed=True))
            check_linear(condition, env)
            if any(model in env.surrogates for model, _ in calls_in(condition)):
                raise XplError("a tree cannot call a surrogate", hint="ask about each directly")
        nodes.append(Branch(condition, children[index], children[index] + 1, node.condition.span))
    called = calls_in(*(node.condition for node in nodes if isinstance(node, Branch)))
    if (calls := sum(1 + env.calls.get(other, 0) for other, _ in called)) > MOST_CALLS:
        raise XplError(f"this tree leads to more than {MOST_CALLS} calls of other models")
    refused = tuple(dict.fromkeys(each for other, _ in called for each in other.refused))
    body = DecisionTree(tuple(nodes))
    make = partial(Model, name, body, tuple(classes), link=Link("identity"), refused=refused)
    model = env.memory.recall(make, name, env.features, root.span.text, called)
    env.calls[model] = calls
    return model


def _leaf(leaf: ast.Leaf, classes: Sequence[Label]) -> Leaf:
    """The other classes share what the confidence leaves over."""
    label = find_label(classes, literals.label(leaf.label))
    confidence = literals.number(leaf.confidence) if leaf.confidence else 1
    if not 0 <= confidence <= 1:
        raise XplError("a confidence lies between 0 and 1", leaf.span)
    rest = divide(1 - confidence, max(1, len(classes) - 1))
    chances = (confidence if other == label else rest for other in range(len(classes)))
    return Leaf(label, (*chances, confidence))


def _loaded(name: str, written: ast.String, env: Environment) -> Model:
    from xdsl.loaders.models.binding import bind
    from xdsl.loaders.models.reading import read_model

    env.files.append(path := folder_of(written.span) / written.text)
    with located(written.span):
        features = env.features
        return env.memory.recall(
            lambda: bind(read_model(path), name, features), name, features, of=path
        )


def _trained(
    name: str, family: str, table: ast.Name, recipe: ast.Recipe, env: Environment
) -> Model:
    dataset = env.tables[table]
    if dataset.target is None:
        hint = f"add `target COLUMN` to `data {table.text}`"
        raise XplError("training needs to know the class column", table.span, hint)
    from xdsl.loaders.training import train

    parameters = {k: literals.plain_data(v) for k, v in options_by_name(recipe.options).items()}
    rows = rows_of(dataset, env.features)
    fit = partial(train, name, family, rows, dataset.target, env.features, parameters)
    return env.memory.recall(fit, name, env.features, family, dataset, repr(parameters))


def _surrogate(
    name: str,
    original: ast.Name,
    table: ast.Name,
    recipe: ast.Recipe,
    env: Environment,
    objects: Mapping[str, object],
) -> Model:
    from xdsl.loaders.surrogates import black_box, fit_surrogate

    rows = rows_of(env.tables[table], env.features)
    if original.text in objects and not isinstance(objects[original.text], Model):
        model, fitted = None, objects[original.text]
        predict, classes = black_box(fitted, env.features, rows)
    else:
        model, fitted = env.models[original], None
        predict, classes = partial(_predict, model), model.classes
    if not classes:
        raise XplError("a surrogate mimics a classifier, not a regressor", original.span)
    options = options_by_name(recipe.options)
    near, centre = None, None
    if written := options.pop("near", None):
        near = env.instances.meanings[Context(env).instance(written)]
        if not env.is_fixed(near.name):
            raise XplError(f"`{near.name}` must fix every feature", written.span)
        if not near.several:
            centre = tuple(near.given[feature] for feature in range(len(env.features)))
    parameters = {key: literals.plain_data(value) for key, value in options.items()}
    fit = partial(fit_surrogate, name, predict, classes, env.features, rows, parameters=parameters)
    key = name, env.features, model, env.tables[table], centre, repr(parameters)
    tree, fidelity = env.memory.recall(partial(fit, centre), *key, of=fitted)
    env.surrogates[tree] = Surrogate(tree, fidelity, original.text, predict, near, fit)
    return tree


def _predict(model: Model, points: Sequence[Point]) -> list[int]:
    return [Evaluator({BARE: point}, as_printed=True).predict(model, BARE) for point in points]


def options_by_name(options: Sequence[ast.Option]) -> dict[str, ast.Expression]:
    values: dict[str, ast.Expression] = {}
    for _, name, value in options:
        if values.setdefault(name.text, value) is not value:
            raise XplError(f"`{name.text}` is given twice", name.span)
    return values
