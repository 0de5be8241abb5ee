"""Rewrites trees over a model's columns as trees over a spec's features."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from math import floor, inf, isinf, nextafter
from typing import NamedTuple, TypeAlias

from xdsl.ir.domains import INTEGERS, Choice, Domain, last_step
from xdsl.ir.formulas import BARE, Var, Within
from xdsl.ir.models import Branch, DecisionTree, Ensemble, Leaf, Slope
from xdsl.ir.numbers import decimal
from xdsl.loaders.models.saved import SavedModel, Split, Tip, Tree, Trees, within_limit
from xdsl.loaders.models.steps import Cell, Is, Numeric, as_number
from xdsl.loaders.models.views import View, interval


class Fork(NamedTuple):
    """A split on a feature, by a cut or by the positions of categories."""

    feature: int
    test: float | frozenset[int]
    missing_yes: bool


class End(NamedTuple):
    output: int | None
    values: tuple[float, ...]
    slopes: tuple[Slope, ...] = ()


# The forks of one split in turn, each with the branch that it sends its `yes` to. The last one
# sends its `no` to the other branch.
Chain: TypeAlias = tuple[tuple[Fork, bool], ...]
Slot: TypeAlias = tuple[list[int], int]  # `yes` or `no`, and a node whose child there is to come
Line: TypeAlias = tuple[float, float] | None  # slope and intercept, or the missing value


class Forks:
    """The nodes of all trees, parents first."""

    def __init__(self, body: Trees, views: list[View]) -> None:
        self.body, self.views = body, views
        self.nodes: list[Fork | End] = []
        self.roots: list[int] = []
        self.yes: list[int] = []
        self.no: list[int] = []
        self._numeric = cache(lambda column: views[column].after(Numeric(takes_missing=True)))
        self._chain = cache(self._chain_of)
        for tree in body.trees:
            self._add_tree(tree)

    def _add(self, node: Fork | End, parents: list[Slot]) -> int:
        index = len(self.nodes)
        self.nodes.append(node)
        self.yes.append(index)
        self.no.append(index)
        for children, parent in parents:
            children[parent] = index
        return index

    def _add_tree(self, tree: Tree) -> None:
        self.roots.append(len(self.nodes))
        awaited: list[list[Slot]] = [[]]
        for node in tree.nodes:
            parents = awaited.pop()
            if isinstance(node, Tip):
                if node.linear:
                    self._add_linear(node, tree.output, parents)
                else:
                    self._add(End(tree.output, node.values), parents)
                continue
            branches: tuple[list[Slot], list[Slot]] = ([], [])
            for fork, first in self._chain(node):
                index = self._add(fork, parents)
                branches[first].append((self.yes, index))
                parents = [(self.no, index)]
            branches[not first].extend(parents)
            awaited += branches
        within_limit(len(self.nodes), "nodes")

    def _chain_of(self, split: Split) -> Chain:
        test = split.test
        view = self.views[split.column] if isinstance(test, tuple) else self._numeric(split.column)

        def goes_first(cell: Cell) -> bool:
            if cell is None:
                return split.missing_yes
            return cell in test if isinstance(test, tuple) else float(cell) <= test

        missing = goes_first(view.missing)
        if view.cells:
            positions = frozenset(at for at, cell in enumerate(view.cells) if goes_first(cell))
            return ((Fork(view.index, positions, missing), True),)
        limits = sorted(Is(test).cuts()) if isinstance(test, tuple) else [test]
        runs: list[tuple[float, bool]] = []
        for stretch in view.stretches:
            for part in [stretch] if stretch.scales is None else view.cut(stretch, limits):
                first = goes_first(part.cell if part.scales is None else part.at(part.high))
                if runs and runs[-1][1] == first:
                    runs.pop()
                runs.append((part.high, first))
        # The missing value leaves at the first fork that leads where it belongs.
        return tuple(
            (Fork(view.index, _snapped(cut, view), first == missing), first)
            for cut, first in runs[:-1] or runs
        )

    def _add_linear(self, tip: Tip, output: int | None, parents: list[Slot]) -> None:
        """A subtree with one leaf for each way in which the columns follow from the features."""
        assert tip.linear is not None
        weights = tip.linear.weights
        cases: list[tuple[int, End, list[Slot]]] = [
            (0, End(output, (tip.linear.intercept,)), parents)
        ]
        while cases:
            within_limit(len(self.nodes), "nodes")
            done, end, parents = cases.pop()
            if done == len(weights):
                self._add(end, parents)
                continue
            column, weight = weights[done]
            view = self._numeric(column)
            for line, slots in self._add_cases(view, parents):
                if line is None:
                    cases.append((len(weights), End(output, tip.values), slots))
                    continue
                slope = (Slope(output or 0, view.index, weight * line[0]),) if line[0] else ()
                value = end.values[0] + weight * line[1]
                cases.append((done + 1, End(output, (value,), end.slopes + slope), slots))

    def _add_cases(self, view: View, parents: list[Slot]) -> Iterator[tuple[Line, list[Slot]]]:
        def constant(cell: Cell) -> Line:
            return None if (number := as_number(cell)) is None else (0.0, number)

        cases: list[tuple[Fork, Line]] = []
        if view.feature.domain.missing:
            nothing = frozenset[int]() if view.cells else -inf
            cases.append((Fork(view.index, nothing, True), constant(view.missing)))
        for cell in dict.fromkeys(view.cells):
            positions = frozenset(at for at, other in enumerate(view.cells) if other == cell)
            cases.append((Fork(view.index, positions, False), constant(cell)))
        for stretch in view.stretches:
            line = constant(stretch.cell) if stretch.scales is None else stretch.line()
            cases.append((Fork(view.index, _snapped(stretch.high, view), False), line))
        for fork, line in cases[:-1]:
            index = self._add(fork, parents)
            yield line, [(self.yes, index)]
            parents = [(self.no, index)]
        yield cases[-1][1], parents

    def decision_tree(self, saved: SavedModel) -> DecisionTree:
        views = {view.index: view for view in self.views}

        @cache
        def condition(fork: Fork) -> Within:
            view = views[fork.feature]
            missing = fork.missing_yes and view.feature.domain.missing
            domain: Domain
            if isinstance(fork.test, frozenset):
                domain = Choice(fork.test, len(view.cells), missing)
            else:
                domain = interval(-inf, fork.test, view.grid, missing)
            return Within(Var(BARE, fork.feature), domain)

        leaf = cache(lambda values: _leaf(saved, values))
        return DecisionTree(
            tuple(
                Branch(condition(node), yes, no) if isinstance(node, Fork) else leaf(node.values)
                for node, yes, no in zip(self.nodes, self.yes, self.no, strict=True)
            )
        )

    def ensemble(self) -> Ensemble:
        import numpy as np

        count = len(self.nodes)
        feature, threshold, missing_yes = [-1] * count, [0.0] * count, [False] * count
        values = np.zeros((count, self.body.outputs))
        categories, slopes = {}, {}
        for index, node in enumerate(self.nodes):
            if isinstance(node, Fork):
                feature[index], test, missing_yes[index] = node
                if isinstance(test, frozenset):
                    categories[index] = test
                else:
                    threshold[index] = test
                continue
            if node.output is None:
                values[index] = node.values
            else:
                values[index, node.output] = node.values[0]
            if node.slopes:
                slopes[index] = node.slopes
        return Ensemble(
            np.array(self.roots, np.int32),
            np.array(feature, np.int32),
            np.array(threshold, np.float64),
            np.array(missing_yes, np.bool_),
            np.array(self.yes, np.int32),
            np.array(self.no, np.int32),
            values,
            np.array(self.body.base, np.float64),
            self.body.divisor,
            categories,
            slopes,
        )


def _snapped(cut: float, view: View) -> float:
    """Cuts between the same two integers become one, and none prints below a step that it holds."""
    if view.grid is None or isinf(cut):
        return cut
    if view.grid == INTEGERS:
        return float(floor(cut))
    step, above = last_step(cut, view.grid), nextafter(cut, inf)
    return above if decimal(cut) < step == last_step(above, view.grid) else cut


def _leaf(saved: SavedModel, values: tuple[float, ...]) -> Leaf:
    outputs = tuple(map(decimal, values))
    if not saved.classes:
        return Leaf(None, outputs)
    if saved.cutoff is None:
        label = values.index(max(values))
    else:
        threshold, inclusive = saved.cutoff
        label = int(values[0] >= threshold if inclusive else values[0] > threshold)
        outputs = (1 - outputs[0], outputs[0])
    return Leaf(label, (*outputs, outputs[label]))
