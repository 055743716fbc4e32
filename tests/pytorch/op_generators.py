"""How to call each operator. A generator returns positional arguments, and perhaps options."""

import math
from itertools import pairwise

import torch

from op_calls import INTEGERS, Call, Source, find_op, type_name

GENERATORS = {}
OPEN_END = 2**63 - 1


def generates(bases, table=GENERATORS):
    def register(generator):
        table.update(dict.fromkeys(bases.split(), generator))
        return generator

    return register


def calls_of(name, count, seed=0, table=GENERATORS):
    """Calls of an op such as `aten.add.Tensor`. Twins share a generator."""
    op = find_op(name)
    base = name.split(".")[1]
    spellings = [base, base.removesuffix("_"), base.removesuffix("_copy")]
    generator = next((table[key] for key in spellings if key in table), pointwise)
    source = Source(f"{name} {seed}")
    for _ in range(count):
        drawn = generator(source, op)
        yield Call.bind(op, *(drawn if isinstance(drawn, tuple) else (drawn, {})))


def kind(op, position):
    parameters = op._schema.arguments
    return type_name(parameters[position]) if position < len(parameters) else None


def takes_list(op, position):
    return (kind(op, position) or "").startswith("List")


def along(s, least=0):
    """A tensor, one of its dimensions, and the size of that."""
    x = s.tensor(s.shape(least))
    dim = s.dim(x.ndim)
    return x, dim, x.shape[dim] if -x.ndim <= dim < x.ndim else 1


def resized(shape, dim, size):
    return [size if i in (dim, dim + len(shape)) else old for i, old in enumerate(shape)]


def factors(s, numel):
    """A shape with `numel` elements."""
    if numel == 0:
        return s.sample([0, *s.shape(2, 2)], 3)
    shape = [1] * s.randint(numel > 1, 4)
    for prime in (2, 3, 5):
        while numel % prime == 0:
            numel //= prime
            shape[s.randrange(len(shape))] *= prime
    return shape


def regrouped(s, shape):
    """Merges and splits neighbouring dimensions, as models do."""
    cuts = sorted({0, len(shape), *(s.randint(0, len(shape)) for _ in range(3))})
    groups = [math.prod(shape[a:b]) for a, b in pairwise(cuts)]
    return [part for size in groups for part in (factors(s, size) if s.chance(0.3) else [size])][:6]


def with_open_size(s, shape):
    return resized(shape, s.randrange(len(shape)), -1) if shape and s.flag() else shape


def options(s):
    return {
        "dtype": s.maybe(s.dtype()),
        "layout": s.maybe(torch.strided),
        "device": s.maybe(torch.device("cpu")),
        "memory_format": s.memory_format(),
    }


# Pointwise ops

ATTRIBUTES = {
    "approximate": ["none", "tanh"],
    "rounding_mode": [None, "floor", "trunc"],
    "decimals": [0, 1, -1],
    "alpha": [1, 1, 1, 2, 0.5],
    "min_val": [0, -1],
    "max_val": [1, 6],
    "threshold": [0, 1, 20],
    "value": [0, 1, 2],
    "weight": [0.25, 0.75, 1],
    "negative_slope": [0.01, 0.2],
}


def pointwise(s, op):
    shape, dtype = s.shape(), s.dtype()
    in_place = op._schema.is_mutable

    def argument(parameter, first):
        optional = str(parameter.type).startswith("Optional")
        if parameter.name in ("condition", "mask"):
            return s.tensor(s.broadcastable(shape), torch.bool if s.chance(0.95) else None)
        if type_name(parameter) == "Tensor":
            if parameter.name == "value":
                return s.tensor(s.spoiled([]), dtype, (0, 2))
            if optional and s.chance(0.3):
                return None
            whole = first and (in_place or s.chance(0.7))
            return s.tensor(shape if whole else s.broadcastable(shape), s.near(dtype))
        if parameter.name == "n" and type_name(parameter) == "int":
            return s.randint(0, 3)
        if parameter.name in ATTRIBUTES:
            return s.choice(ATTRIBUTES[parameter.name])
        if optional and (type_name(parameter) != "number" or s.chance(0.3)):
            return None
        return parameter.default_value if parameter.default_value is not None else s.number()

    arguments = [argument(p, i == 0) for i, p in enumerate(op._schema.arguments)]
    base = op._opname.rstrip("_")
    if base in ("add", "sub", "mul", "div") and kind(op, 1) == "Tensor" and s.chance(0.3):
        arguments[1] = s.number()
    return arguments


@generates("dropout native_dropout alpha_dropout feature_dropout feature_alpha_dropout")
def dropout(s, op):
    return [s.tensor(dtype=s.floating()), s.choice([0.0, 0.1, 0.5, 1.0, 1.5]), s.chance(0.3)]


# Views


@generates("alias detach lift_fresh ravel t mT numpy_T zero sym_numel")
def unary(s, op):
    return [s.tensor(s.shape(0, 3) if s.flag() else None)]


@generates("view _unsafe_view reshape view_as reshape_as")
def reshape(s, op):
    x = s.tensor()
    shape = s.spoiled(factors(s, x.numel()) if s.chance(0.3) else regrouped(s, list(x.shape)))
    if kind(op, 1) == "Tensor":
        return [x, s.tensor(shape)]
    return [x, with_open_size(s, shape)]


@generates("flatten transpose swapaxes swapdims")
def two_dims(s, op):
    x = s.tensor()
    return [x, s.dim(x.ndim), s.dim(x.ndim)]


@generates("unflatten")
def unflatten(s, op):
    x, dim, size = along(s)
    return [x, dim, with_open_size(s, s.spoiled(factors(s, size)))]


@generates("expand expand_as broadcast_to")
def expand(s, op):
    shape = s.shape()
    x = s.tensor(s.broadcastable(shape))
    if kind(op, 1) == "Tensor":
        return [x, s.tensor(shape)]
    return [x, with_open_size(s, shape)]


@generates("permute")
def permute(s, op):
    x = s.tensor()
    return [x, s.dims(x.ndim, x.ndim if s.chance(0.95) else None)]


@generates("movedim moveaxis")
def movedim(s, op):
    x = s.tensor()
    if not takes_list(op, 1):
        return [x, s.dim(x.ndim), s.dim(x.ndim)]
    source = s.dims(x.ndim)
    return [x, source, s.dims(x.ndim, len(source))]


@generates("squeeze flip unbind sym_size")
def some_dims(s, op):
    x = s.tensor()
    return [x, s.dims(x.ndim) if takes_list(op, 1) else s.dim(x.ndim)]


@generates("unsqueeze")
def unsqueeze(s, op):
    x = s.tensor()
    return [x, s.dim(x.ndim + 1)]


def bound(s, size):
    return s.choice([None, OPEN_END, 0, size, *(s.randint(-size - 1, size + 1) for _ in range(4))])


@generates("slice")
def slicing(s, op):
    x, dim, size = along(s)
    return [x, dim, bound(s, size), bound(s, size), s.choice([1, 1, 1, 1, 1, 2, 2, 3, 0])]


@generates("select")
def select(s, op):
    x, dim, size = along(s)
    return [x, dim, s.randint(-size, size)]


@generates("narrow")
def narrow(s, op):
    x, dim, size = along(s)
    return [x, dim, s.randint(-size, size), s.randint(0, (size + 1) // 2)]


@generates("diagonal")
def diagonal(s, op):
    x = s.tensor(s.shape(1))
    return [x, s.randint(-3, 3), s.dim(x.ndim), s.dim(x.ndim)]


@generates("as_strided")
def as_strided(s, op):
    """It stays inside the storage, of which inference says nothing."""
    x = torch.zeros(6, 6, dtype=s.dtype())[s.choice([0, 2]) :, : s.randint(1, 4)]
    shape = [s.randint(0, 3) for _ in range(s.randint(0, 3))]
    strides = s.spoiled([s.choice([0, 1, 1, 2, 3, 3, -1]) for _ in shape])
    return [x, shape, strides, s.maybe(s.randint(0, 4))]


@generates("unfold")
def unfold(s, op):
    x, dim, size = along(s)
    return [x, dim, s.randint(0, size + 1), s.randint(1, 3)]


@generates("split split_with_sizes unsafe_split unsafe_split_with_sizes chunk unsafe_chunk")
def split(s, op):
    x, dim, size = along(s)
    if not takes_list(op, 1):
        return [x, s.size(), dim]
    cuts = [0, *sorted(s.randint(0, size) for _ in range(s.randint(0, 3))), size]
    return [x, s.spoiled([end - start for start, end in pairwise(cuts)]), dim]


@generates("tensor_split")
def tensor_split(s, op):
    x, dim, size = along(s)
    indices = [s.randint(-size, size + 1) for _ in range(s.randint(0, 3))]
    return [x, indices if takes_list(op, 1) else s.size(), dim]


# Joins and copies


def alike(s, shapes):
    """Tensors that often share a dtype and a layout."""
    dtype = s.dtype()
    tensors = [s.tensor(shape, s.near(dtype)) for shape in shapes]
    if s.flag():
        return tensors
    return [x.movedim(1, -1).contiguous().movedim(-1, 1) if x.ndim > 2 else x for x in tensors]


@generates("cat concat concatenate")
def cat(s, op):
    shape = s.shape(0 if s.chance(0.1) else 1)
    dim = s.dim(len(shape))
    shapes = [s.spoiled(resized(shape, dim, s.size())) for _ in range(s.randint(1, 3))]
    if s.chance(0.15):
        shapes.insert(s.randint(0, len(shapes)), [0])
    return [alike(s, shapes), dim]


@generates("stack")
def stack(s, op):
    shape = s.shape()
    return [alike(s, [s.spoiled(shape) for _ in range(s.randint(1, 3))]), s.dim(len(shape) + 1)]


@generates("clone contiguous lift_fresh_copy _to_copy to type_as")
def conversion(s, op):
    x = s.tensor()
    chosen = {**options(s), "other": s.tensor(dtype=s.near(x.dtype)), "copy": s.chance(0.2)}
    if op._overloadname in ("dtype", "device"):
        chosen |= {"dtype": x.dtype if s.flag() else s.dtype(), "device": torch.device("cpu")}
    if op._opname == "contiguous" and chosen["memory_format"] is None:
        del chosen["memory_format"]
    return [x], chosen


@generates("copy")
def copy(s, op):
    x = s.tensor()
    return [x, s.tensor(s.broadcastable(list(x.shape)), s.near(x.dtype))]


@generates("slice_scatter select_scatter")
def part_scatter(s, op):
    name = op._opname.removesuffix("_scatter")
    x, *place = GENERATORS[name](s, op)
    try:
        shape = s.spoiled(getattr(torch.ops.aten, name)(x, *place).shape)
    except (IndexError, RuntimeError, ValueError):
        shape = x.shape
    return [x, s.tensor(shape, s.near(x.dtype)), *place]


@generates("fill")
def fill(s, op):
    x = s.tensor()
    return [x, s.tensor(s.spoiled([]), None, (0, 2)) if kind(op, 1) == "Tensor" else fill_value(s)]


# Factories


def fill_value(s):
    return s.choice([0, 1, 3, 0.0, 2.5, True])


@generates("empty ones zeros rand randn full scalar_tensor")
def factory(s, op):
    shape = s.shape() if s.chance(0.97) else [-1]
    return [], {**options(s), "size": shape, "fill_value": fill_value(s), "s": fill_value(s)}


@generates("empty_like full_like ones_like zeros_like rand_like randn_like")
@generates("new_empty new_full new_ones new_zeros")
def patterned(s, op):
    return [s.tensor()], factory(s, op)[1]


@generates("empty_strided")
def empty_strided(s, op):
    shape = s.shape()
    return [shape, s.spoiled(s.layout(shape)[0])], options(s)


@generates("eye")
def eye(s, op):
    return [s.size()], {**options(s), "m": s.size()}


@generates("linspace")
def linspace(s, op):
    return [fill_value(s), s.randint(0, 9), s.randint(-1, 9)], options(s)


@generates("arange")
def arange(s, op):
    whole = s.chance(0.6)
    start, end = (s.randint(0, high) if whole else s.uniform(0, high) for high in (4, 12))
    step = s.choice([1, 1, 2, 3, 0, -1] if whole else [1, 0.1, 0.75, -0.5])
    if step < 0:
        start, end = end, start
    return [], {**options(s), "start": start, "end": end, "step": step}


@generates("tril_indices triu_indices")
def triangle_indices(s, op):
    return [s.size(), s.size(), s.randint(-6, 6)], {"dtype": s.choice(INTEGERS[:2])}


# Reductions and scans


@generates("sum nansum prod mean amax amin all any argmax argmin max min logsumexp count_nonzero")
@generates("var std var_mean std_mean aminmax linalg_vector_norm cumsum cumprod cummax cummin")
@generates("logcumsumexp softmax log_softmax _softmax _log_softmax _safe_softmax sort argsort topk")
def reduction(s, op):
    if op._overloadname == "other":
        return pointwise(s, op)
    x = s.tensor(dtype=s.floating() if s.flag() else None)
    chosen = {
        "keepdim": s.flag(),
        "dtype": s.dtype() if s.chance(0.2) else None,
        "half_to_float": False,
        "unbiased": s.flag(),
        "correction": s.choice([None, 0, 1]),
        "ord": s.choice([2, 1, 0, 3, math.inf]),
        "k": s.size(),
        "descending": s.flag(),
        "largest": s.flag(),
        "stable": True,
    }
    for parameter in op._schema.arguments:
        if parameter.name == "dim":
            dim = s.dims(x.ndim) if type_name(parameter).startswith("List") else s.dim(x.ndim)
            absent = str(parameter.type).startswith("Optional") and s.chance(0.2)
            chosen["dim"] = None if absent else dim
    return [x], chosen


@generates("diff")
def diff(s, op):
    x, dim, _ = along(s, 1)
    edges = [s.maybe(s.tensor(resized(x.shape, dim, s.size()), x.dtype)) for _ in range(2)]
    return [x, s.choice([1, 1, 1, 2, 0]), dim, *edges]


# Indexing


def indices(s, shape, size):
    dtype = s.choice([torch.int64] * 8 + [torch.int32, torch.int16])
    return s.tensor(shape, dtype, (0, size))


@generates("embedding")
def embedding(s, op):
    weight = s.tensor(s.spoiled([s.randint(1, 5), s.size()]))
    return [weight, indices(s, s.shape(0, 3), len(weight))]


@generates("index index_put")
def index(s, op):
    x = s.tensor([max(size, 1) for size in s.shape(1, 4)])
    shape = s.shape(0, 3)
    chosen = [
        indices(s, s.broadcastable(shape), size) if s.chance(0.6) else None
        for size in x.shape[: s.randint(1, x.ndim)]
    ]
    if chosen[-1] is None:
        chosen[-1] = indices(s, shape, x.shape[len(chosen) - 1])
    if op._opname == "index":
        return [x, chosen]
    return [x, chosen, s.tensor(s.choice([[], [1], shape]), x.dtype), s.flag()]


@generates("index_select")
def index_select(s, op):
    x, dim, size = along(s)
    return [x, dim, indices(s, s.spoiled([s.size() if size else 0]), size)]


@generates("gather scatter scatter_add scatter_reduce")
def gather(s, op):
    x, dim, size = along(s)
    shape = resized([s.randint(min(old, 1), old) for old in x.shape], dim, s.size() if size else 0)
    source = s.tensor([old + s.flag() for old in shape], x.dtype if s.chance(0.95) else None)
    modes = ["sum", "prod", "amax", "amin"] if "reduce" in op._opname else ["add", "multiply"]
    chosen = {"src": source, "value": fill_value(s), "reduce": s.choice(modes)}
    return [x, dim, indices(s, s.spoiled(shape), size)], chosen


@generates("repeat tile")
def repeat(s, op):
    x = s.tensor(s.shape(0, 3))
    return [x, [s.choice([1, 1, 2, 2, 3, 0]) for _ in range(max(0, x.ndim + s.randint(-1, 2)))]]


@generates("tril triu")
def triangle(s, op):
    return [s.tensor(s.shape(1)), s.randint(-2, 2)]


@generates("roll")
def roll(s, op):
    x = s.tensor()
    dims = s.dims(x.ndim)
    return [x, [s.randint(-6, 6) for _ in range(max(len(dims), 1))], dims]


@generates("constant_pad_nd pad")
def pad(s, op):
    x = s.tensor()
    amounts = [s.choice([0, 0, 1, 2, -1]) for _ in range(2 * s.randint(0, min(x.ndim + 1, 3)))]
    mode = s.choice(["constant", "constant", "reflect", "replicate"])
    value = 1.0 if mode == "constant" or op._opname != "pad" else None
    return [x, amounts], {"mode": mode, "value": value}


def spatial_rank(op):
    return int(next(digit for digit in op._opname if digit.isdigit()))


def image(s, rank, unbatched=0.2):
    batch = [] if s.chance(unbatched) else [s.size()]
    return s.tensor([*batch, *(s.randint(1, 5) for _ in range(rank + 1))], s.floating())


@generates("reflection_pad1d reflection_pad2d reflection_pad3d")
@generates("replication_pad1d replication_pad2d replication_pad3d")
def edge_pad(s, op):
    rank = spatial_rank(op)
    return [image(s, rank), [s.choice([0, 1, 1, 2]) for _ in range(2 * rank)]]


# Layers


def operands(s, *shapes):
    dtype = s.floating() if s.chance(0.8) else s.dtype()
    return [s.tensor(s.spoiled(shape), dtype if s.chance(0.98) else None) for shape in shapes]


@generates("mm bmm addmm baddbmm mv dot")
def product(s, op):
    batch = [s.size()] if "bmm" in op._opname else []
    n, k, m = s.shape(3, 3)
    shapes = {"mv": [[n, k], [k]], "dot": [[k], [k]]}.get(op._opname)
    if shapes is None:
        shapes = [[*batch, n, k], [*batch, k, m]]
    if "add" in op._opname:
        shapes.insert(0, s.broadcastable([*batch, n, m]))
    return operands(s, *shapes), {"out_dtype": torch.float32}


@generates("matmul")
def matmul(s, op):
    batch, (n, k, m) = s.shape(0, 2), s.shape(3, 3)
    left = [k] if s.chance(0.15) else [*s.broadcastable(batch), n, k]
    right = [k] if s.chance(0.15) else [*s.broadcastable(batch), k, m]
    return operands(s, left, right)


@generates("linear")
def linear(s, op):
    k, m = s.shape(2, 2)
    x, weight, bias = operands(s, [*s.shape(0, 3), k], [m, k], [m])
    return [x, weight, s.maybe(bias)]


@generates("convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d")
def convolution(s, op):
    general = op._opname == "convolution"
    rank = s.choice([1, 2, 2, 3]) if general else spatial_rank(op)
    transposed = s.chance(0.3) if general else "transpose" in op._opname
    groups, inputs, outputs = s.choice([1, 1, 2]), s.randint(1, 3), s.randint(1, 3)
    channels = [groups * inputs, outputs] if transposed else [groups * outputs, inputs]
    batch = [s.size()] if general or s.chance(0.85) else []

    def each(*choices):
        return [s.choice(choices) for _ in range(rank)]

    kernel = each(1, 1, 2, 3)
    # oneDNN crashes on some windows that lie wholly in the padding.
    padding = [s.randint(0, size > 1) for size in kernel]
    x, weight, bias = operands(
        s,
        [*batch, groups * inputs, *each(1, 3, 4, 5, 5)],
        [*channels, *kernel],
        [groups * outputs],
    )
    named = kind(op, 4) == "str"
    return [x, weight, s.maybe(bias)], {
        "stride": each(1) if named else each(1, 1, 2),
        "padding": s.choice(["same", "valid"]) if named else padding,
        "dilation": each(1, 1, 1, 2),
        "transposed": transposed,
        "output_padding": each(0, 0, 0, 1) if transposed else each(0),
        "groups": groups,
    }


@generates("max_pool2d max_pool2d_with_indices avg_pool2d")
def pool(s, op):
    def pair(*choices):
        return [s.choice(choices) for _ in range(s.randint(1, 2))]

    chosen = {"padding": pair(0, 0, 1), "dilation": pair(1, 1, 1, 2), "ceil_mode": s.flag()}
    return [image(s, 2), pair(1, 2, 2, 3), s.choice([[], pair(1, 2)])], chosen


@generates("adaptive_avg_pool2d _adaptive_avg_pool2d")
def adaptive_pool(s, op):
    return [image(s, 2), s.choice([[1, 1], [s.randint(1, 4), s.randint(1, 4)]])]


@generates("upsample_nearest2d upsample_bilinear2d")
def upsample(s, op):
    chosen = {"align_corners": s.flag(), "output_size": [s.randint(1, 7), s.randint(1, 7)]}
    if op._overloadname == "vec" and s.flag():
        chosen |= {"output_size": None, "scale_factors": [2.0, s.choice([2.0, 1.5, 0.5])]}
    return [image(s, 2, unbatched=0.02)], chosen


@generates("batch_norm native_batch_norm _native_batch_norm_legit")
@generates("_native_batch_norm_legit_no_training")
def batch_norm(s, op):
    shape = s.shape(2)
    x, weight, bias, mean, variance = operands(s, shape, *[shape[1:2]] * 4)
    return [x, s.maybe(weight), s.maybe(bias)], {
        "running_mean": mean.clone(),
        "running_var": variance if variance.dtype == torch.bool else variance.abs(),
        "training": s.chance(0.2) or op._overloadname == "no_stats",
        "momentum": 0.1,
        "eps": 1e-5,
        "cudnn_enabled": False,
    }


@generates("layer_norm native_layer_norm")
def layer_norm(s, op):
    normalized = s.shape(1, 2)
    x, weight, bias = operands(s, [*s.shape(0, 3), *normalized], normalized, normalized)
    return [x, normalized, s.maybe(weight), s.maybe(bias), 1e-5]


@generates("group_norm native_group_norm")
def group_norm(s, op):
    groups = s.randint(1, 2)
    shape = [s.size(), groups * s.randint(1, 3), *s.shape(0, 3)]
    x, weight, bias = operands(s, shape, shape[1:2], shape[1:2])
    chosen = {"N": shape[0], "C": shape[1], "HxW": math.prod(shape[2:]), "eps": 1e-5}
    chosen |= {"weight": s.maybe(weight), "bias": s.maybe(bias)}
    return [x], {**chosen, "group": groups, "num_groups": groups}


@generates("_weight_norm")
def weight_norm(s, op):
    # PyTorch's kernel checks no sizes, and crashes on bad ones.
    shape, dtype = [max(size, 1) for size in s.shape(1, 3)], s.floating()
    dim = s.randrange(len(shape))
    magnitude = s.tensor(resized([1] * len(shape), dim, shape[dim]), dtype)
    return [s.tensor(shape, dtype), magnitude, dim]


@generates("scaled_dot_product_attention")
def attention(s, op):
    batch, (queries, keys, width) = s.shape(1, 2), s.shape(3, 3)
    shapes = [[*batch, length, width] for length in (queries, keys, keys)]
    is_grouped = s.chance(0.3)
    shapes[0][-3] *= 2 if is_grouped else 1
    q, k, v = operands(s, *shapes)
    mask = s.tensor(s.spoiled([queries, keys]), s.choice([torch.bool, q.dtype]))
    return [q, k, v, s.maybe(mask), 0.0, s.chance(0.2), None, is_grouped]


@generates("hstack vstack row_stack dstack column_stack")
def axis_stack(s, op):
    shape = s.shape()
    return [alike(s, [s.spoiled(shape) for _ in range(s.randint(1, 3))])]


@generates("hsplit vsplit dsplit")
def axis_split(s, op):
    indices = [s.randint(-3, 4) for _ in range(s.randint(0, 3))]
    return [s.tensor(s.shape(1)), indices if op._overloadname == "array" else s.randint(1, 3)]


@generates("rms_norm")
def rms_norm(s, op):
    return [*layer_norm(s, op)[:3], s.maybe(1e-3)]


@generates("quantize_per_tensor dequantize_per_tensor")
def quantization(s, op):
    stored = s.choice([torch.int8, torch.uint8, torch.int32])
    undoes = op._opname.startswith("de")
    x = s.tensor(dtype=s.near(stored) if undoes else s.floating())
    values = [(0.1, torch.float64), (3, torch.int64), (0, torch.int64), (127, torch.int64)]
    parameters = [
        torch.tensor(value, dtype=dtype) if kind(op, position) == "Tensor" else value
        for position, (value, dtype) in enumerate(values, 1)
    ]
    return [x, *parameters, stored], {"out_dtype": s.maybe(torch.float16)}


@generates("quantize_per_channel dequantize_per_channel")
def channel_quantization(s, op):
    stored = s.choice([torch.int8, torch.uint8, torch.int32])
    undoes = op._opname.startswith("de")
    shape = [s.choice([1, 2, 2, 3, 3, 4, 5, 5]) for _ in range(s.randint(1, 3))]
    x, axis = s.tensor(shape, s.near(stored) if undoes else s.floating()), s.dim(len(shape))
    channels = s.spoiled([shape[axis % len(shape)]])
    scales, zero_points = s.tensor(channels, s.floating()), s.tensor(channels, torch.int64)
    return [x, scales, s.maybe(zero_points) if undoes else zero_points, axis, 0, 127, stored], {
        "out_dtype": s.maybe(torch.float16)
    }


# Assertions


@generates("_assert_tensor_metadata")
def metadata_assertion(s, op):
    x = s.tensor()
    strides = list(x.stride()) if s.chance(0.8) else s.layout(x.shape)[0]
    return [x, s.maybe(s.spoiled(x.shape)), s.maybe(strides), s.maybe(s.near(x.dtype))]


@generates("_assert_scalar _assert_async")
def condition_assertion(s, op):
    return [torch.tensor(True) if kind(op, 0) == "Tensor" else s.flag(), "message"]


@generates("sym_constrain_range sym_constrain_range_for_size")
def range_assertion(s, op):
    return [s.randint(-1, 6)], {"min": s.maybe(s.randint(0, 2)), "max": s.maybe(s.randint(3, 5))}
