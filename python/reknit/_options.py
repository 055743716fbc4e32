"""What a run is asked to do, and what it reports."""

import difflib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from reknit import _native
from reknit._native import Error

FilePath = str | os.PathLike[str]
Names = str | Iterable[str]
Rules = FilePath | Iterable[FilePath] | Mapping[str, str]


@dataclass(frozen=True)
class Profile:
    """Where the work of one rule or pass went."""

    name: str
    set: str
    """Empty for a pass."""
    attempts: int
    matches: int
    """Each is declined, or fires."""
    declines: dict[str, int]
    """By reason."""
    firings: int
    seconds: float


@dataclass(frozen=True)
class Declined:
    """A match of one of your own rules that the gate did not let fire."""

    rule: str
    set: str
    node: str
    """The name of the call where the match starts, or else its op."""
    reason: str

    def __str__(self) -> str:
        return f"`{self.rule}` is declined at `{self.node}`: {self.reason}"


@dataclass(frozen=True)
class Report:
    """What one run did. Counts include subgraphs, and leave out `getitem` on a call's results."""

    nodes_before: int
    nodes_after: int
    fired: dict[str, int]
    """How often each rule and pass fired; those that did not are absent."""
    copied_bytes_saved: int
    """How many fewer bytes a call moves through ops that only copy."""
    notes: list[str]
    """What was left undone and why, a sentence each."""
    warnings: list[str]
    profile: list[Profile] = field(default_factory=list)
    """For each rule and pass that ran, if the option `profile` asks for it."""
    declined: list[Declined] = field(default_factory=list)
    """At the calls that are still there: up to 100 for each rule."""


class Options(TypedDict, total=False):
    """The keyword arguments of `optimize` and of the passes. They follow `reknit opt`'s flags."""

    rules: Rules
    """Rule files, or rule texts by the name of their set. They come ahead of the shipped rules."""
    functions: Mapping[str, Callable[..., Any]]
    """What the rules declare with `extern def`, by name."""
    only: Names
    """Run just these sets, passes or rules."""
    enable: Names
    """Run these as well."""
    disable: Names
    """Leave these out."""
    settings: Mapping[str, object]
    """Options of sets and passes, such as `{"split_cat.min_run": 4}`."""
    exact: bool
    """Leave out the rules that change how floats round, or that hold only for finite ones."""
    relax_strides: bool
    """Let outputs have other strides."""
    keep: Names
    """Globs for the parameters and buffers that are not to be treated as constant."""
    device: Literal["auto", "cpu", "cuda"]
    """Where folding computes. It never changes the device that a program runs on."""
    fuel: int | None
    """Stop after this many firings."""
    profile: bool
    """Fill `Report.profile`."""
    on_report: Callable[[Report], object] | None
    """Is called with the report of each run."""


@dataclass(frozen=True)
class Choice:
    """Checked options in one spelling, which can be hashed and pickled."""

    rule_files: tuple[str, ...] = ()
    rule_texts: tuple[tuple[str, str], ...] = ()
    only: tuple[str, ...] = ()
    enable: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()
    exact: bool = False
    relax_strides: bool = False
    keep: tuple[str, ...] = ()
    device: str = "auto"
    fuel: int | None = None
    profile: bool = False
    functions: tuple[tuple[str, Callable[..., Any]], ...] = ()


def choose(options: Options) -> Choice:
    for key in options.keys() - Options.__optional_keys__:
        near = difflib.get_close_matches(key, Options.__optional_keys__, 1)
        hint = f"; did you mean `{near[0]}`?" if near else ""
        raise TypeError(f"reknit has no option `{key}`{hint}")
    rules = options.get("rules") or ()
    files = [rules] if isinstance(rules, str | os.PathLike) else rules
    device, fuel = options.get("device", "auto"), options.get("fuel")
    if device not in _native.FoldDevice.__members__:
        raise Error(f'device: expected "auto", "cpu" or "cuda", not {device!r}')
    if fuel is not None and not (isinstance(fuel, int) and 0 <= fuel < 2**64):
        raise Error(f"fuel: expected a number of firings, not {fuel!r}")
    only = _names(options.get("only"))
    if not only and options.get("only") is not None:
        raise Error("only: expected at least one name")
    keep = options.get("keep") or ()
    functions = options.get("functions") or {}
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise Error('functions: expected callables by name, as in {"fits": fits}')
    return Choice(
        rule_files=() if isinstance(files, Mapping) else tuple(map(_rule_file, files)),
        rule_texts=tuple(rules.items()) if isinstance(rules, Mapping) else (),
        only=only,
        enable=_names(options.get("enable")),
        disable=_names(options.get("disable")),
        settings=tuple((k, _setting(v)) for k, v in (options.get("settings") or {}).items()),
        exact=bool(options.get("exact")),
        relax_strides=bool(options.get("relax_strides")),
        keep=(keep,) if isinstance(keep, str) else tuple(keep),
        device=device,
        fuel=fuel,
        profile=bool(options.get("profile")),
        functions=tuple(functions.items()),
    )


def _rule_file(path: FilePath) -> str:
    if "\n" in os.fspath(path):
        raise Error('rules: expected the path of a file; pass text as rules={"name": text}')
    return os.fspath(path)


def _names(names: Names | None) -> tuple[str, ...]:
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(","))
    return tuple(names or ())


def _setting(value: object) -> str:
    """As `--set` spells it."""
    if isinstance(value, list | tuple):
        return ",".join(map(_setting, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def load_pipeline(choice: Choice) -> _native.Pipeline:
    """Rules of one's own are read every time, since they or what they import may have changed."""
    is_own = choice.rule_files or choice.rule_texts or choice.functions
    return _load(choice) if is_own else _load_once(choice)


def registry(space: str, base: str) -> list[tuple[str, bool, bool, bool]]:
    """No op is registered unless PyTorch is imported."""
    if "torch" not in sys.modules:
        return []
    from reknit._dialect import registered_overloads

    return registered_overloads(space, base)


def _load(choice: Choice) -> _native.Pipeline:
    options = _native.Options()
    options.rule_files = choice.rule_files
    for name, text in choice.rule_texts:
        options.add_rule_text(name, text)
    options.only, options.enable, options.disable = choice.only, choice.enable, choice.disable
    options.settings = dict(choice.settings)
    options.exact, options.relax_strides = choice.exact, choice.relax_strides
    options.keep, options.fuel, options.profile = choice.keep, choice.fuel, choice.profile
    options.device = _native.FoldDevice[choice.device]
    pipeline = _native.Pipeline(options, dict(choice.functions), registry)
    _warn(pipeline.warnings())
    return pipeline


_load_once = functools.lru_cache(maxsize=16)(_load)


def deliver(fields: dict[str, Any], on_report: Callable[[Report], object] | None) -> Report:
    profile = [Profile(*row) for row in fields["profile"]]
    declined = [Declined(*row) for row in fields["declined"]]
    report = Report(**{**fields, "profile": profile, "declined": declined})
    _warn(report.warnings)
    if on_report is not None:
        on_report(report)
    return report


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(f"reknit: {message}", stacklevel=4)
