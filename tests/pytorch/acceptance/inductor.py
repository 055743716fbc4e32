"""Records what Inductor's pre-grad split/cat passes do to the `rewrite` and `trap` cases.

    python inductor.py [--cases FILE]           writes inductor.json beside FILE
    python inductor.py --random N [--seed S]    prints the outcomes on random programs

The passes run on the graph that Dynamo captures, and the graph then runs eagerly: no code is
generated. Eager PyTorch is the reference.
"""

import argparse
import copy
import io
import json
import logging
import signal
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch._inductor.fx_passes.pre_grad import pre_grad_passes

from behaviour import first_difference, observe
from cost import Cost, measure
from random_programs import random_case
from registry import BATCH, Case, load_cases

# In the order in which Inductor declares them.
PASSES = (
    "normalization",
    "remove_split_with_size_one",
    "merge_getitem_cat",
    "merge_splits",
    "mutate_cat",
    "split_cat",
    "unbind_stack",
    "split_cat_to_slices",
    "unbind_cat_to_view",
    "split_stack_to_cats",
    "unbind_stack_to_slices",
    "move_reshape_out_of_split_stack",
)


@dataclass(frozen=True)
class Outcome:
    status: str  # "correct", "crash", "hang", or the kind of a Difference.
    detail: str = ""
    cost: Cost | None = None
    restrided: bool = False  # Whether an output's strides differ from eager's.

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}" if self.detail else self.status


@contextmanager
def _cpu_limit(seconds: float) -> Iterator[None]:
    """The passes take milliseconds, except on the graphs where they never return."""

    def expire(*_: object) -> None:
        raise TimeoutError(f"still running after {seconds} s of CPU time")

    signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class _Backend:
    """Applies the passes, and remembers the first call of the graph so that it can be measured."""

    def __init__(self, passes: Sequence[str]) -> None:
        self.options = {f"{name}_pass": {"threshold_to_cat": 2} for name in passes}
        self.calls: list[tuple[torch.fx.GraphModule, tuple[Any, ...]]] = []

    def __call__(self, graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        # A pass can tie the node list into a loop, and Dynamo walks its own graph on errors.
        graph = copy.deepcopy(graph)
        with torch._inductor.config.patch(pre_grad_fusion_options=self.options), _cpu_limit(2):
            rewritten = pre_grad_passes(graph, inputs)

        def run(*arguments: Any) -> Any:
            self.calls.append((rewritten, arguments))
            return rewritten(*arguments)

        return run


def run_passes(case: Case, passes: Sequence[str]) -> Outcome:
    def arguments(call: int) -> tuple[tuple[Any, ...], dict[str, Any]]:
        values = case.arguments(call)
        for spec, value in zip(case.inputs, values, strict=False):
            if BATCH in spec.shape:
                torch._dynamo.mark_dynamic(value, spec.shape.index(BATCH))
        return values, {}

    expected = observe(case.module(), arguments)
    torch._dynamo.reset()
    backend = _Backend(passes)
    module = case.module()
    module.compile(backend=backend, fullgraph=True)
    try:
        with redirect_stderr(io.StringIO()):  # FX prints a traceback for a graph that raises.
            actual = observe(module, arguments)
    except Exception as error:
        cause = getattr(error, "inner_exception", error)
        status = "hang" if isinstance(cause, TimeoutError) else "crash"
        return Outcome(status, f"{type(cause).__name__}: {cause}".splitlines()[0][:160])
    if difference := first_difference(expected, actual, exact=True):
        return Outcome(difference.kind, difference.detail)
    restrided = expected[0].strides != actual[0].strides
    return Outcome("correct", cost=measure(*backend.calls[0]), restrided=restrided)


def baseline(case: Case) -> Cost:
    """The cost with no passes. Also shows that a failure with passes is due to the passes."""
    outcome = run_passes(case, ())
    if outcome.cost is None:
        raise RuntimeError(f"{case.name} fails without any pass: {outcome}")
    return outcome.cost


def record(case: Case) -> dict[str, Any]:
    original = baseline(case)
    together = run_passes(case, PASSES)
    alone = {name: run_passes(case, ("normalization", name)) for name in PASSES}
    if alone["normalization"].status != "correct":
        alone = {"normalization": alone["normalization"]}
    return {
        "group": case.group,
        "original": asdict(original),
        "inductor": asdict(together.cost) if together.cost else None,
        "all_passes": str(together),
        "changes_output_strides": together.restrided,
        "fails_alone": {name: str(o) for name, o in alone.items() if o.status != "correct"},
    }


def record_cases(path: Path) -> None:
    records = {}
    for case in load_cases(path):
        if case.group != "fold":
            records[case.name] = record(case)
            print(f"{case.name}: {records[case.name]['all_passes']}", flush=True)
    document = {"torch": torch.__version__, "cases": records}
    path.with_name("inductor.json").write_text(json.dumps(document, indent=1) + "\n")


def survey(count: int, seed: int) -> None:
    tally: Counter[str] = Counter()
    for index in range(count):
        case = random_case(seed, index)
        original = baseline(case)
        outcome = run_passes(case, PASSES)
        if outcome.cost is None:
            print(f"{case.name}: {outcome}", flush=True)
            tally[outcome.status] += 1
        elif outcome.cost.moves_less_than(original):
            tally["correct, cheaper"] += 1
        else:
            tally["correct, same cost" if outcome.cost.within(original) else "correct, dearer"] += 1
    for status, number in tally.most_common():
        print(f"{number:5} {number / count:6.1%}  {status}")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("cases.py"))
    parser.add_argument("--random", type=int, default=0, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    if options.random:
        survey(options.random, options.seed)
    else:
        record_cases(options.cases)


if __name__ == "__main__":
    main()
