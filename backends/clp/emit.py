"""A Prolog program that stands alone, and prints each query's answers."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from xdsl.errors import Refusal, located
from xdsl.ir.domains import Choice, Feature
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Same, Var, Within, about, all_of
from xdsl.ir.models import DecisionTree, Model
from xdsl.ir.numbers import decimal
from xdsl.ir.paths import Route, paths, tree_calls
from xdsl.ir.spec import Explain, Optimize, Project, Rule, Verify
from xdsl.lowering.notes import comment
from xdsl.lowering.slots import Slot
from xdsl.lowering.translation import Lowering
from xdsl.protocol import DEFAULT_TIMEOUT, Posed
from xdsl.results.conditions import path_rule
from xdsl.syntax.quoting import quote_label, quote_name

from .facts import Fact, Facts, equations, listed, number, string, total
from .swipl import FOLDER, SCHEMA, SOLVER

_ANSWERING = ("projection.pl", "elimination.pl", "subsets.pl", "wording.pl", "queries.pl")
_HEADER = """\
% Written by xpl. `swipl FILE` prints the answers to each query.
% The queries come first, as facts, and the program that answers them follows.
"""


def emit(posed: Sequence[Posed]) -> str:
    schema, *runtime = ((FOLDER / n).read_text("ascii") for n in (SCHEMA, *SOLVER, *_ANSWERING))
    queries = []
    for index, each in enumerate(posed, start=1):
        with located(each.task.query.span):
            queries.append(_Query(f"q{index}", each).text())
    return "\n".join([_HEADER, schema, *queries, *runtime])


class _Query:
    def __init__(self, name: str, posed: Posed) -> None:
        self._posed, self._task, self._name = posed, posed.task, name
        self._lowering = Lowering(posed.problem)
        self._facts = Facts(name, self._lowering.program)
        self._written = list(self._facts.unwritten())

    def text(self) -> str:
        query, name = self._task.query, self._name
        title = query.name if self._task.row is None else f"{query.name}, row {self._task.row}"
        for each in query.surrogates:
            title += f", on a surrogate of {each.original} with fidelity {each.fidelity:.3f}"
        seconds = number(decimal(query.timeout or DEFAULT_TIMEOUT))
        question = self._question()
        facts = [
            Fact(f"query({name}, {string(title)}, {seconds}, {query.limit or 'inf'}, {question})"),
            *self._features(),
            *self._written,
            *self._facts.unwritten(),
            *self._facts.objective(),
        ]
        heading = comment("%", f"---- {query.span.text if query.span else title} ----")
        return "\n".join([heading, "", *map(_clause, facts), ""])

    def _question(self) -> str:
        match goal := self._task.query.goal:
            case Explain(inflate=True):
                raise _refusal("inflate")
            case Explain(ranked=True):
                raise _refusal("ranked")
            case Explain():
                return self._explain(goal)
            case Rule(subject, model):
                return f"rule({self._tree(0, model, subject)})"
            case Project(variables, None):
                return f"project({listed(map(self._id, variables))})"
            case Project():
                raise _refusal("support")
            case Optimize():
                return self._optimize(goal)
            case Verify():
                assert self._posed.premises is not None
                premises = Facts(f"{self._name}_premises", Lowering(self._posed.premises).program)
                self._written += premises.unwritten()
                return f"verify({premises.name})"

    def _explain(self, goal: Explain) -> str:
        kind, anchor = self._task.query.kind, self._posed.problem.anchor
        assert anchor is not None
        groups = {feature: name for name, features in goal.groups for feature in features}
        members: dict[int | str, list[int]] = {}
        for feature in self._posed.order:
            members.setdefault(groups.get(feature, feature), []).append(feature)
        units = []
        for key, features in members.items():
            name = key if isinstance(key, str) else self._task.features[key].name
            weight = number(goal.weights.get(min(features), 1))
            ids = listed(self._id(Var(BARE, feature)) for feature in features)
            pins = listed(pin for i in features for pin in equations(self._lowering.pin(i)))
            units.append(f"\n    unit({string(quote_name(name))}, {weight}, {ids}, {pins})")
        if kind == "attribute":
            return f"attribute([{','.join(units)}])"
        prediction = ""
        if isinstance(goal.about, Model):
            label = Evaluator({BARE: anchor}, as_printed=True).predict(goal.about, BARE)
            prediction = f"prediction-{string(quote_label(goal.about.classes[label]))}"
        side = "contrast" if kind == "contrast" else "reason"
        minimal = "cardinality" if goal.smallest else "subset"
        return f"explain({side}, {minimal}, [{','.join(units)}], [{prediction}])"

    def _optimize(self, goal: Optimize) -> str:
        if not isinstance(goal.distinct, str):
            raise _refusal("distinct = FORMULA")
        distinct = "features"
        if goal.distinct == "rule":
            calls = enumerate(tree_calls(self._posed.problem))
            distinct = f"rule({listed(self._tree(index, *call) for index, call in calls)})"
        pairs = []
        for feature in range(len(self._task.features)) if goal.pair else ():
            old, new = (Var(instance, feature) for instance in goal.pair or ())
            same = self._facts.condition(self._lowering.condition(Same(old, new)))
            pairs.append(f"\n    pair({self._id(old)}, {self._id(new)}, {same})")
        sign = -1 if self._task.query.kind == "maximize" else 1
        scale = f"scale({sign}, {'sigmoid' if goal.sigmoid else 'identity'})"
        return f"optimize({scale}, [{','.join(pairs)}], {distinct})"

    def _tree(self, index: int, model: Model, instance: str) -> str:
        """Writes the paths that answers are listed by. A switch may merge or leave out some."""
        assert isinstance(model.body, DecisionTree)
        name, box = f"t{index}", self._posed.problem.boxes[instance]
        for path in paths(model.body, box):
            inside = [Within(Var(BARE, i), d) for i, d in enumerate(path.box) if d is not box[i]]
            condition = self._lowering.condition(about(instance, all_of([*inside, *path.rest])))
            text = _rule(Route(model, instance, path), self._task.features)
            self._written.append(self._facts.path(name, condition, (), text))
        return name

    def _id(self, var: Var) -> str:
        instance = list(self._lowering.slots).index(var.instance)
        return f"f{instance * len(self._task.features) + var.feature}"

    def _features(self) -> Iterator[Fact]:
        goal, taken = self._task.query.goal, {feature.name for feature in self._task.features}
        for instance in [BARE] if isinstance(goal, Explain) else self._task.given:
            owner = string(quote_name(goal.subject if isinstance(goal, Explain) else instance))
            for index, feature in enumerate(self._task.features):
                key, name = self._id(Var(instance, index)), string(quote_name(feature.name))
                value = _value(feature, self._lowering.slots[instance][index], taken)
                yield Fact(f"feature({self._name}, {key}, {owner}, {name}, {value})")


def _value(feature: Feature, slot: Slot, taken: Container[str]) -> str:
    declared, absent = feature.domain, total(slot.indicator(None))
    if isinstance(declared, Choice):
        labels = [
            f"{string(quote_label(feature.labels[at], taken))}-{total(slot.indicator(at))}"
            for at in sorted(declared.values)
        ]
        return f"category({listed(labels + [f'missing-{absent}'] * declared.missing)})"
    domain = f"{number(declared.low)}, {number(declared.high)}, {str(declared.missing).lower()}"
    return f"number({total(slot.value)}, {absent}, declared({domain}))"


def _rule(route: Route, features: Sequence[Feature]) -> str:
    rule = path_rule(route, features)
    confidence = "" if rule.confidence is None else f" [{rule.confidence}]"
    outcome = f"{quote_label(rule.label)}{confidence}"
    return f"{quote_name(rule.model)}({quote_name(rule.instance)}) = {outcome} if {rule.text}"


def _clause(fact: Fact) -> str:
    if not fact.note:
        return f"{fact.term}."
    note = comment("%", fact.note)
    return f"{fact.term}.  {note}" if len(fact.term + note) < 97 else f"{note}\n{fact.term}."


def _refusal(option: str) -> Refusal:
    hint = "`xpl run --backend clp` has it, or leave this query out with `--query`"
    return Refusal(f"a compiled Prolog program has no `{option}`", hint=hint)
