"""The evaluator's kernels against eager PyTorch. REKNIT_KERNEL_CALLS asks for a longer search."""

import json
import os

import pytest
import torch

from kernel_calls import accumulates, ask, base_of, cases_of, outcome

CALLS = int(os.environ.get("REKNIT_KERNEL_CALLS", "30"))
SHARDS = 4

# One of each way in which an op is reached through its twin.
TWINS = """
    add_.Tensor mul_.Tensor div_.Tensor clamp_.default relu_.default fill_.Tensor fill_.Scalar
    zero_.default copy_.default masked_fill_.Scalar index_put_.default tril_.default eq_.Tensor
    __iand__.Tensor view_copy.default permute_copy.default slice_copy.Tensor select_copy.int
    expand_copy.default split_with_sizes_copy.default unsqueeze_copy.default as_strided_copy.default
    silu_.default
"""

# Libraries round these differently. Everything else must be the same to the bit.
ROUNDED = """
    acos acosh asin asinh atan atan2 atanh cos cosh erf erfc exp exp2 expm1 hypot log log10 log1p
    log2 pow rsqrt sqrt sigmoid sin sinh tan tanh elu gelu silu softplus hardswish hardsigmoid
    arange linspace softmax _softmax log_softmax _log_softmax _safe_softmax
    arccos arcsin arctan arctan2 celu selu mish glu log_sigmoid softshrink float_power ldexp
    logaddexp logaddexp2 logsumexp logcumsumexp logit sinc xlogy special_xlog1py special_entr
    special_erf special_erfc special_exp2 special_expit special_expm1 special_log1p logspace
    special_ndtr hann_window hamming_window
"""
CANCELLING = """
    arange linspace gelu log_softmax _log_softmax logaddexp logaddexp2 logsumexp logcumsumexp logit
    sinc special_ndtr hann_window hamming_window
"""

# Between 0.0 and -0.0, PyTorch's vector loops and its scalar ones choose differently.
EITHER_ZERO = """
    amax amin max min maximum minimum fmax fmin clamp clamp_min clamp_max clip relu relu6 hardtanh
    max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices
    aminmax median
"""

# What the evaluator declines although PyTorch has an answer.
DECLINED = {
    "it has no kernel",  # The call is random or updates statistics.
    "it normalizes nothing",
    "it writes to elements that it also meets elsewhere",
    "its rounding to integers is not covered",
    "its scale factor does not match its sizes",
    "a negative circular padding is not covered",
    "a window holds only padding",
    "the order of its result is not defined",
    "PyTorch's kernels differ on a causal call with a mask",
    "the integer does not fit 64 bits",
    "the integer is too large for exact arithmetic with reals",
}


def tensor_from(result):
    dtype = getattr(torch, result["dtype"])
    data = bytearray.fromhex(result["data"])
    elements = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return elements.reshape(result["sizes"])


def bits(tensor):
    return tensor.view({2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.element_size()])


def magnitudes(tensor):
    return tensor.double().abs().nan_to_num(0, 0, 0)


def tolerance(name, call, expected):
    """For each element; None if there is none."""
    base = base_of(name)
    arguments = dict(zip([p.name for p in call.op._schema.arguments], call.arguments, strict=True))
    is_half = expected.element_size() == 2
    limits = torch.finfo(expected.dtype)
    if accumulates(name) or arguments.get("alpha", 1) != 1:
        # Cancellation leaves errors of the size of the terms.
        reals = [x for x in [expected, *call.tensors()] if x.is_floating_point() and x.numel()]
        scale = magnitudes(expected) + max(1.0, *(magnitudes(x).max() for x in reals))
        return (4 if is_half else 16) * max(torch.finfo(x.dtype).eps for x in reals) * scale
    if base not in ROUNDED.split():
        return None
    scale = magnitudes(expected) + (base in CANCELLING.split())
    floor = (
        2e-7 if base.endswith("erf") and is_half else limits.smallest_normal
    )  # PyTorch's formula.
    roundings = 1.01 if is_half else 32 if "softmax" in base else 4  # A softmax divides by a sum.
    return roundings * limits.eps * scale + floor


def spread(tensor):
    """The same elements with gaps between them, which keep PyTorch from using vectors."""
    return torch.stack([tensor, tensor], -1)[..., 0]


def matches(name, call, actual, expected):
    expected = expected.contiguous()
    if not expected.is_floating_point():
        return actual == expected
    agree = (bits(actual) == bits(expected)) | (actual.isnan() & expected.isnan())
    if base_of(name) in EITHER_ZERO.split():
        agree |= actual == expected
    if not agree.all() and (allowed := tolerance(name, call, expected)) is not None:
        agree |= (actual.double() - expected.double()).abs() <= allowed
    return agree


def tensor_problem(name, call, actual, expected):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"it gives {actual.dtype}{list(actual.shape)}"
    if "empty" in name:
        return None
    agree = matches(name, call, actual, expected)
    if not agree.all() and (torch.Tag.pointwise in call.op.tags or "floor_divide" in name):
        # At the ends of the range, some of PyTorch's vector loops differ from its scalar ones.
        agree |= matches(name, call, actual, outcome(call.with_tensors(spread).run)[0])
    if agree.all():
        return None
    place = tuple(agree.logical_not().nonzero()[0].tolist())
    return f"element {place} is {actual[place].item()}, not {expected[place].item()}"


def is_degenerate(case):
    """PyTorch skips checks when there is nothing to compute, and Python has complex powers."""
    if case.call is None:
        return isinstance(case.expected[0], complex)
    return any(
        tensor.numel() == 0
        for tensor in [*case.call.tensors(), *case.expected[:1]]
        if isinstance(tensor, torch.Tensor)
    )


def problem_with(name, case, answer):
    if answer["emulation"]:
        return f"on the emulated GPU, {answer['emulation']}"
    if isinstance(case.expected, Exception):
        return None if "failure" in answer else f"PyTorch raises {case.expected!r:.150}"
    if "failure" in answer:
        is_known = answer["failure"] == "unsupported" and answer["reason"] in DECLINED
        is_lenient = answer["failure"] == "raises" and is_degenerate(case)
        is_excused = is_known or is_lenient
        return None if is_excused else f"{answer['failure']}: {answer['reason']}"
    for actual, expected in zip(answer["results"], case.expected, strict=True):
        if isinstance(expected, torch.Tensor):
            if problem := tensor_problem(name, case.call, tensor_from(actual), expected):
                return problem
        elif not same_scalar(actual, expected):
            return f"it gives {actual}, not {expected}"
    return None


def same_scalar(text, expected):
    if not isinstance(expected, float):
        return text == str(expected)
    is_real = not text.lstrip("-").isdigit() and text not in ("True", "False")
    return is_real and float(text).hex() == expected.hex()


@pytest.mark.parametrize("shard", range(SHARDS))
def test_kernels_agree_with_pytorch(build_directory, shard):
    probe = build_directory / "tests/probe/kernel_probe"
    kernels = ask(probe, (), "--list")
    problems = []
    for name in [*kernels, *(f"aten.{twin}" for twin in TWINS.split())][shard::SHARDS]:
        cases = cases_of(name, CALLS)
        answers = [json.loads(line) for line in ask(probe, [case.line for case in cases])]
        if not any("results" in answer for answer in answers):
            problems.append(f"{name}: no generated call reaches its kernel")
        for case, answer in zip(cases, answers, strict=True):
            if problem := problem_with(name, case, answer):
                problems.append(f"{name}: {problem}\n    {case.line:.600}")
    assert not problems, "\n".join(problems[:20])
