"""The meanings that proofs rest on, against eager PyTorch.

REKNIT_MEANING_CALLS asks for a longer search.
"""

import collections
import json
import math
import os

import pytest
import torch

from kernel_calls import GENERATORS, ask, case_of, tensor_cases
from op_calls import Call, Source
from op_generators import generates

CALLS = int(os.environ.get("REKNIT_MEANING_CALLS", "20"))
SHARDS = 2

# What a meaning does not look at. To take such a call only makes a theorem wider.
BEYOND_MEANINGS = [
    "not implemented for",
    "without overflow",
    "view size is not compatible",
    "memory format",
    "required rank",
    "output padding must be smaller",
    "Output size is too small",
    "Padding size",
    "length must be non-negative",
    "negative integer powers",
    "Feature dropout requires",
    "mixed dtype",
    "expected scalar type",
    "hardtanh",
    "Explicit attn_mask should not be set",
]

TABLE = dict(GENERATORS)


@generates("broadcast_tensors", table=TABLE)
def broadcast_tensors(s, op):
    shape = s.shape(0, 3)
    return [[s.tensor(s.broadcastable(shape)) for _ in range(s.randint(1, 3))]]


def varied(s, argument):
    """Another rank, dtype, length or sign, which the generators seldom try."""
    if isinstance(argument, torch.Tensor):
        shape = list(argument.shape)
        shapes = [[1, *shape], [*shape, 1], shape[1:], shape[::-1], [0], [argument.numel()]]
        dtype = s.choice([torch.float32, torch.float64, torch.float16, torch.int64, torch.bool])
        return (
            s.tensor(shape, dtype) if s.chance(0.3) else s.tensor(s.choice(shapes), argument.dtype)
        )
    if isinstance(argument, list) and argument:
        return s.choice(
            [argument[1:], [*argument, argument[0]], [*argument[1:], varied(s, argument[0])]]
        )
    return s.choice([-argument, argument + 1, 0, -1]) if type(argument) is int else argument


def cases_for(name, count):
    """Pairs of a case, and whether the meaning has to refuse it if PyTorch does."""
    s = Source(name)
    for case in tensor_cases(name, count, 0, TABLE):
        yield case, True
        arguments = list(case.call.arguments)
        position = s.choice([k for k, each in enumerate(arguments) if each is not None])
        arguments[position] = varied(s, arguments[position])
        odd = case_of(Call(case.call.op, arguments))
        odd.is_rough = case.is_rough
        yield odd, False


@pytest.fixture(scope="module")
def probe(build_directory):
    return build_directory / "tests/probe/meaning_probe"


def is_same(text, expected):
    if not isinstance(expected, float):
        return int({"True": "1", "False": "0"}.get(text, text)) == expected
    value = float(text)
    return math.isnan(expected) if math.isnan(value) else value.hex() == expected.hex()


def is_near(text, expected, case, dtype):
    reals = [x for x in case.call.tensors() if x.is_floating_point()]
    epsilon = max(
        torch.finfo(t).eps
        for t in [torch.float32, dtype, *(x.dtype for x in reals)]
        if t.is_floating_point
    )
    return abs(float(text) - expected) <= 64 * epsilon * (4 + abs(expected))


def is_degenerate(case):
    """PyTorch skips some checks when there is nothing to compute."""
    results = case.expected if isinstance(case.expected, list) else []
    return any(tensor.numel() == 0 for tensor in [*case.call.tensors(), *results[:1]])


def has_misfit_statistics(case):
    """This op reads a value for each channel, even past the end of a tensor."""
    if case.call.op is not torch.ops.aten._native_batch_norm_legit_no_training.default:
        return False
    x, *statistics = case.call.tensors()
    return any(each.shape != x.shape[1:2] for each in statistics)


def is_undefined(case, expected):
    """C++ does not say which integer a float beyond the integers' range becomes."""
    floats = [x.double() for x in case.call.tensors() if x.is_floating_point()]
    is_integer = not expected.is_floating_point() and expected.dtype != torch.bool
    return is_integer and not all((x.abs() < 2**31).all() for x in floats)


def element_problems(case, exact, real, expected, tally):
    """Over the reals, only ordinary data counts, and no result that has wrapped."""
    flat = expected.flatten().tolist()
    for position, text in exact["elements"].items():
        wanted, ideal = flat[int(position)], real.get("elements", {}).get(position)
        if text is not None and not is_undefined(case, expected):
            tally["elements"] += 1
            if not is_same(text, wanted):
                yield f"element {position} is {text}, not {wanted}"
        if (
            ideal is not None
            and not case.is_rough
            and isinstance(wanted, float)
            and math.isfinite(wanted)
        ):
            tally["elements"] += 1
            if not is_near(ideal, wanted, case, expected.dtype):
                yield f"over the reals, element {position} is {ideal}, not {wanted}"


def problems_with(case, is_strict, answer, tally):
    exact = answer["exact"]
    if "unmodelled" in exact:  # A rule that meets such a call is unproved.
        return
    if isinstance(case.expected, Exception):
        is_beyond = any(words in str(case.expected) for words in BEYOND_MEANINGS)
        if is_strict and "raises" not in exact and not is_beyond and not is_degenerate(case):
            yield f"PyTorch raises {case.expected!r:.150}"
        return
    if "raises" in exact:
        if is_strict or not (is_degenerate(case) or has_misfit_statistics(case)):
            yield "the meaning refuses it"
        return
    reals = answer["real"].get("results", [{}] * len(case.expected))
    for own, real, expected in zip(exact["results"], reals, case.expected, strict=True):
        if (f"torch.{own['dtype']}", own["sizes"]) != (str(expected.dtype), list(expected.shape)):
            yield f"it gives {own['dtype']}{own['sizes']}, not {expected.dtype} {expected.shape}"
        else:
            yield from element_problems(case, own, real, expected, tally)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_meanings_agree_with_pytorch(probe, shard):
    names = ask(probe, (), "--list")[shard::SHARDS]
    cases = [(name, *each) for name in names for each in cases_for(name, CALLS)]
    answers = map(json.loads, ask(probe, [case.line for _, case, _ in cases]))
    tallies = collections.defaultdict(collections.Counter)
    problems = [
        f"{problem}: {case.call}"
        for (name, case, is_strict), answer in zip(cases, answers, strict=True)
        for problem in problems_with(case, is_strict, answer, tallies[name])
    ]
    assert not problems, "\n".join(problems[:20])
    assert [name for name in names if not tallies[name]["elements"]] == []
