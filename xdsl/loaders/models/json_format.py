"""xpl's own model file, which docs/models.md specifies. Every later release reads version 1."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, fields
from math import inf, isfinite
from typing import Any, TypeVar

from xdsl.errors import XplError
from xdsl.ir.domains import Label
from xdsl.ir.models import Cutoff, Link
from xdsl.loaders.models import steps
from xdsl.loaders.models.saved import (
    Dense,
    Layers,
    Linear,
    Node,
    SavedModel,
    Split,
    Tip,
    Tree,
    Trees,
    require,
    within_limit,
)
from xdsl.loaders.models.steps import Cell, Column, Derived, lineage

FORMAT = "xpl model"
VERSION = 1
STEPS: dict[str, type[steps.Step]] = {
    "scale": steps.Scale,
    "clip": steps.Clip,
    "fill": steps.Fill,
    "blank": steps.Blank,
    "bin": steps.Bin,
    "known": steps.Known,
    "code": steps.Code,
    "is": steps.Is,
    "whole": steps.Whole,
    "numeric": steps.Numeric,
}
_STEP_NAMES = {kind: name for name, kind in STEPS.items()}
_INFINITIES = {"inf": inf, "-inf": -inf}
_DEEPEST_INDENT = 24

T = TypeVar("T")
_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def dumps(saved: SavedModel) -> str:
    """The file's text, with one column, node or row of weights a line."""
    body = saved.body
    inputs = saved.input_names or _numbered(saved.input_count)
    names = _column_names(inputs, body.columns)
    read = [names[column] for column in body.columns]
    head = {
        "format": FORMAT,
        "version": VERSION,
        "classes": saved.classes,
        "cutoff": saved.cutoff and saved.cutoff._asdict(),
        "link": saved.link and saved.link._asdict(),
        "arithmetic": saved.arithmetic,
    }
    entries = {key: _json(value) for key, value in head.items()}
    entries["inputs"] = _lines(map(_json, inputs)) if saved.input_names else str(len(inputs))
    entries["columns"] = _lines(
        _json(
            {"name": name, "from": names[column.source], "step": _STEP_NAMES[type(column.step)]}
            | asdict(column.step)
        )
        for column, name in names.items()
        if isinstance(column, Derived)
    )
    if isinstance(body, Layers):
        first, *others = body.layers
        named: list[list[Any]] = [
            [name, *row] for name, row in zip(read, first.weights, strict=True)
        ]
        entries["layers"] = _lines(
            f'{{"biases": {_json(biases)}, "weights": {_lines(map(_json, rows))}}}'
            for rows, biases in [Dense(named, first.biases), *others]
        )
    else:
        entries["reads"] = _lines(map(_json, read))
        entries["takes_missing"] = _json(body.takes_missing)
        entries["base"] = _json(body.base)
        entries["divisor"] = _json(body.divisor)
        entries["trees"] = _lines(
            f'{{"output": {_json(output)}, "nodes": {_lines(_node_lines(nodes, read))}}}'
            for nodes, output in body.trees
        )
    return _lines((f'"{key}": {text}' for key, text in entries.items()), "{}") + "\n"


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(within_limit(count, "inputs")))


def _lines(items: Iterable[str], brackets: str = "[]") -> str:
    inside = ",\n".join(items).replace("\n", "\n  ")
    return f"{brackets[0]}\n  {inside}\n{brackets[1]}" if inside else brackets


def _column_names(inputs: tuple[str, ...], read: Iterable[Column]) -> dict[Column, str]:
    """A name for each input and each column on the way to these, sources first."""
    names: dict[Column, str] = dict(enumerate(inputs))
    taken = set(inputs)
    for origin, chain in map(lineage, read):
        for column in chain:
            if column in names:
                continue
            if isinstance(column.step, steps.Is):
                values = ("missing" if v is None else str(v) for v in column.step.values)
                name = f"{inputs[origin]}={'|'.join(values)}"
            else:
                name = f"{_STEP_NAMES[type(column.step)]}({inputs[origin]})"
            while name in taken:
                name += "'"
            names[column] = name
            taken.add(name)
    return names


def _node_lines(nodes: tuple[Node, ...], read: list[str]) -> Iterator[str]:
    depths = [0]
    for node in nodes:
        depth = depths.pop()
        entry: dict[str, object]
        if isinstance(node, Split):
            depths += (depth + 1, depth + 1)
            entry = {"if": read[node.column]}
            if isinstance(node.test, tuple):
                entry["in"] = node.test
            else:
                entry["at_most"] = node.test if isfinite(node.test) else str(node.test)
            entry["or_missing"] = node.missing_yes
        else:
            entry = {"leaf": node.values}
            if node.linear:
                entry["intercept"] = node.linear.intercept
                entry["weights"] = [(read[at], weight) for at, weight in node.linear.weights]
        yield "  " * min(depth, _DEEPEST_INDENT) + _json(entry)


def from_document(document: dict[str, Any]) -> SavedModel:
    """Reads the parsed JSON. Keys are taken out as they are read, and none may be left."""
    del document["format"]
    version = _typed(int, document.pop("version"))
    if version > VERSION:
        raise XplError(
            f"the model has format version {version}, and this xpl reads up to version {VERSION}",
            hint="upgrade xpl, or import the original model again",
        )
    require(version >= 1, "there is no such format version")
    inputs = document.pop("inputs")
    names = None if isinstance(inputs, int) else _each(_text, inputs)
    spelled = _numbered(_typed(int, inputs)) if names is None else names
    columns: dict[str, Column] = {name: position for position, name in enumerate(spelled)}
    for entry in _typed(list, document.pop("columns")):
        name, source = _text(entry.pop("name")), columns[entry.pop("from")]
        require(name not in columns, f"two columns are called {name!r}")
        columns[name] = Derived(source, _step(entry))
    body = _layers(document, columns) if "layers" in document else _trees(document, columns)
    cutoff, link = document.pop("cutoff"), document.pop("link")
    saved = SavedModel(
        len(spelled),
        names,
        body,
        _each(_label, document.pop("classes")),
        None if cutoff is None else _cutoff(**cutoff),
        None if link is None else _link(**link),
        _text(document.pop("arithmetic")),
    )
    return _finished(document, saved)


def _cutoff(threshold: object, inclusive: object) -> Cutoff:
    return Cutoff(_number(threshold), _typed(bool, inclusive))


def _link(kind: Any, slope: object) -> Link:
    return Link(kind, _number(slope))


def _step(entry: dict[str, Any]) -> steps.Step:
    require(entry["step"] in STEPS, f"there is no step {entry['step']!r}")
    kind = STEPS[entry.pop("step")]
    values = [_FIELDS[str(field.type)](entry.pop(field.name)) for field in fields(kind)]
    return _finished(entry, kind(*values))


def _layers(document: dict[str, Any], columns: dict[str, Column]) -> Layers:
    entries = _typed(list, document.pop("layers"))
    read = tuple(columns[row.pop(0)] for row in entries[0]["weights"])

    def layer(entry: dict[str, Any]) -> Dense:
        rows = [list(_each(_number, row)) for row in entry.pop("weights")]
        return _finished(entry, Dense(rows, list(_each(_number, entry.pop("biases")))))

    return Layers(read, _each(layer, entries))


def _trees(document: dict[str, Any], columns: dict[str, Column]) -> Trees:
    read = _each(_text, document.pop("reads"))
    positions = {name: position for position, name in enumerate(read)}

    def node(entry: dict[str, Any]) -> Node:
        if "leaf" in entry:
            linear = None
            if "weights" in entry:
                weights = tuple((positions[name], _number(w)) for name, w in entry.pop("weights"))
                linear = Linear(_number(entry.pop("intercept")), weights)
            return _finished(entry, Tip(_each(_number, entry.pop("leaf")), linear))
        test = _each(_label, entry.pop("in")) if "in" in entry else _cut(entry.pop("at_most"))
        split = Split(positions[entry.pop("if")], test, _typed(bool, entry.pop("or_missing")))
        return _finished(entry, split)

    def tree(entry: dict[str, Any]) -> Tree:
        output, nodes = entry.pop("output"), _each(node, entry.pop("nodes"))
        return _finished(entry, Tree(nodes, None if output is None else _typed(int, output)))

    return Trees(
        tuple(columns[name] for name in read),
        _each(tree, document.pop("trees")),
        _each(_number, document.pop("base")),
        _typed(int, document.pop("divisor")),
        _typed(bool, document.pop("takes_missing")),
    )


def _finished(entry: dict[str, Any], result: T) -> T:
    if entry:
        raise ValueError(f"the key {next(iter(entry))!r} is unknown")
    return result


def _typed(kind: type[T], value: object) -> T:
    if type(value) is not kind:
        raise ValueError(f"{value!r:.40} is no {kind.__name__}")
    return value


def _each(read: Callable[[Any], T], values: object) -> tuple[T, ...]:
    return tuple(map(read, _typed(list, values)))


def _text(value: object) -> str:
    return _typed(str, value)


def _number(value: object) -> float:
    number = float(value) if type(value) is int else _typed(float, value)
    require(isfinite(number), "a number is NaN or infinite")
    return number


def _cut(value: object) -> float:
    return _INFINITIES[value] if isinstance(value, str) else _number(value)


def _label(value: object) -> Label:
    return value if isinstance(value, str | int) else _number(value)


def _cell(value: object) -> Cell:
    return None if value is None else _label(value)


def _otherwise(value: object) -> object:
    require(value in ("error", "missing"), '"otherwise" is not "error" or "missing"')
    return value


# How to read a step's field, by its annotation.
_FIELDS: dict[str, Callable[[object], object]] = {
    "float": _number,
    "bool": lambda value: _typed(bool, value),
    "Cell": _cell,
    "tuple[float, ...]": lambda values: _each(_number, values),
    "tuple[Cell, ...]": lambda values: _each(_cell, values),
    "Literal['error', 'missing']": _otherwise,
}
