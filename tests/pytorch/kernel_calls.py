"""Calls for the evaluator's kernels: those of op_generators, with more ops and awkward values.

Run as a script, it rewrites the calls that tests/gpu_check embeds:

    python tests/pytorch/kernel_calls.py build/tests/probe/kernel_probe
"""

import json
import math
import operator
import subprocess
import sys
import warnings
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import torch

import op_generators as generators
from op_calls import Call, Source, describe, encode, type_name
from op_generators import along, image, indices, operands, resized, spatial_rank

# A copy, since the test of inference may run in the same process.
GENERATORS = dict(generators.GENERATORS)
generates = partial(generators.generates, table=GENERATORS)

# Ops that op_generators lacks, or for which it leaves out what only values can show.


@generates("item _local_scalar_dense _assert_async")
def one_element(s, op):
    shape = [1] * s.randint(0, 2)
    return [s.tensor(shape if "dense" in op._opname else s.spoiled(shape)), "message"]


@generates("nonzero sym_storage_offset")
def any_tensor(s, op):
    return [s.tensor()]


@generates("sym_stride")
def stride(s, op):
    return list(along(s, 1)[:2])


@generates("as_strided")
def as_strided(s, op):
    shape = s.shape(0, 2)
    return [s.tensor([5, 5]), shape, [s.randint(0, 3) for _ in shape], s.maybe(s.randint(0, 9))]


@generates("outer")
def outer(s, op):
    return [s.tensor([s.size()]), s.tensor([s.size()])]


@generates("repeat_interleave")
def repeat_interleave(s, op):
    x, dim, _ = along(s, 1)
    return [x, s.size(), s.maybe(dim)]


@generates("masked_select masked_scatter")
def masked(s, op):
    x = s.tensor(s.shape(0, 3))
    mask = s.tensor(s.broadcastable(list(x.shape)), torch.bool)
    return [x, mask, s.tensor([s.choice([x.numel(), x.numel() // 2])], x.dtype)]


@generates("index_add index_copy")
def index_update(s, op):
    x, dim, size = along(s, 1)
    index = torch.tensor(s.sample(range(size), s.randint(0, size)), dtype=torch.int64)
    if op._opname.startswith("index_add") and size:
        index = indices(s, [s.size()], size)
    source = s.tensor(resized(x.shape, dim, len(index)), x.dtype)
    return [x, dim, index, source], {"alpha": s.choice([1, 2])}


@generates("index _unsafe_index index_put")
def index(s, op):
    if op._opname == "_unsafe_index" or s.chance(0.75):
        arguments = generators.index(s, op)
        for chosen in arguments[1]:
            if chosen is not None and s.flag():
                flat(chosen)[::2] -= 1
        return arguments
    x = s.tensor(s.shape(1, 4))
    skipped = s.randrange(x.ndim)
    mask = s.tensor(x.shape[skipped : s.randint(skipped + 1, x.ndim)], torch.bool)
    return [x, [*[None] * skipped, mask], s.tensor([], x.dtype), s.flag()]


@generates("scatter_reduce")
def scatter_reduce(s, op):
    positional, chosen = generators.gather(s, op)
    mode = s.choice(["sum", "prod", "mean", "amax", "amin"])
    return positional, {**chosen, "reduce": mode, "include_self": s.flag()}


@generates("pad")
def pad(s, op):
    if s.flag():
        return generators.pad(s, op)
    rank = s.randint(1, 3)
    amounts = [s.choice([0, 1, 1, 2, -1]) for _ in range(2 * rank)]
    return [image(s, rank), amounts, s.choice(["reflect", "replicate", "circular"])]


@generates("max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices")
@generates("avg_pool1d avg_pool2d avg_pool3d")
def pool(s, op):
    rank = spatial_rank(op)

    def each(*choices):
        return [s.choice(choices) for _ in range(s.choice([1, rank]))]

    return [image(s, rank), each(1, 2, 2, 3), s.choice([[], each(1, 2)])], {
        "padding": each(0, 0, 1),
        "dilation": each(1, 1, 1, 2),
        "ceil_mode": s.flag(),
        "count_include_pad": s.flag(),
        "divisor_override": s.choice([None, None, 3]),
    }


@generates("adaptive_avg_pool1d adaptive_avg_pool3d _adaptive_avg_pool3d")
def adaptive_pool(s, op):
    rank = spatial_rank(op)
    return [image(s, rank), [s.randint(1, 4) for _ in range(rank)]]


@generates("upsample_nearest1d upsample_nearest3d upsample_linear1d upsample_trilinear3d")
def upsample(s, op):
    rank = spatial_rank(op)
    name, choices = s.choice([("output_size", range(1, 8)), ("scale_factors", [2.0, 1.5, 3.3])])
    chosen = {name: [s.choice(choices) for _ in range(rank)], "align_corners": s.flag()}
    return [image(s, rank, unbatched=0)], chosen


@generates("col2im")
def col2im(s, op):
    size, *window = ([s.randint(*span) for _ in "hw"] for span in [(3, 5), *[(1, 2)] * 4])
    columns = torch.nn.functional.unfold(torch.zeros(2, 2, *size), *window)
    return [s.tensor(columns.shape[s.flag() :], s.floating()), size, *window]


@generates("_weight_norm _weight_norm_interface")
def weight_norm(s, op):
    shape = [s.randint(1, 4) for _ in range(s.randint(2, 3))]
    dim = s.choice([0, len(shape) - 1])
    v, g = operands(s, shape, resized([1] * len(shape), dim, shape[dim]))
    return [v.contiguous(), g.contiguous(), dim]


@generates("scaled_dot_product_attention")
def attention(s, op):
    if s.chance(0.8):
        return generators.attention(s, op), {"scale": s.maybe(0.5)}
    return operands(s, [2, 4, 3, 5], [2, 2, 4, 5], [2, 2, 4, 5]), {"enable_gqa": True}


def redraw(bases, share, **methods):
    """Has a share of the calls of some ops drawn from a source with other methods."""

    def wrap(generator):
        def draw(s, op):
            if not s.chance(share):
                return generator(s, op)
            other = Source(s.random())
            for name, method in methods.items():
                setattr(other, name, partial(method, other))
            return generator(other, op)

        return draw

    for base in bases.split():
        GENERATORS[base] = wrap(GENERATORS[base])


# At these sizes the evaluator changes its method.
redraw(
    "sum mean amax argmin any cumsum _softmax var",
    0.15,
    shape=lambda s: s.sample([s.choice([512, 777, 1100]), s.randint(1, 3)], 2),
)
redraw("sort argsort topk", 0.3, shape=lambda s: [s.randint(1, 40)])
redraw("mm bmm addmm matmul linear", 0.15, size=lambda s: s.choice([2, 9, 12]))
# PyTorch multiplies halves as halves, so a long product overflows on the way.
redraw("prod", 1, shape=lambda s: [s.size() % 4 for _ in range(s.randint(0, 2))])
# PyTorch reads out of bounds if these get a wrong shape.
redraw(
    "batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
    "_weight_norm _weight_norm_interface",
    1,
    spoiled=lambda s, shape: list(shape),
)

# Values

REALS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 0.5, -2.5, 1.0, -1.0, 1e-7, 1e-40, 7e4, -3e30]
WHOLE = [0, 1, -1, 2, 63, 64, 127, -128, 255, 300, 2**24 + 1, 2**31 - 1, 2**53 + 1, -(2**62) - 1]

# In long sums, huge and infinite values give what the order of summing decides.
ACCUMULATING = {
    *["sum", "prod", "mean", "var", "std", "var_mean", "cumsum", "cumprod", "linalg_vector_norm"],
    *["mm", "bmm", "matmul", "mv", "dot", "addmm", "baddbmm", "linear", "col2im", "index_add"],
    *[
        "index_put",
        "scatter_add",
        "scatter_reduce",
        "index_reduce",
        "nansum",
        "nanmean",
        "std_mean",
    ],
    *["addmv", "addr", "addbmm", "vdot", "inner", "tensordot", "einsum", "bilinear", "trace"],
    *["cross", "linalg_cross", "linalg_vecdot", "linalg_matrix_power", "sum_to_size", "kl_div"],
    *["cosine_similarity", "addcmul", "addcdiv", "lerp"],
}
LAYERS = ("conv", "norm", "avg_pool", "linear1d", "linear2d", "linear3d", "attention")
LAYERS += ("loss", "entropy", "dist", "bicubic", "grid_sampler")


def base_of(name):
    return name.split(".")[1].removesuffix("_") if "__" not in name else name.split(".")[1]


def accumulates(name):
    return base_of(name) in ACCUMULATING or any(part in name for part in LAYERS)


def reals_for(name):
    if base_of(name) in ("fmod", "remainder"):  # PyTorch's vectors give NaN for a huge quotient.
        return [value for value in REALS if value != 1e-40]
    if "max_pool3d_with" in name:  # Over -inf, its channels-last kernel points outside the window.
        return [value for value in REALS if not value < -1e4]
    return REALS


def flat(tensor):
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())


def duplicate(tensor):
    return flat(tensor).clone().as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def sprinkle(s, tensor, choices, share):
    storage = flat(tensor)
    places = [place for place in range(len(storage)) if s.chance(share)]
    wide = torch.float64 if tensor.is_floating_point() else torch.int64
    storage[places] = torch.tensor(s.choices(choices, k=len(places)), dtype=wide).to(tensor.dtype)


def roughen(s, call):
    """Puts in extreme values, and now and then an index that is out of range. Types stay."""
    name = str(call.op)
    for position, parameter in enumerate(call.op._schema.arguments):
        value = call.arguments[position]
        if parameter.name in ("index", "indices"):
            for tensor in Call(call.op, [value]).tensors():
                if tensor.dtype != torch.bool and "_unsafe" not in name and s.chance(0.3):
                    sprinkle(s, tensor, [6, -7], 0.2)
        elif isinstance(value, torch.Tensor | list):
            for tensor in Call(call.op, [value]).tensors():
                if not tensor.is_floating_point():
                    sprinkle(s, tensor, WHOLE, 0.3)
                elif not accumulates(name):
                    sprinkle(s, tensor, reals_for(name), 0.3)
                elif position == 0 and "attention" not in name:
                    sprinkle(s, tensor, [math.nan, 0.0, -0.0], 0.05)
        elif type_name(parameter) in ("number", "Tensor") and takes_any_number(name, parameter):
            call.arguments[position] = {int: s.choice(WHOLE), float: s.choice(reals_for(name))}.get(
                type(value), value
            )


def takes_any_number(name, parameter):
    names = ("self", "other", "exponent", "value", "fill_value", "s", "min", "max")
    return parameter.name in names and not accumulates(name)


@dataclass
class Case:
    line: str  # For the probe.
    expected: list | Exception
    call: Call | None = None
    is_rough: bool = False  # Whether it is a valid call with other elements.


def describe_with_data(tensor):
    return {**describe(tensor), "data": flat(tensor).view(torch.uint8).numpy().tobytes().hex()}


def outcome(run):
    try:
        # oneDNN spreads NaN beyond the windows that hold it.
        with warnings.catch_warnings(action="ignore"), torch.backends.mkldnn.flags(enabled=False):
            return run()
    except (
        ArithmeticError,
        AssertionError,
        IndexError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        return error


def case_of(call, recorded=None):
    """Result types are recorded as an export would, from this call or from a tamer one."""
    line = json.loads(encode(call, describe_with_data))
    expected = outcome(call.with_tensors(duplicate).run if call.op._schema.is_mutable else call.run)
    results = recorded if isinstance(expected, Exception) else expected
    if isinstance(results, list):
        line["results"] = [describe(x) if isinstance(x, torch.Tensor) else 0 for x in results]
    return Case(json.dumps(line, separators=(",", ":")), expected, call, recorded is not None)


def tensor_cases(name, count, seed, table=GENERATORS):
    s = Source(f"{name} values {seed}")
    for call in generators.calls_of(name, count, seed, table):
        if name == "aten.view.dtype":
            call.arguments[1] = s.choice([torch.int32, torch.int16, torch.float32, torch.uint8])
        for position, parameter in enumerate(call.op._schema.arguments):
            # A tiny one would magnify rounding errors wherever the variance is 0.
            if (
                parameter.name == "eps"
                and call.arguments[position] is not None
                and accumulates(name)
            ):
                call.arguments[position] = 0.25
        tame = case_of(call)
        yield tame
        if isinstance(tame.expected, list):
            rough = call.with_tensors(duplicate)
            roughen(s, rough)
            yield case_of(rough, tame.expected)


SCALAR_FUNCTIONS = {"trunc": math.trunc, "sym_sqrt": torch._sym_sqrt}
SCALARS = [0, 1, -1, 3, -7, 2**53 + 1, True, False, 0.0, -0.0, 2.5, -0.75, math.inf, math.nan]
ARITIES = dict.fromkeys(["neg", "pos", "trunc", "sym_int", "sym_float", "sym_sqrt", "sym_not"], 1)


def scalar_cases(name):
    base = name.split(".")[1]
    function = SCALAR_FUNCTIONS.get(base) or getattr(
        operator if base[:4] != "sym_" else torch, base
    )
    choices = [SCALARS] * ARITIES.get(base, 2)
    if base == "sym_ite":
        choices = [[True, False], [1], [2]]
    elif base in ("pow", "lshift"):  # Python would compute for ever.
        choices[1] = [x for x in SCALARS if x != 2**53 + 1]
    elif base in ("sym_min", "sym_max"):  # Sizes are never bool.
        choices = [[x for x in SCALARS if not isinstance(x, bool)]] * 2
    for arguments in product(*choices):
        line = {**json.loads(encode(Call(name, list(arguments)))), "results": [0]}
        expected = outcome(lambda arguments=arguments: [function(*arguments)])
        yield Case(json.dumps(line, separators=(",", ":")), expected)


def cases_of(name, count, seed=0):
    is_scalar = name.startswith("operator.")
    return list(scalar_cases(name) if is_scalar else tensor_cases(name, count, seed))


def ask(probe, lines=(), *flags):
    """The lines with which tests/probe/kernel_probe answers."""
    text = "".join(line + "\n" for line in lines)
    done = subprocess.run([probe, *flags], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def telling_line(probe, name):
    """A short call whose result has enough elements to tell kernels apart."""

    def cost(case):
        sizes = [x.numel() for x in case.expected if isinstance(x, torch.Tensor)]
        return max(0, 6 - max(sizes, default=6)), len(case.line)

    cases = cases_of(name, 60)
    answers = map(json.loads, ask(probe, [case.line for case in cases]))
    valid = [
        case
        for case, answer in zip(cases, answers, strict=True)
        if isinstance(case.expected, list) and "results" in answer
    ]
    return min(valid, key=cost).line


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "gpu_check" / "kernel_calls.jsonl"
    kernels = ask(sys.argv[1], (), "--list")
    path.write_text("".join(telling_line(sys.argv[1], name) + "\n" for name in kernels))
