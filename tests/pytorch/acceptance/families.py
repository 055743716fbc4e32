"""The families of random programs, and how a program of each is judged.

`python families.py NAME` prints a program. Its name, FAMILY_SEED_INDEX, decides all about it.
"""

import functools
import random
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

import family_gradients
import family_halves
import family_sizes
import family_strides
from behaviour import first_difference, observe, stride_difference
from judge import Failure, Judge, one_line
from random_programs import random_case
from routes import Modules, Unjudged, modules
from script import Script


def _behaviour_difference(script: Script, call: int, original, result) -> str | None:
    def arguments(repeat: int):
        return script.arguments(call, repeat), {}

    expected, actual = observe(original, arguments), observe(result, arguments)
    # The elements are small whole numbers, so the tolerance forgives only the sign of a zero.
    difference = first_difference(expected, actual, exact=False)
    if not difference and call < script.names.get("recorded_strides", 1):
        difference = stride_difference(expected, actual)
    return difference and str(difference)


@dataclass(frozen=True)
class Family:
    write: Callable[[random.Random], str]
    difference: Callable[..., str | None]
    """Of two modules, in one of the script's calls. It raises if either does."""
    routes: tuple[str, ...]


# A program takes one route, since PyTorch's part is most of its cost. The costly ones are rarer.
_EXPORTS = (
    *("optimize exported", "command exported", "optimize decomposed", "optimize exported"),
    *("command exported", "optimize exported", "command decomposed", "optimize exported"),
)
_LIVE = ("compile eager", "compile aot_eager", "optimize exported", "compile eager")
_JOINS = ("command exported", "command exported", "command decomposed", "command exported")

SCRIPTED = {
    "sizes": Family(family_sizes.write, _behaviour_difference, _EXPORTS),
    "strides": Family(family_strides.write, _behaviour_difference, _EXPORTS),
    "halves": Family(family_halves.write, family_halves.difference, _EXPORTS),
    "gradients": Family(family_gradients.write, family_gradients.difference, _LIVE),
}
FAMILIES = ("random", *SCRIPTED)


@dataclass(frozen=True)
class Generated:
    family: str
    seed: int
    index: int

    @property
    def name(self) -> str:
        return f"{self.family}_{self.seed}_{self.index}"

    @property
    def route(self) -> str:
        routes = SCRIPTED[self.family].routes if self.family in SCRIPTED else _JOINS
        route = routes[self.index % len(routes)]
        # Where AOTAutograd fails in inference mode, it leaves the dispatcher of the thread broken.
        if route == "compile aot_eager" and "inference_mode" in self._source():
            return "compile eager"
        return route

    def listing(self) -> str:
        head = f"# {self.name}: {self.route}\n"
        if self.family in SCRIPTED:
            return head + self._source()
        case = random_case(self.seed, self.index)
        return f"{head}# x, y: float32{list(case.inputs[0].shape)}\n{case.source}"

    def check(self, judge: Judge) -> None:
        """Raises `Failure`, or `Unjudged`."""
        if self.family not in SCRIPTED:
            judge.check_one_form(random_case(self.seed, self.index), self.route.split()[1])
            return
        script = Script(self._source())
        difference = functools.partial(SCRIPTED[self.family].difference, script)
        if problem := _first_problem(script.calls, difference, modules(script, self.route, judge)):
            raise Failure(f"[{self.route}] {problem}")

    def _source(self) -> str:
        return SCRIPTED[self.family].write(random.Random(self.name))


def _first_problem(calls: range, difference: Callable, sides: Modules) -> str | None:
    def problem(call: int, make: Callable) -> str | None:
        try:
            return difference(call, sides.original, make())
        except Exception as error:
            return f"{type(error).__name__}: {one_line(str(error))}"

    result, judged = functools.cache(sides.result), False
    control = functools.cache(sides.control or (lambda: sides.original))
    for call in calls:
        found = problem(call, result)
        # The control fails too if the original raises, or if PyTorch changes it on the way.
        if found and not problem(call, control):
            return f"inputs[{call}]: {found}"
        judged |= not found
    if not judged:
        raise Unjudged("every call fails without reknit too")
    return None


def draw(seed: int, count: int, families: tuple[str, ...] = FAMILIES) -> list[Generated]:
    """From each family in turn."""
    return [Generated(families[i % len(families)], seed, i // len(families)) for i in range(count)]


def named(name: str) -> Generated | None:
    found = re.fullmatch(rf"({'|'.join(FAMILIES)})_(-?\d+)_(\d+)", name)
    return found and Generated(found[1], int(found[2]), int(found[3]))


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (program := named(sys.argv[1])):
        sys.exit(f"usage: families.py FAMILY_SEED_INDEX, with one of {', '.join(FAMILIES)}")
    print(program.listing(), end="")
