"""The prelude's definitions against eager PyTorch. REKNIT_KERNEL_CALLS asks for a longer search."""

import json
import math

import pytest

from kernel_calls import accumulates, ask, case_of, duplicate, flat, tensor_cases
from op_calls import Source, encode
from op_generators import calls_of
from prelude_calls import GENERATORS
from test_inference import DRAWN, actual_call, encode_symbolic, outcome, shares
from test_kernels import CALLS, problem_with

# Models call these so often that, like kernels, they must cover all that PyTorch does.
COMPLETE = "gelu silu hardsigmoid hardswish outer quantize_per_tensor dequantize_per_tensor"

pytestmark = pytest.mark.filterwarnings("ignore")


def answers_of(probe, lines):
    return [json.loads(line) for line in ask(probe, lines)]


def type_problem(call, answer, expected):
    """Strides from a body count as guesses, so only dtypes and sizes must be right."""
    results = expected if isinstance(expected, list) else []
    filled = [y for y in results if y is not None and y.numel()]
    if answer["aliasing"] == "fresh" and any(shares(x, y) for x in call.tensors() for y in filled):
        return "it is taken to be fresh, but gives a view"
    # Inference comes first, and has a test of its own.
    if answer["body"]["status"] != "known" or answer["spellings"][0]["status"] == "invalid":
        return None
    if isinstance(expected, Exception):
        return f"it has a type, but PyTorch raises {expected!r:.150}"
    types = [(result["dtype"], result["sizes"]) for result in answer["body"]["results"]]
    wanted = [(str(x.dtype).removeprefix("torch."), list(x.shape)) for x in results]
    return None if types == wanted else f"its type is {types}, not {wanted}"


def value_problem(name, case, answer):
    """A body may have no value where PyTorch has one, but never another."""
    may_decline = name.split(".")[1] not in COMPLETE.split() and not answer["emulation"]
    return None if "failure" in answer and may_decline else problem_with(name, case, answer)


@pytest.fixture(scope="module")
def probes(build_directory):
    return [build_directory / f"tests/probe/{name}_probe" for name in ("inference", "kernel")]


@pytest.fixture(scope="module")
def definitions(probes):
    """For each op, `values` or `types`."""
    return dict(line.split() for line in ask(probes[0], (), "--prelude"))


def cases_for(name, computes):
    if not computes:
        yield from map(case_of, calls_of(name, CALLS, 0, GENERATORS))
        return
    s = Source(name)
    for case in tensor_cases(name, CALLS, 0, GENERATORS):
        yield case
        if accumulates(name) and not case.is_rough and isinstance(case.expected, list):
            # The rough calls of sums hold no infinity, but one alone is the same in any order.
            call = case.call.with_tensors(duplicate)
            if reals := [x for x in call.tensors() if x.is_floating_point() and x.numel()]:
                storage = flat(s.choice(reals))
                storage[s.randrange(len(storage))] = s.choice([math.inf, -math.inf, math.nan])
                yield case_of(call, case.expected)


def examine(probes, name, computes):
    """What is wrong, how many calls PyTorch takes, and how many of those the body covers."""
    cases = list(cases_for(name, computes))
    types = answers_of(probes[0], [encode(case.call) for case in cases])
    values = answers_of(probes[1], [case.line for case in cases]) if computes else types
    problems, covered = [], []
    for case, typed, valued in zip(cases, types, values, strict=True):
        problem = computes and value_problem(name, case, valued)
        if isinstance(case.expected, list):
            covered.append("results" in valued if computes else typed["body"]["status"] == "known")
        # A type says nothing of errors that come from elements.
        if not problem and not case.is_rough and valued.get("failure") != "raises":
            problem = type_problem(case.call, typed, case.expected)
        if problem:
            problems.append(f"{name}: {problem}\n    {case.line:.700}")
    if not any(covered):
        problems.append(f"{name}: no generated call reaches its body")
    return problems, len(covered), sum(covered)


def test_definitions_agree_with_pytorch(probes, definitions):
    findings = [examine(probes, name, kind == "values") for name, kind in definitions.items()]
    problems, valid, covered = zip(*findings, strict=True)
    if report := [f"{len(found)} like {min(found, key=len)}" for found in problems if found]:
        pytest.fail("\n".join(report), pytrace=False)
    assert sum(covered) > 0.85 * sum(valid)


def test_types_hold_for_dynamic_sizes(probes, definitions):
    calls = [
        call
        for name in definitions
        for call in calls_of(name, CALLS // 3, 1, GENERATORS)
        if any(DRAWN in tensor.shape for tensor in call.tensors())
    ]
    lines = [encode_symbolic(call, "s2") for call in calls]
    problems, known = [], 0
    for line, call, answer in zip(lines, calls, answers_of(probes[0], lines), strict=True):
        actual = actual_call(call)
        if isinstance(expected := outcome(actual), list):
            known += answer["body"]["status"] == "known"
            if problem := type_problem(actual, answer, expected):
                problems.append(f"{problem}\n    {line:.600}")
    assert not problems, "\n".join(problems[:20])
    assert known > 0.6 * len(calls)
