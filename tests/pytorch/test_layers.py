"""Each folder includes only what its CMakeLists.txt declares, and no layer reaches upwards."""

import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DECLARATION = re.compile(r"^reknit_component\((\w+)([^)]*)\)", re.MULTILINE)


def declarations():
    """For each library its folder, what its headers use, and what only its sources do."""
    for top in "dsl", "engine", "rules":
        for path in sorted((ROOT / top).rglob("CMakeLists.txt")):
            for name, rest in DECLARATION.findall(path.read_text()):
                uses, _, hides = rest.partition("HIDES")
                libraries = (set(re.findall(r"reknit_(\w+)", part)) for part in (uses, hides))
                yield name, (path.parent, *libraries)


COMPONENTS = dict(declarations())


def component_of(path):
    owners = {folder: name for name, (folder, *_) in COMPONENTS.items()}
    return next((owners[folder] for folder in path.parents if folder in owners), None)


def sources_in(*folders):
    paths = (path for folder in folders for path in sorted((ROOT / folder).rglob("*")))
    return [path for path in paths if path.suffix in (".h", ".cpp", ".cu")]


def with_their_uses(names):
    return set(names).union(*(with_their_uses(COMPONENTS[name][1]) for name in names))


def test_there_is_no_cycle():
    below = {name: uses | hides for name, (_, uses, hides) in COMPONENTS.items()}
    assert next(graphlib.TopologicalSorter(below).static_order()) in ("support", "rules")


@pytest.mark.parametrize("name", COMPONENTS)
def test_includes_are_declared(name):
    folder, uses, hides = COMPONENTS[name]
    allowed = {name} | with_their_uses(uses | hides)
    undeclared = [
        f"{source.relative_to(ROOT)} includes {header}"
        for source in sources_in(folder)
        for header in re.findall(r'^#include "((?:dsl|engine|rules)/.*)"', source.read_text(), re.M)
        if component_of(ROOT / header) not in allowed
    ]
    assert not undeclared


def test_the_command_lives_on_the_public_api():
    included = {
        header
        for source in sources_in("engine/cli")
        for header in re.findall(r'^#include "(.*)"', source.read_text(), re.M)
    }
    assert "reknit/reknit.h" in included
    allowed = ("reknit/", "engine/cli/", "engine/support/")
    assert not [header for header in included if not header.startswith(allowed)]


def test_public_headers_need_only_the_standard_library():
    for source in sources_in("include"):
        for header in re.findall(r"^#include (\S+)", source.read_text(), re.M):
            assert re.fullmatch(r'<\w+>|"reknit/\w+\.h"', header), source


def test_only_the_op_table_and_the_kernels_test_names():
    test = re.compile(r'(\.|->)(base|space|overload|target)( [!=]= "|\.(find|\w+_with)\(["\'])')
    testers = {path.parent for path in sources_in("dsl", "engine") if test.search(path.read_text())}
    homes = {folder.relative_to(ROOT).parts[:2] for folder in testers}
    assert ("engine", "ops") in homes
    assert homes <= {("engine", "ops"), ("engine", "eval")}
