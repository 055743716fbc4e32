"""Compares the op table's inference, aliasing and layout claims with eager PyTorch.

REKNIT_CALLS sets the number of calls for each op, for a longer search.
"""

import json
import os
import random
import re
import subprocess
from collections import Counter

import pytest
import torch

from op_calls import Call, Source, describe, encode
from op_generators import calls_of

CALLS = int(os.environ.get("REKNIT_CALLS", "40"))
# In the symbolic test each factor of 5 becomes a symbol, whose value the probe takes to be 7.
DRAWN, ACTUAL = 5, 7

# Errors that come from values or from autograd, of which inference says nothing.
NOT_OF_TYPES = ("ZeroDivisionError", "without overflow", "Autograd not support", "differentiable")

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def probe(build_directory):
    def ask(*options, lines=()):
        command = [build_directory / "tests/probe/inference_probe", *options]
        done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return ask


@pytest.fixture(scope="module")
def needs(probe):
    """The layout need of every op that has inference."""
    return dict(line.split() for line in probe("--list"))


def with_gradients(call, choices):
    """Some operands need a gradient, as parameters do, which must not change a layout."""
    if call.op._schema.is_mutable or choices.random() > 0.15:
        return call
    return call.with_tensors(
        lambda x: x.detach().requires_grad_(x.is_floating_point() and choices.random() < 0.6)
    )


def outcome(call):
    """The results, the error of an invalid call, or None if the error is not one of types."""
    try:
        return call.run()
    except Exception as error:
        return None if any(reason in str(error) for reason in NOT_OF_TYPES) else error


def types_of(results):
    return [describe(result) if isinstance(result, torch.Tensor) else result for result in results]


def shares(a, b):
    return a.untyped_storage()._cdata == b.untyped_storage()._cdata


def fault_in(call, answer, expected):
    """What the probe's answer gets wrong, if anything."""
    for spelling in answer["spellings"]:
        if spelling["status"] == "invalid" and isinstance(expected, list):
            return "is valid"
        if spelling["status"] == "known" and isinstance(expected, Exception):
            return f"raises {expected!r:.150}"
        if spelling["status"] == "known" and expected is not None:
            results = types_of(expected)
            if results != spelling["results"]:
                return f"gives {results}, not {spelling['results']}"
    if not isinstance(expected, list):
        return None
    operands = call.tensors()
    for result in (x for x in expected if isinstance(x, torch.Tensor)):
        if answer["aliasing"] == "view" and not shares(result, operands[0]):
            return "is no view"
        is_view = any(shares(result, operand) for operand in operands)
        if is_view and (answer["aliasing"] == "fresh" or answer["copies"]):
            return "is a view"
    return None


def compare(probe, lines, calls):
    """Fails on any fault, and returns how often each op got each status."""
    statuses, faults = Counter(), {}
    for line, call, text in zip(lines, calls, probe(lines=lines), strict=True):
        answer, expected = json.loads(text), outcome(call)
        if isinstance(expected, list):
            statuses[str(call.op), answer["spellings"][0]["status"]] += 1
        if fault := fault_in(call, answer, expected):
            faults.setdefault(str(call.op), []).append(f"{line} {fault}")
    report = [f"{len(found)} like {min(found, key=len)}" for found in faults.values()]
    if report:
        pytest.fail("\n".join(report), pytrace=False)
    return statuses


def share_known(statuses):
    return sum(n for (_, status), n in statuses.items() if status == "known") / statuses.total()


def test_static_calls(probe, needs):
    choices = random.Random(0)
    calls = [with_gradients(call, choices) for name in needs for call in calls_of(name, CALLS)]
    statuses = compare(probe, [encode(call) for call in calls], calls)
    assert [name for name in needs if not statuses[name, "known"]] == []
    assert share_known(statuses) > 0.95


def factored(number):
    """The power of DRAWN in a number, and what is left."""
    power = 0
    while 0 < number < 2**62 and number % DRAWN == 0:
        number, power = number // DRAWN, power + 1
    return number, power


def symbolic(number, symbol):
    rest, power = factored(number)
    return "*".join([str(rest), *[symbol] * power]) if power else number


def actual(number):
    rest, power = factored(number)
    return rest * ACTUAL**power


def takes_sizes(op, parameter):
    return re.search(rf"SymInt\S* {parameter.name}\b", str(op._schema)) is not None


def with_size_arguments(call, change):
    def visit(value):
        if isinstance(value, list):
            return [visit(item) for item in value]
        return change(value) if isinstance(value, int) and factored(value)[1] else value

    pairs = zip(call.op._schema.arguments, call.arguments, strict=True)
    return Call(call.op, [visit(x) if takes_sizes(call.op, p) else x for p, x in pairs])


def encode_symbolic(call, symbol):
    def describe_symbolic(tensor):
        sizes = [symbolic(size, symbol) for size in tensor.shape]
        strides = [symbolic(stride, symbol) for stride in tensor.stride()]
        return {**describe(tensor), "sizes": sizes, "strides": strides}

    sized = with_size_arguments(call, lambda number: {"size": symbolic(number, symbol)})
    return encode(sized, describe_symbolic)


def actual_call(call):
    def remake(tensor):
        sizes, strides = [actual(n) for n in tensor.shape], [actual(n) for n in tensor.stride()]
        offset = tensor.storage_offset()
        length = offset + 1 + sum(max(a - 1, 0) * b for a, b in zip(sizes, strides, strict=True))
        value = tensor.flatten()[0].item() if tensor.numel() else 0
        storage = torch.full([length], value, dtype=tensor.dtype)
        return storage.as_strided(sizes, strides, offset).detach()

    return with_size_arguments(call, actual).with_tensors(remake)


def test_symbolic_calls(probe, needs):
    calls = [
        call
        for name in needs
        for call in calls_of(name, CALLS // 2, seed=1)
        if any(DRAWN in tensor.shape for tensor in call.tensors())
    ]
    lines = [encode_symbolic(call, "s0" if i % 2 else "s2") for i, call in enumerate(calls)]
    assert share_known(compare(probe, lines, [actual_call(call) for call in calls])) > 0.75


def suggested_format(tensor):
    return torch._prims_common.suggest_memory_format(tensor) if tensor.numel() else None


def test_layout_needs(needs):
    source = Source(0)

    def relaid(tensor, need):
        strides, _ = source.layout(tensor.shape)
        other = torch.empty_strided(tensor.shape, [max(n, 1) for n in strides], dtype=tensor.dtype)
        if 0 in strides or (need == "format" and tensor.numel() == 0):
            return tensor
        keeps = need == "nothing" or suggested_format(other) == suggested_format(tensor)
        return other.copy_(tensor) if keeps else tensor

    faults = {}
    for name, need in needs.items():
        for call in calls_of(name, 0 if need == "strides" else CALLS, seed=2):
            if not isinstance(before := outcome(call), list):
                continue
            other = call.with_tensors(lambda tensor, need=need: relaid(tensor, need))
            after = outcome(other)
            if not isinstance(after, list) or types_of(before) != types_of(after):
                faults[name] = f"{encode(call)} differs from {encode(other)}"
    assert not faults, "\n".join(faults.values())
