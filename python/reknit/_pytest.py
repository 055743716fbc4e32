"""The pytest plugin, which collects `.cases` files."""

import glob
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

from reknit import _native
from reknit._rule_tools import test


class _Hooks:
    @pytest.hookspec
    def pytest_reknit_functions(self) -> Mapping[str, Callable[..., Any]]:
        """What the rules under test declare with `extern def`, by name."""
        return {}


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(_Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("reknit").addoption(
        "--reknit-refresh", action="store_true", help="write the endings of .cases files"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return _CaseFile.from_parent(parent, path=file_path) if file_path.suffix == ".cases" else None


class _CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            cases = _native.list_cases(str(self.path))
        except _native.Error as error:
            raise self.CollectError(str(error)) from None
        for name, line in cases:
            yield _Case.from_parent(self, name=name, line=line)


class _Case(pytest.Item):
    def __init__(self, *, line: int, **rest: Any) -> None:
        super().__init__(**rest)
        self._line = line

    def runtest(self) -> None:
        supplied = self.ihook.pytest_reknit_functions()
        results = test(
            self.path,
            refresh=self.config.getoption("--reknit-refresh"),
            filter=glob.escape(self.name.replace("\\", "\\\\")),
            functions={name: f for each in reversed(supplied) for name, f in each.items()},
        )
        if not results.ok:
            pytest.fail(str(results[0]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line, self.name
