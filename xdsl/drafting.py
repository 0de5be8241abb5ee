"""Drafts a spec from a table and, if there is one, a model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from xdsl.errors import Source, XplError, did_you_mean
from xdsl.ir.domains import Choice, Feature, Label
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.numbers import number_text
from xdsl.loaders.inference import infer_feature
from xdsl.loaders.models.binding import bind
from xdsl.loaders.models.doubts import as_read, is_blank, twins
from xdsl.loaders.models.matching import as_dummy, known_categories, match_inputs
from xdsl.loaders.models.saved import SavedModel
from xdsl.loaders.models.steps import Bin, Code, Known, Whole, lineage
from xdsl.loaders.rows import TableRows
from xdsl.loaders.spelling import folded_name
from xdsl.loaders.tables import Table, read_table
from xdsl.syntax.editing import path_text
from xdsl.syntax.formatter import formatted
from xdsl.syntax.quoting import quote_label, quote_name

_IDENTIFIER = re.compile(r"(?i)^(id|uuid|key)$|[ _-]id$|(?-i:[a-z]I[dD]$)")
_ORDER = """\
# The model does not name its inputs, so it gets the features in the order above, which is the
# table's. If it was fitted on another order, declare them in that one, or every answer is wrong.
"""


def draft(
    location: str, folder: Path, target: str | None, saved: tuple[Path, SavedModel] | None
) -> str:
    """A spec for `folder`. Without a saved model, it trains a tree."""
    table = read_table(location, Path())
    columns, target, identity = _roles(table, target, saved[1] if saved else None)
    if saved:
        features = _accepted(saved[1], columns, table)
        model, definition = bind(saved[1], "m", features), f"load({path_text(saved[0], folder)})"
    else:
        from xdsl.loaders.training import train

        assert target is not None
        features = [infer_feature(table, column) for column in columns]
        rows = TableRows(table, features, range(table.height))
        model = train("m", "tree", rows, target, features, {"max_depth": 4})
        definition = "train(tree, d, max_depth = 4)"
    origin = f'"{location}"' if table.default_target else path_text(Path(location), folder)
    clauses = [f"target {quote_name(target)}"] if target else []
    clauses += [f"id {quote_name(identity)}"] if identity else []
    name = "m" if "m" not in table.columns else "the_model"
    declarations = "\n".join(map(_declaration, features))
    text = f"""
        # Questions about a model. Answer them with `xpl run`.

        data d = {origin} {" ".join(clauses)}

        # These are the ranges and categories in the table. Every answer is proved within them,
        # and distances divide by their widths, so make them what is really possible.
        {declarations}

        {_ORDER * bool(saved and not saved[1].input_names)}model {name} = {definition}

        # The case to explain. `d[*]` runs each query on every row.
        instance F = d[{_first_good_row(table, features)}]
        {_questions(model, name, features)}
    """
    return formatted(Source("<draft>", text))


def _questions(model: Model, name: str, features: Sequence[Feature]) -> str:
    first = quote_name(features[0].name)
    if model.classes:
        other, claim = f"{name}(CE) != {name}(F)", f"{name}(F)"
        why = f"# Which of F's values force its prediction?\nquery why: abduce {claim}\n"
    else:
        other = f"{name}(CE) > {name}(F)"
        why = f"# How high can the prediction go?\nquery highest: maximize {name}(CE)\n"
    path = f"\n# Which path of the tree does F take?\nquery path: rule {name}(F)\n"
    return f"""
        # A contrast: any instance with another outcome.
        instance CE where {other}

        # What a person can change, for example:
        feasibility {{
          # same(F, CE: {first})
        }}

        {why}
        # What is the least change that gives another outcome?
        query nearest: minimize l1(F, CE)
        {path if isinstance(model.body, DecisionTree) else ""}
    """


def _roles(
    table: Table, target: str | None, saved: SavedModel | None
) -> tuple[list[str], str | None, str | None]:
    """The columns of the features, of the class and of the id."""
    if target is not None and table.find(target) is None:
        cause = f"{table.name} has no column `{target}`"
        raise XplError(cause, hint=did_you_mean(target, table.columns))
    names = saved.input_names if saved else None
    read = _input_columns(names or (), table)
    spare = [column for column in table.columns if column not in read]
    surplus = len(table.columns) - saved.input_count if saved and not names else len(spare)
    identities = [column for column in spare if _is_identity(column, table)]
    others = [column for column in spare if column not in identities]
    target = table.find(target) if target else others[-1] if others and surplus else None
    identities = [column for column in identities if column != target][: surplus - bool(target)]
    left_out = spare if names else [target, *identities]
    columns = [column for column in table.columns if column not in left_out]
    if names and not columns:
        cause = f"{table.name} has none of the model's inputs, such as `{names[0]}`"
        raise XplError(cause, hint=did_you_mean(names[0], table.columns))
    if not columns or not (saved or target):
        raise XplError(f"{table.name} needs a column for the class, and one or more for features")
    return columns, target, next(iter(identities), None)


def _input_columns(names: Sequence[str], table: Table) -> set[str]:
    """Those that a model reads as they are, or through `pandas.get_dummies`."""
    found = {name: table.find(name) for name in names}
    stems = {stem for name in names if found[name] is None for stem, _ in as_dummy(name)}
    return {c for c in table.columns if c in found.values() or folded_name(c) in stems}


def _is_identity(column: str, table: Table) -> bool:
    cells = [table.cell(column, row) for row in range(table.height)]
    is_text = all(isinstance(cell, str) for cell in cells) and table.height > 20
    return len(set(cells)) == len(cells) and (is_text or bool(_IDENTIFIER.search(column)))


def _accepted(saved: SavedModel, columns: list[str], table: Table) -> list[Feature]:
    """Nominal where the model reads codes, and `or missing` only where it takes missing values."""
    inputs = [table.find(name) for name in saved.input_names or columns]
    coded = {
        inputs[origin]
        for origin, chain in map(lineage, saved.body.columns)
        if any(isinstance(link.step, Known | Code | Whole) for link in chain)
        and not any(isinstance(link.step, Bin) for link in chain)
    }
    inferred = [infer_feature(table, c, "nominal" if c in coded else None) for c in columns]
    for index, known in known_categories(match_inputs(saved, inferred).values()).items():
        inferred[index] = _as_fitted(inferred[index], known, table, columns[index] not in inputs)
    features = [replace(f, domain=replace(f.domain, missing=False)) for f in inferred]
    for index, feature in enumerate(inferred):
        if feature.domain.missing:
            with suppress(XplError):
                bind(saved, "m", trial := [*features[:index], feature, *features[index + 1 :]])
                features = trial
    return features


def _as_fitted(feature: Feature, known: set[Label], table: Table, dummies: bool) -> Feature:
    """In the model's spellings. A cell such as `NA` is missing, unless the model knows it."""
    if not (feature.labels and known):
        return feature
    fitted = set(map(as_read, known))
    blanks = {as_read(t): t for t in table.column(feature.name).texts.values() if is_blank(t)}
    # A sign such as `?` sorts first, so `drop_first` may have left it without a dummy.
    signs = [label for label in feature.labels if dummies and not str(label)[0].isalpha()]
    kept = [text for read, text in blanks.items() if read in fitted or text in signs]
    alike, plain = twins(known), [*filterfalse(is_blank, feature.labels), *kept]
    labels = tuple(dict.fromkeys(s for each in plain for s in alike.get(as_read(each), [each])))
    domain = Choice(frozenset(range(len(labels))), len(labels), len(kept) < len(blanks))
    return replace(feature, labels=labels, domain=domain) if labels else feature


def _first_good_row(table: Table, features: Sequence[Feature]) -> int:
    rows = TableRows(table, features, range(table.height))
    for row in rows.numbers:
        with suppress(XplError):
            rows.given(row)
            return row
    return 0


def _declaration(feature: Feature) -> str:
    domain = feature.domain
    if feature.labels:
        labels = [quote_label(label) + "," for label in feature.labels]
        lines = [labels[0]]
        for label in labels[1:]:
            lines[-1:] = (
                [f"{lines[-1]} {label}"] if len(lines[-1] + label) < 64 else [lines[-1], label]
            )
        listing = "\n".join(lines)[:-1]
        values = f"{{\n{listing}\n}}" if len(lines) > 1 else f"{{{listing}}}"
    else:
        assert not isinstance(domain.low, float) and not isinstance(domain.high, float)
        values = f"in {number_text(domain.low)}..{number_text(domain.high)}"
    values += " or missing" * domain.missing
    return f"feature {quote_name(feature.name)}: {feature.kind} {values}"
