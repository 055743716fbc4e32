"""Calls of the ops that the prelude defines. Those that are not named here are pointwise."""

import math
from functools import partial

import torch
from torch.nn import functional

import kernel_calls
import op_generators as generators
from op_generators import along, image, kind, operands, resized, spatial_rank

GENERATORS = dict(kernel_calls.GENERATORS)
generates = partial(generators.generates, table=GENERATORS)

# Ops that take their arguments as others do.
for names, model in {
    "nanmean median kthvalue msort": "sum",
    "max_pool1d_with_indices": "max_pool1d",
    "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d": "adaptive_avg_pool1d",
    "fliplr flipud mH adjoint matrix_H atleast_1d atleast_2d atleast_3d": "t",
}.items():
    GENERATORS.update(dict.fromkeys(names.split(), GENERATORS[model]))


def real(s, shape, dtype=None, low=0.0, high=1.0):
    """Spread evenly over a range."""
    values = torch.rand(shape, generator=s.generator) * (high - low) + low
    return values.to(dtype or s.floating())


def whole(s, shape, low, high):
    return s.tensor(shape, torch.int64, (low, high))


def sizes(s, count, most=4):
    return [s.randint(1, most) for _ in range(count)]


# Pointwise ops


@generates("prelu")
def prelu(s, op):
    shape = s.shape()
    return operands(s, shape, s.choice([[], [1], shape[1:2], shape[1:2]]))


@generates("glu")
def glu(s, op):
    x, dim, _ = along(s, 1)
    return [*operands(s, resized(x.shape, dim, 2 * s.size())), dim]


@generates("celu hardshrink softshrink logit")
def with_a_number(s, op):
    return [*operands(s, s.shape()), s.choice([0.5, 0.5, 0.25, 0.1, 2.0, 0.0, -0.5])][
        : 1 if op._opname == "logit" and s.flag() else 2
    ]


@generates("isclose")
def isclose(s, op):
    x = s.tensor()
    other = x.clone() if s.chance(0.3) else s.tensor(s.broadcastable(x.shape), s.near(x.dtype))
    return [x, other, s.choice([0.0, 1e-5, 0.5]), s.choice([0.0, 1e-8, 1.0, 1.0, -1.0]), s.flag()]


@generates("nan_to_num")
def nan_to_num(s, op):
    return [s.tensor(), *(s.maybe(s.choice([0.1, -3.0, 1e6, math.inf])) for _ in range(3))]


@generates("hann_window hamming_window")
def window(s, op):
    dtype = s.choice([None, torch.float64, torch.int64])
    return [s.randint(-1, 9)], {"periodic": s.flag(), "dtype": dtype}


@generates("logspace")
def logspace(s, op):
    ends = [s.choice([0, -2, 1.5, 3]) for _ in range(2)]
    return [*ends, s.size(), s.choice([2.0, 10.0])], {"dtype": s.maybe(torch.float64)}


# Losses


def loss_options(s):
    flags = {name: s.flag() for name in ("log_target", "log_input", "full", "swap", "keepdim")}
    numbers = {name: s.choice([0.0, 0.5, 1.0, 2.0]) for name in ("beta", "delta", "margin", "p")}
    return {**flags, **numbers, "reduction": s.randint(0, 2), "eps": 0.25}


@generates("mse_loss l1_loss smooth_l1_loss huber_loss soft_margin_loss kl_div poisson_nll_loss")
@generates("dist pairwise_distance cosine_similarity linalg_vecdot")
def two_of_a_shape(s, op):
    shape = s.shape(0, 3)
    x, target = operands(s, shape, shape if s.chance(0.8) else s.broadcastable(shape))
    if op._opname in ("kl_div", "poisson_nll_loss") and target.is_floating_point():
        x, target = x.abs() + 0.5, target.abs()
    return [x, target], {**loss_options(s), "dim": s.dim(len(shape))}


@generates("triplet_margin_loss")
def triplet(s, op):
    return operands(s, *[s.shape(1, 3)] * 3), loss_options(s)


@generates("margin_ranking_loss hinge_embedding_loss cosine_embedding_loss")
def with_signs(s, op):
    shape = s.shape(1, 2)
    inputs = operands(s, *[shape] * (1 if "hinge" in op._opname else 2))
    signs = whole(s, s.spoiled(shape[:-1] if "cosine" in op._opname else shape), -1, 2)
    return [*inputs, signs.to(s.near(inputs[0].dtype))], loss_options(s)


@generates("binary_cross_entropy binary_cross_entropy_with_logits")
def binary_entropy(s, op):
    shape, dtype = s.shape(0, 3), s.floating()
    x = s.tensor(shape, dtype) if "logits" in op._opname else real(s, shape, dtype, high=1.02)
    weights = {
        name: s.maybe(s.tensor(s.broadcastable(shape), dtype)) for name in ("weight", "pos_weight")
    }
    return [x, real(s, shape, dtype).round(decimals=1) if x.is_floating_point() else x], {
        **loss_options(s),
        **weights,
    }


@generates("nll_loss_nd cross_entropy_loss")
def classification(s, op):
    shape = sizes(s, s.randint(1, 4))
    dim = min(len(shape) - 1, 1)
    [x] = operands(s, shape)
    target = whole(s, shape[:dim] + shape[dim + 1 :], 0, shape[dim] + s.chance(0.1))
    if "cross" in op._opname and s.chance(0.4):
        target = real(s, shape, x.dtype)
    weight = s.maybe(real(s, s.spoiled([shape[dim]]), x.dtype, 0.5, 2))
    chosen = {"ignore_index": s.choice([-100, -100, 1]), "label_smoothing": s.choice([0.0, 0.25])}
    return [x, target, weight], {**loss_options(s), **chosen}


# Norms

ORDERS = [0.0, 0.5, 1.0, 2.0, 2.0, 3.0, math.inf]


@generates("cdist _cdist_forward")
def cdist(s, op):
    batch, width = s.shape(0, 1), s.choice([1, 3, 40])
    shapes = [*batch, s.choice([1, 3, 26]), width], [*s.broadcastable(batch), s.size(), width]
    a, b = (s.tensor(s.spoiled(shape), s.near(torch.float32)) for shape in shapes)
    # Points that lie apart, since a product cancels near a distance of 0.
    return [a, b + 20, s.choice(ORDERS), s.choice([None, 1, 2])]


@generates("pdist _pdist_forward")
def pdist(s, op):
    [x] = operands(s, [s.size(), s.choice([1, 3, 40])])
    return [x.contiguous() if s.flag() else x, s.choice(ORDERS)]


@generates("linalg_norm linalg_matrix_norm")
def matrix_norm(s, op):
    [x] = operands(s, s.shape(1, 3))
    order = "fro" if kind(op, 1) == "str" else s.choice([1, -1, math.inf, -math.inf, 2, 0])
    dims = s.dims(x.ndim, min(x.ndim, s.choice([1, 2, 2, 2])))
    if op._opname == "linalg_norm":
        order, dims = s.maybe(order), s.maybe(dims)
    return [x, order, dims, s.flag()], {"dtype": s.choice([None, None, torch.float64])}


@generates("renorm")
def renorm(s, op):
    [x] = operands(s, s.shape(1, 3))
    return [x, s.choice(ORDERS), s.dim(x.ndim), s.choice([0, 1, 2.5, -1])]


@generates("instance_norm")
def instance_norm(s, op):
    shape = [*sizes(s, 2), *(s.randint(1, 4) for _ in range(s.randint(1, 2)))]
    dtype, learns = s.floating(), s.flag()
    weight, bias, mean, variance = (real(s, shape[1:2], dtype, 0.5, 2) for _ in range(4))
    running = [None, None] if learns else [mean, variance]
    return [
        s.tensor(shape, dtype),
        s.maybe(weight),
        s.maybe(bias),
        *running,
        learns,
        0.1,
        0.25,
        False,
    ]


# Products


@generates("addmv addr addbmm")
def added_product(s, op):
    b, m, k, n = s.shape(4, 4)
    result, *factors = {
        "addmv": ([m], [m, k], [k]),
        "addr": ([m, n], [m], [n]),
        "addbmm": ([m, n], [b, m, k], [b, k, n]),
    }[op._opname]
    chosen = {name: s.choice([1, 1, 0, 2, 0.5]) for name in ("alpha", "beta")}
    return operands(s, s.broadcastable(result), *factors), chosen


@generates("vdot inner")
def inner(s, op):
    most, depth = 2 * (op._opname == "inner"), s.size()
    return operands(
        s, [*s.shape(0, most), depth], [*s.shape(0, most), depth][: s.choice([0, 3, 3])]
    )


@generates("kron")
def kron(s, op):
    return [s.tensor(s.shape(0, 3)).contiguous() for _ in range(2)]


@generates("tensordot")
def tensordot(s, op):
    left, right = s.shape(0, 3), s.shape(0, 3)
    count = s.randint(0, min(len(left), len(right)))
    dims, others = s.sample(range(len(left)), count), s.sample(range(len(right)), count)
    for dim, other in zip(dims, others, strict=True):
        right[other] = left[dim]
    return [*operands(s, left, right), [dim - len(left) * s.flag() for dim in dims], others]


@generates("einsum")
def einsum(s, op):
    extents, batch = {letter: s.size() for letter in "abcdZ"}, s.shape(0, 2)
    terms, shapes = [], []
    for _ in range(s.choice([1, 2, 2, 2, 3, 4])):
        parts = [
            (c, [extents[c] if s.chance(0.9) else 1]) for c in s.choices("abcdZ", k=s.randint(0, 3))
        ]
        if s.chance(0.3):
            parts.insert(s.randint(0, len(parts)), ("...", s.broadcastable(batch)))
        terms.append("".join(text for text, _ in parts))
        shapes.append([size for _, part in parts for size in part])
    equation = s.choice([",", ", "]).join(terms)
    if s.chance(0.7):
        output = [c for c in s.sample("abcdZ", 5) if (c in equation and s.flag()) or s.chance(0.01)]
        output.insert(s.randint(0, len(output)), s.choice(["", "...", "..."]))
        equation += s.choice(["->", " -> "]) + "".join(output)
    if s.chance(0.1):
        place = s.randint(0, len(equation))
        equation = equation[:place] + s.choice(".->, 1a") + equation[place + s.flag() :]
    path = [k for count in range(len(terms), 1, -1) for k in s.sample(range(count), 2)]
    return [equation, operands(s, *shapes)], {"path": s.maybe(path or None)}


@generates("bilinear")
def bilinear(s, op):
    batch, (a, b, outputs) = s.shape(0, 2), sizes(s, 3)
    *factors, bias = operands(s, [*batch, a], [*batch, b], [outputs, a, b], [outputs])
    return [*factors, s.maybe(bias)]


@generates("cross linalg_cross")
def cross(s, op):
    shape = s.shape(1, 3)
    dim = s.dim(len(shape))
    others = [1 if s.chance(0.2) else size for size in shape]
    pair = operands(s, resized(shape, dim, 3), resized(others, dim, 3))
    return pair, {"dim": s.maybe(dim) if op._opname == "cross" else dim}


@generates("trace")
def trace(s, op):
    return [s.tensor(s.spoiled(s.shape(2, 2)))]


@generates("linalg_matrix_power")
def matrix_power(s, op):
    side = s.size()
    return [real(s, s.spoiled([*s.shape(0, 1), side, side]), high=0.5), s.randint(0, 7)]


# Shapes and indices


@generates("meshgrid cartesian_prod block_diag broadcast_tensors")
def some_tensors(s, op):
    shape, dtype = s.shape(), s.dtype()

    def draw():
        if op._opname == "broadcast_tensors":
            return s.broadcastable(shape)
        return s.spoiled(s.shape(0, 2) if op._opname == "block_diag" else s.shape(s.chance(0.9), 1))

    tensors = [s.tensor(draw(), dtype if s.chance(0.95) else None) for _ in range(s.randint(1, 3))]
    return [tensors], {"indexing": s.choice(["ij", "xy", "xy", "ji"])}


@generates("diag diagflat diag_embed linalg_diagonal diagonal_scatter")
def diagonals(s, op):
    x = s.tensor(s.shape(1, 3))
    rank = x.ndim + (op._opname == "diag_embed")
    offset, dims = s.randint(-2, 2), s.dims(max(rank, 2), 2)
    chosen = {"offset": offset, "diagonal": offset, "dim1": dims[0], "dim2": dims[1]}
    if op._opname != "diagonal_scatter":
        return [x], chosen
    part = kernel_calls.outcome(lambda: x.diagonal(offset, *dims))
    return [x, s.tensor(s.spoiled(getattr(part, "shape", [1])), s.near(x.dtype))], chosen


@generates("rot90 fft_fftshift fft_ifftshift")
def turned(s, op):
    x = s.tensor(s.shape(1, 4))
    return [x], {
        "k": s.randint(-5, 5),
        "dims": s.dims(max(x.ndim, 2), 2),
        "dim": s.maybe(s.dims(x.ndim)),
    }


@generates("pixel_shuffle pixel_unshuffle channel_shuffle")
def shuffle(s, op):
    r = s.randint(1, 3)
    scales = {"pixel_shuffle": [r * r, 1, 1], "pixel_unshuffle": [1, r, r]}.get(
        op._opname, [r, 1, 1]
    )
    batch = s.shape(1, 1) if "channel" in op._opname else s.shape(0, 2)
    return [
        s.tensor(s.spoiled([*batch, *(s.size() * n for n in scales)])),
        r if s.chance(0.9) else 0,
    ]


@generates("im2col")
def im2col(s, op):
    return [
        image(s, 2),
        sizes(s, 2, 3),
        sizes(s, 2, 2),
        [s.randint(0, 2) for _ in "hw"],
        sizes(s, 2, 2),
    ]


@generates("sum_to_size")
def sum_to_size(s, op):
    x = s.tensor()
    return [x, s.broadcastable(list(x.shape))]


@generates("one_hot")
def one_hot(s, op):
    count = s.randint(1, 5)
    return [whole(s, s.shape(0, 3), -s.chance(0.1), count + s.chance(0.1)), count]


@generates("take")
def take(s, op):
    x = s.tensor()
    return [x, whole(s, s.shape(0, 3), -x.numel(), x.numel())]


@generates("take_along_dim")
def take_along_dim(s, op):
    x, dim, size = along(s, 1)
    shape = resized([1 if s.chance(0.2) else n for n in x.shape], dim, s.size())
    return [x, whole(s, s.spoiled(shape), 0, size), s.choice([dim, dim, None])]


@generates("index_fill")
def index_fill(s, op):
    x, dim, size = along(s)
    value = s.tensor([], s.near(x.dtype), (0, 2)) if kind(op, 3) == "Tensor" else s.number()
    return [x, dim, whole(s, s.shape(0, 1), -size, size), value]


@generates("index_reduce")
def index_reduce(s, op):
    x, dim, size = along(s, 1)
    index = generators.indices(s, [s.size() % 4], size)
    source = s.tensor(s.spoiled(resized(x.shape, dim, len(index))), x.dtype)
    mode = s.choice(["prod", "mean", "amax", "amin", "sum"])
    return [x, dim, index, source, mode], {"include_self": s.flag()}


@generates("max_unpool2d")
def unpool(s, op):
    x, plane = image(s, 2), sizes(s, 2, 6)
    return [x, whole(s, s.spoiled(x.shape), 0, math.prod(plane)), plane]


@generates("searchsorted bucketize isin")
def search(s, op):
    batch = s.shape(0, 2) if op._opname == "searchsorted" else []
    rows = s.tensor([*batch, s.choice([0, 1, 4, 7, 8, 20])])
    values = s.tensor(s.spoiled([*batch, s.size()]) if batch else s.shape(0, 2), s.near(rows.dtype))
    ordered, sorter = rows.sort()
    chosen = {name: s.flag() for name in ("out_int32", "right", "invert")}
    if op._opname != "searchsorted":
        return [values, ordered if op._opname == "bucketize" else rows], chosen
    chosen["side"] = s.choice([None, None, "left", "right"])
    return (
        ([rows, values], {**chosen, "sorter": sorter}) if s.flag() else ([ordered, values], chosen)
    )


# Images


@generates("upsample_bicubic2d _upsample_nearest_exact1d _upsample_nearest_exact2d")
@generates("_upsample_nearest_exact3d")
def upsample(s, op):
    rank = spatial_rank(op)
    factors = [s.choice([2.0, 1.5, 3.3, 1.0, 1.1, 0.7]) for _ in range(rank)]
    chosen = {"output_size": sizes(s, rank, 9), "align_corners": s.flag()}
    if s.flag() and op._overloadname == "vec":
        chosen |= {"output_size": None, "scale_factors": factors}
    return [image(s, rank, unbatched=0.02)], {**chosen, "scales_h": s.maybe(factors[0])}


@generates("grid_sampler grid_sampler_2d")
def grid_sampler(s, op):
    x = image(s, 2, unbatched=0)
    grid = real(s, s.spoiled([len(x), *sizes(s, 2), 2]), x.dtype, -1.5, 1.5)
    return [x, grid, s.choice([0, 0, 0, 1, 2]), s.choice([0, 0, 1, 1, 2]), s.flag()]


# Quantization


def grid_of(s):
    stored = s.choice([torch.int8, torch.uint8, torch.int16, torch.int32])
    return (-8 if stored.is_signed or s.chance(0.1) else 0), s.choice([7, 127, 127, 255]), stored


def scales_of(s, shape):
    scales = real(s, s.spoiled(shape), s.choice([torch.float32, torch.float64]), 0.01, 0.3)
    return scales, s.tensor(s.spoiled(shape), s.choice([torch.int64, torch.int32, torch.int8]))


def operand_of(s, op, shape, stored):
    undoes = op._opname.startswith("de")
    return s.tensor(shape, (stored if s.chance(0.95) else None) if undoes else s.floating())


@generates("quantize_per_channel dequantize_per_channel")
def per_channel(s, op):
    shape, grid = s.shape(1, 3), grid_of(s)
    axis = s.randrange(-len(shape), len(shape))
    scales, zero_points = scales_of(s, [shape[axis]])
    if op._opname.startswith("de"):
        zero_points = s.maybe(zero_points)
    x = operand_of(s, op, shape, grid[2])
    return [x, scales, zero_points, axis, *grid], {"out_dtype": s.maybe(s.floating())}


@generates("quantize_per_token dequantize_per_token")
@generates("quantize_per_channel_group dequantize_per_channel_group")
def per_row(s, op):
    (rows, groups, size), grid = sizes(s, 3), grid_of(s)
    parameters = scales_of(s, [rows, groups if "group" in op._opname else 1])
    x = operand_of(s, op, [rows, groups * size], grid[2])
    return [x, *parameters, *grid], {"group_size": size, "output_dtype": s.floating()}


@generates("fake_quantize_per_tensor_affine fake_quantize_per_channel_affine")
def fake_quantize(s, op):
    x = s.tensor(s.shape(1, 3), s.near(torch.float32))
    least, most, _ = grid_of(s)
    if "tensor" in op._opname:
        return [x, s.choice([0.1, 0.037, 0.5]), s.randint(-1, 8), least, most]
    axis = s.randrange(x.ndim)
    shape = [x.shape[axis]]
    scales = real(s, shape, torch.float32, 0.01, 0.3)
    return [x, scales, s.tensor(shape, torch.int32, (-1, 8)), axis, least, most]


@generates("choose_qparams choose_qparams_symmetric")
def choose_qparams(s, op):
    least, most, stored = grid_of(s)
    x = s.tensor(s.shape(0, 2), s.near(torch.float32))
    return [x, least, most, s.choice([2.0**-12, 0.1]), stored]


# Ops that get only a type


@generates("masked_scatter")
def masked_scatter(s, op):
    x, mask, _ = kernel_calls.masked(s, op)
    return [x, mask, s.tensor([x.numel() * mask.numel()], s.near(x.dtype))]


@generates("randperm")
def randperm(s, op):
    return [s.randint(-1, 5)], {"dtype": s.choice([torch.int64, torch.int32])}


@generates("_fft_r2c _fft_c2r")
def fourier(s, op):
    shape = sizes(s, s.randint(1, 3))
    dims = sorted(s.sample(range(len(shape)), s.randint(1, len(shape))))
    x = real(s, shape, s.choice([torch.float32, torch.float64]))
    if op._opname == "_fft_r2c":
        return [x, dims, 0, s.flag()]
    return [torch.fft.rfftn(x, dim=dims), dims, 0, shape[dims[-1]]]


@generates("_adaptive_avg_pool2d_backward avg_pool2d_backward max_pool2d_with_indices_backward")
def pool_backward(s, op):
    x = real(s, [*sizes(s, s.randint(1, 2)), 4, s.randint(3, 6)], torch.float32)
    window = [sizes(s, 2, 3), sizes(s, 2, 2), [0, 0]]
    y, places = functional.max_pool2d(x, *window, return_indices=True)
    if "adaptive" in op._opname:
        return [y, x]
    rest = [[1, 1], False, places] if "max" in op._opname else [False, True, None]
    return [real(s, s.spoiled(y.shape), x.dtype), x, *window, *rest]


@generates("embedding_dense_backward")
def embedding_backward(s, op):
    shape, count = sizes(s, s.randint(1, 2)), s.randint(1, 5)
    return [real(s, [*shape, 3], torch.float32), whole(s, shape, 0, count), count, -1, s.flag()]


@generates("convolution_backward")
def convolution_backward(s, op):
    x, weight = (real(s, shape, torch.float32) for shape in ([2, 4, 5, 5], [6, 2, *sizes(s, 2, 3)]))
    window = [sizes(s, 2, 2), [1, 0], [1, 1]]
    y = functional.conv2d(x, weight, None, *window, 2)
    return [y, x, weight, [6], *window, False, [0, 0], 2, [True, True, s.chance(0.8)]]


@generates("native_layer_norm_backward native_group_norm_backward")
def norm_backward(s, op):
    x = real(s, [s.randint(1, 3), 4, 4], s.choice([torch.float32, torch.float64]))
    weight, wanted = x[0, 0].clone(), [True, True, s.chance(0.8)]
    if "layer" in op._opname:
        y, *statistics = torch.native_layer_norm(x, [4], weight, weight, 0.1)
        return [y, x, [4], *statistics, weight, weight, wanted]
    y, *statistics = torch.native_group_norm(x, weight, weight, len(x), 4, 4, 2, 0.1)
    return [y, x, *statistics, weight, len(x), 4, 4, 2, wanted]
