"""No rewrite crosses a switch of mode or level in a flat graph, and the rest is still rewritten."""

import pytest
import torch
from torch import fx
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

import reknit
from python_checks import Function, calls
from reknit._inductor import backend

X = torch.arange(1.0, 25).view(4, 6) / 8


def compiled(function, **options):
    """The compiled function, and the list that gets the calls of its rewritten graph."""
    torch.compiler.reset()
    seen = []

    def record(module, inputs):
        seen.extend(calls(module))
        return module

    options["backend"] = record
    return torch.compile(function, backend=backend, options=options, fullgraph=True), seen


def outcome(function):
    x = X.clone().requires_grad_()
    y = function(x)
    return y, torch.autograd.grad(y.sum(), x) if y.requires_grad else None


def rejoined(x):
    return torch.cat(x.split(2, 1), 1)


def frozen_copy(x):
    with torch.no_grad():
        frozen = x.clone()
    return frozen * x


def nested_grad_modes(x):
    with torch.no_grad():
        frozen = x.sin()
        with torch.enable_grad():
            live = x.sin()
        again = x.sin()
    return frozen * live + again * x.sin()


def inference_then_the_same_call(x):
    data = x.detach()
    with torch.inference_mode():
        total = data.exp().sum()
    return data.exp() * x + total


def copy_of_an_inference_tensor(x):
    with torch.inference_mode():
        scale = x.exp()
    return scale[:2].clone() * x[:2]


def autocast_then_the_same_call(x):
    with torch.autocast("cpu"):
        low = x @ x.T
    return low + x @ x.T


def storage_under_no_grad(x):
    tail = x[2:].clone()
    with torch.no_grad():
        window = tail.as_strided((2,), (1,), 0) + 1
    return window * x[0, :2]


def layout_under_no_grad(x):
    packed = x.T.clone(memory_format=torch.contiguous_format)
    with torch.no_grad():
        flat = packed.view(-1) + 1
    return flat * x.flatten()


def reshaped_under_no_grad(x):
    y = x.detach().clone()
    before = y.sum(0)
    with torch.no_grad():
        y.t_()
    return x * before * y.sum(0)[:, None]


def value_inside_and_after_grad(x):
    w = x * 3
    return torch.func.grad(lambda a: (a * w.sin()).sum())(x) + w.sin()


def tangent(x):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x.cos())
        return forward_ad.unpack_dual(dual.clone().sin()).tangent + x.sin()


def views_within_vmap(x):
    return torch.vmap(lambda row: row.view(2, 3).view(3, 2).sin())(x).flatten(1)


def attention_by_one_kernel(x):
    with sdpa_kernel(SDPBackend.MATH):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x)


REGIONS = [
    frozen_copy,
    nested_grad_modes,
    inference_then_the_same_call,
    copy_of_an_inference_tensor,
    autocast_then_the_same_call,
    storage_under_no_grad,
    layout_under_no_grad,
    reshaped_under_no_grad,
    value_inside_and_after_grad,
    tangent,
    views_within_vmap,
    attention_by_one_kernel,
    pytest.param(lambda x: torch.vmap(frozen_copy)(x), id="no_grad_within_vmap"),
    pytest.param(lambda x: torch.func.jvp(frozen_copy, (x,), (x,))[1], id="no_grad_within_jvp"),
]


@pytest.mark.parametrize("region", REGIONS)
def test_a_region_keeps_its_meaning_and_its_surroundings_are_rewritten(region):
    def body(x):
        return torch.stack(region(rejoined(x).tanh()).unbind()).cos()

    function, seen = compiled(body)
    assert_close(outcome(function), outcome(body))
    assert not {"cat", "stack"} & {*seen}


def test_vmap_in_an_exported_program():
    program = torch.export.export(Function(lambda x: rejoined(views_within_vmap(x)).cos()), (X,))
    result = reknit.optimize(program)
    assert "cat" not in calls(result)
    assert_close(result.module()(X), program.module()(X))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_function_that_is_all_in_one_mode_is_rewritten(mode):
    body = mode()(lambda x: rejoined(x).sin())
    function, seen = compiled(body)
    assert_close(outcome(function), outcome(body))
    assert "cat" not in seen


def test_copies_within_autocast_are_rewritten():
    def body(x):
        with torch.autocast("cpu"):
            y = rejoined(x) @ x.T
        return y.float()

    function, seen = compiled(body)
    assert_close(outcome(function), outcome(body))
    assert "cat" not in seen


def test_enable_grad_for_a_caller_without():
    def body(x):
        frozen = x.clone()
        with torch.enable_grad():
            return frozen * x

    function, _ = compiled(body)
    assert_close(outcome(torch.no_grad()(function)), outcome(torch.no_grad()(body)))


def test_a_new_call_is_not_put_into_the_region_of_its_operand():
    rule = """
rule together:
    match:
        p = mul(x, a)
        q = mul(x, b)
    where:   is_tensor(a) and is_tensor(b)
    rewrite: p, q = unbind(mul(x, stack([a, b], 0)), 0)
"""

    def body(x):
        p = x * x.sin()
        with torch.no_grad():
            b = x.cos()
        return p + x * b

    function, _ = compiled(body, rules={"own": rule})
    assert_close(outcome(function), outcome(body))


def test_examples_that_need_no_grad_prove_nothing_without_dynamo():
    traced = make_fx(frozen_copy, pre_dispatch=True, tracing_mode="fake")(X)
    assert_close(outcome(reknit.optimize(traced)), outcome(frozen_copy))


def switch_grad(x, enabled):
    torch.set_grad_enabled(enabled)


fx.wrap("switch_grad")


def test_an_unknown_function_that_switches():
    def body(x):
        switch_grad(x.shape, False)
        frozen = x.sin()
        switch_grad(x.shape, True)
        return frozen * x.sin()

    assert_close(outcome(reknit.optimize(fx.symbolic_trace(body), (X,))), outcome(body))
