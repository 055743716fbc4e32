"""What the tools give: typed data that prints as the command does."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from reknit._native import Error
from reknit._options import Report

_Item = TypeVar("_Item")
_Judged = TypeVar("_Judged", bound="Verdict | Proof")


class _Printable:
    text: str

    def __str__(self) -> str:
        return self.text.removesuffix("\n")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Results(_Printable, list[_Item], Generic[_Item]):
    """A list, with the text that the command prints for all of it."""

    def __init__(self, items: Iterable[_Item], text: str) -> None:
        super().__init__(items)
        self.text = text


class Location(NamedTuple):
    """Lines and columns count from 1."""

    file: str
    line: int
    column: int


@dataclass(frozen=True)
class Diagnostic(_Printable):
    """What reknit has to say about one place in a file of rules."""

    location: Location
    message: str
    text: str = field(repr=False)


def diagnostics(rows: Iterable[tuple[Any, ...]]) -> list[Diagnostic]:
    return [Diagnostic(Location(*place), *rest) for place, *rest in rows]


@dataclass(frozen=True, repr=False)
class Listing(_Printable):
    """A program as graph text. A notebook draws it."""

    text: str
    dot: Callable[[], str]
    """Gives the graph in Graphviz's language."""
    svg: Callable[[], str]
    """Draws it. That needs Graphviz."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_svg_(self) -> str | None:
        try:
            return self.svg()
        except Error:  # The notebook then shows the text.
            return None


@dataclass(frozen=True)
class Match:
    """A place where a rule's pattern and conditions hold."""

    rule: str
    statement: str
    """The call where the match starts, as graph text."""
    bindings: dict[str, str]


@dataclass(frozen=True)
class Explanation(_Printable):
    rule: str | None
    """None if only a node was asked about."""
    firings: int
    """How often the rule fired; or 1 if the node was removed."""
    misses: list[Diagnostic]
    """Where the attempts that came nearest fell short, and why."""
    text: str = field(repr=False)


@dataclass(frozen=True)
class Firing(_Printable):
    """One edit of a program."""

    name: str
    """Of the rule or pass."""
    count: int
    """Many if a rule fires along one list; none if a pass only clears up."""
    phase: int
    removed: list[str]
    added: list[str]
    text: str = field(repr=False)


class Trace(Results[Firing]):
    def __init__(self, firings: list[Firing], report: Report) -> None:
        super().__init__(firings, "".join(firing.text for firing in firings))
        self.report = report


@dataclass(frozen=True)
class Verdict(_Printable):
    rule: str
    location: Location
    kind: Literal["passed", "unchecked", "wrong"]
    message: str
    """What was tried, why nothing could be, or what is wrong."""
    counterexample: str
    """As a regression case, if there is one."""
    warnings: list[str]
    instances: int
    text: str = field(repr=False)


@dataclass(frozen=True)
class Proof(_Printable):
    rule: str
    location: Location
    kind: Literal["proved", "unproved", "wrong"]
    message: str
    """The bounds of the proof, why there is none, or what is wrong."""
    counterexample: str
    """As a regression case, if there is one."""
    axioms: list[str]
    text: str = field(repr=False)


class Verdicts(Results[_Judged]):
    def __init__(self, verdicts: list[_Judged], good: str, undecided: str, strict: bool) -> None:
        kinds: list[str] = [verdict.kind for verdict in verdicts]
        totals = ", ".join(f"{kinds.count(kind)} {kind}" for kind in (good, undecided, "wrong"))
        super().__init__(verdicts, "".join(verdict.text for verdict in verdicts) + totals)
        self.ok = "wrong" not in kinds and not (strict and undecided in kinds)
        """Whether the command would exit with 0."""


@dataclass(frozen=True)
class CaseResult(_Printable):
    name: str
    """Empty for a file that is missing or does not parse."""
    location: Location
    kind: Literal["passed", "failed", "broken"]
    """A case is broken if its rules or its graph do not load, and it does not expect that."""
    refreshed: bool
    uncompared: str
    """Why some values were not compared; empty if all were."""
    text: str = field(repr=False)


class CaseResults(Results[CaseResult]):
    def __init__(
        self, cases: list[CaseResult], gaps: list[Diagnostic], summary: str, junit: str
    ) -> None:
        faulty = [case for case in cases if case.kind != "passed"]
        super().__init__(cases, "".join(f"{case.text}\n" for case in faulty) + summary)
        self.gaps = gaps
        """What coverage lacks, if it was asked for."""
        self.junit = junit
        self.ok = not faulty and not gaps
        """Whether the command would exit with 0."""
