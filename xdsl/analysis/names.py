"""What a spec declares, by name. Each meaning is worked out on first use, so order is free."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from xdsl.analysis.memory import Memory
from xdsl.errors import MOST_ERRORS, Span, SpecErrors, XplError, did_you_mean, located
from xdsl.ir.domains import Feature
from xdsl.ir.models import Model
from xdsl.ir.spec import Instance, Surrogate
from xdsl.loaders.spelling import folded_name
from xdsl.syntax import ast

if TYPE_CHECKING:
    from xdsl.loaders.tables import Table

Meaning = TypeVar("Meaning")


class AlreadyReported(Exception):
    """Something that this needs has an error of its own."""


class Report:
    """Collects errors, so that one bad statement does not hide the next."""

    def __init__(self) -> None:
        self.errors: dict[str, XplError] = {}  # by text: a named distance is checked at each use

    @contextmanager
    def catching(self, span: Span | None) -> Iterator[None]:
        try:
            with located(span):
                yield
        except SpecErrors:
            raise
        except XplError as error:
            self.errors.setdefault(str(error), error)
            if len(self.errors) >= MOST_ERRORS:
                self.finish()
        except AlreadyReported:
            pass

    def finish(self) -> None:
        def place(error: XplError) -> tuple[str, int]:
            return (error.span.source.name, error.span.start) if error.span else ("", 0)

        if self.errors:
            raise SpecErrors(sorted(self.errors.values(), key=place))


class Namespace(Generic[Meaning]):
    def __init__(self, noun: str, report: Report) -> None:
        self.noun = noun
        self.meanings: dict[str, Meaning] = {}
        self._report = report
        self._definitions: dict[str, tuple[Span | None, Callable[[], Meaning]]] = {}
        self._underway: set[str] = set()
        self._failed: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._definitions

    def __iter__(self) -> Iterator[str]:
        return iter(self._definitions)

    def provide(self, name: str, define: Callable[[], Meaning]) -> None:
        """A name that the spec may use without declaring it, or may declare anew."""
        self._definitions.setdefault(name, (None, define))

    def declare(self, name: ast.Name, define: Callable[[], Meaning]) -> None:
        if first := self._definitions.get(name.text, (None,))[0]:
            cause = f"the {self.noun} `{name.text}` is declared twice"
            raise XplError(cause, name.span, f"the first is at {first}")
        self._definitions[name.text] = (name.span, define)

    def __getitem__(self, name: ast.Name) -> Meaning:
        text = name.text
        if text not in self:
            hint = did_you_mean(text, self) or f"no {self.noun} is declared"
            raise XplError(f"there is no {self.noun} `{text}`", name.span, hint)
        if text in self._underway:
            raise XplError(f"the {self.noun} `{text}` depends on itself", name.span)
        if text not in self.meanings and text not in self._failed:
            span, define = self._definitions[text]
            self._underway.add(text)
            with self._report.catching(span or name.span):
                self.meanings[text] = define()
            self._underway.remove(text)
        if text not in self.meanings:
            self._failed.add(text)
            raise AlreadyReported
        return self.meanings[text]

    def resolve_declared(self) -> list[Meaning]:
        """Those without errors, in the order of their declarations."""
        meanings = []
        for text, (span, _) in self._definitions.items():
            if span is not None:
                with self._report.catching(span):
                    meanings.append(self[ast.Name(span, text)])
        return meanings


@dataclass(frozen=True, slots=True)
class Dataset:
    table: Table
    target: str | None
    identity: str | None


@dataclass
class Environment:
    memory: Memory = field(default_factory=Memory)
    report: Report = field(default_factory=Report)
    features: tuple[Feature, ...] = ()
    positions: dict[str, int] = field(default_factory=dict)
    features_complete: bool = True  # if not, a name that is unknown may only look so
    other_names: tuple[str, ...] = ()  # to suggest for an unknown feature
    roles: dict[str, str] = field(default_factory=dict)  # the `target` and `id` columns
    surrogates: dict[Model, Surrogate] = field(default_factory=dict)
    calls: dict[Model, int] = field(default_factory=dict)  # how many models each tree leads to
    files: list[Path] = field(default_factory=list)
    doubts: dict[Span, str] = field(default_factory=dict)  # what is valid, but likely a slip

    def __post_init__(self) -> None:
        self.tables: Namespace[Dataset] = Namespace("table", self.report)
        self.groups: Namespace[tuple[int, ...]] = Namespace("group", self.report)
        self.models: Namespace[Model] = Namespace("model", self.report)
        self.instances: Namespace[Instance] = Namespace("instance", self.report)
        self.distances: Namespace[ast.Distance] = Namespace("distance", self.report)

    def set_features(self, features: tuple[Feature, ...]) -> None:
        self.features = features
        self.positions = {feature.name: index for index, feature in enumerate(features)}

    def feature(self, name: ast.Name | ast.String, *others: str) -> int:
        """`others` are further names that the user may have meant."""
        if name.text in self.positions:
            return self.positions[name.text]
        # A table's column names may differ in case and spacing from one save to the next.
        wanted, features = folded_name(name.text), enumerate(self.features)
        alike = [index for index, f in features if f.inferred and folded_name(f.name) == wanted]
        if len(alike) == 1:
            return alike[0]
        if not self.features_complete:
            raise AlreadyReported
        names = [*self.positions, *self.other_names, *others]
        hint = did_you_mean(name.text, names) or "no feature is declared"
        if name.text in self.roles:
            hint = f"it is a table's {self.roles[name.text]}, which no model reads"
        for known in names:
            if known.startswith(name.text + "-"):
                hint = f"a name with a hyphen takes backquotes: `{known}`"
        raise XplError(f"there is no feature `{name.text}`", name.span, hint)

    def selection(self, names: tuple[ast.Expression, ...]) -> tuple[int, ...]:
        """The listed features and those of the listed groups, each once."""
        chosen: list[int] = []
        for name in names:
            if not isinstance(name, ast.Name | ast.String):
                raise XplError("expected the name of a feature or a group", name.span)
            if name.text in self.groups and name.text not in self.positions:
                chosen += self.groups[ast.Name(name.span, name.text)]
            else:
                chosen.append(self.feature(name, *self.groups))
        return tuple(dict.fromkeys(chosen))

    def is_fixed(self, instance: str) -> bool:
        meaning = self.instances.meanings.get(instance)
        return meaning is not None and len(meaning.fixed) == len(self.features)
