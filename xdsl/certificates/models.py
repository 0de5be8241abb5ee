"""Models as SMT-LIB terms, node for node and weight for weight."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import isinf
from typing import TypeAlias

from xdsl.certificates.smtlib import Slot, disjunction, ite, numeral, times, total, truth, within
from xdsl.ir.domains import edge
from xdsl.ir.models import Column, Ensemble, Layer, Network
from xdsl.ir.numbers import Number, divide

Fork: TypeAlias = tuple[str, int, int]  # a test, and the nodes for yes and no
Weights: TypeAlias = tuple[tuple[int, Number], ...]  # by output


def tree_term(root: int, read: Callable[[int], Fork | str]) -> str:
    """Nested `ite`s. `read` gives a node's fork or a leaf's term. A shared node is written once."""
    nodes: dict[int, Fork | str] = {}
    parents: Counter[int] = Counter()
    order, stack = [], [(root, False)]
    while stack:  # without recursion, since a rule list is as deep as it is long
        index, done = stack.pop()
        if done:
            order.append(index)
        elif index not in nodes:
            node = nodes[index] = read(index)
            children = () if isinstance(node, str) else node[1:]
            parents.update(children)
            stack += [(index, True), *((child, False) for child in children)]
    terms: dict[int, str] = {}
    shared = []
    for index in order:
        node = nodes[index]
        terms[index] = (
            node if isinstance(node, str) else ite(node[0], *map(terms.__getitem__, node[1:]))
        )
        if parents[index] > 1:
            shared.append(f"(let ((node{index} {terms[index]})) ")
            terms[index] = f"node{index}"
    return "".join(shared) + terms[root] + ")" * len(shared)


@lru_cache(maxsize=16)
def ensemble_term(ensemble: Ensemble, weights: Weights, inputs: tuple[Slot, ...]) -> str:
    """A weighted sum of the outputs, with one tree a line."""

    def weighed(values: Sequence[float]) -> Number:
        return sum(weight * Fraction(values[output]) for output, weight in weights)

    def read(node: int) -> Fork | str:
        if (feature := int(ensemble.feature[node])) < 0:
            slopes = (
                times(weight * Fraction(slope.weight), inputs[slope.feature].value)
                for slope in ensemble.slopes.get(node, ())
                for output, weight in weights
                if output == slope.output
            )
            return total([numeral(weighed(ensemble.values[node].tolist())), *slopes])
        value, absent = inputs[feature]
        if node in ensemble.categories:
            test = disjunction(f"(= {value} {at}.0)" for at in sorted(ensemble.categories[node]))
        elif isinf(threshold := float(ensemble.threshold[node])):
            test = truth(threshold > 0)
        else:
            test = f"(<= {value} {numeral(edge(threshold))})"
        test = ite(absent, truth(bool(ensemble.missing_yes[node])), test)
        return test, int(ensemble.yes[node]), int(ensemble.no[node])

    trees = (tree_term(root, read) for root in ensemble.roots.tolist())
    addends = [numeral(weighed(ensemble.base.tolist())), *(f"\n  {t}" for t in trees if t != "0.0")]
    return times(divide(1, ensemble.divisor), total(addends))


def network_outputs(
    network: Network, inputs: Sequence[Slot], relu: Callable[[str], str]
) -> list[str]:
    """`relu` names a hidden unit, given its input."""
    units = [_column(column, inputs[column.feature]) for column in network.columns]
    for layer in network.layers[:-1]:
        units = [relu(unit) for unit in _affine(layer, units)]
    return _affine(network.layers[-1], units)


@lru_cache(maxsize=16)
def network_term(network: Network, inputs: tuple[Slot, ...], chosen: str) -> str:
    """The output whose number is the term `chosen`, with one unit a line."""
    bindings: list[str] = []

    def relu(value: str) -> str:
        bindings.append(f"(let (({(name := f'unit{len(bindings)}')} (greater 0.0 {value})))\n  ")
        return name

    *others, result = network_outputs(network, inputs, relu)
    for index, output in reversed(list(enumerate(others))):
        result = f"(ite (= {chosen} {index}) {output}\n  {result})"
    return "".join(bindings) + result + ")" * len(bindings)


def _column(column: Column, slot: Slot) -> str:
    term = "0.0"
    for domain, slope, intercept in column.pieces:
        term = ite(
            within(slot, domain), total([times(slope, slot.value), numeral(intercept)]), term
        )
    return term


def _affine(layer: Layer, inputs: Sequence[str]) -> list[str]:
    return [
        total([numeral(bias), *map(times, weights, inputs)])
        for weights, bias in zip(layer.weights.T.tolist(), layer.biases.tolist(), strict=True)
    ]
