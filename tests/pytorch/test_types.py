"""Size expressions, dtype promotion and layout predicates, against PyTorch's own."""

import itertools
import random
import subprocess

import pytest
import sympy
import torch
from torch._export.serde.serialize import ExportedProgramSerializer, GraphModuleDeserializer

DTYPES = """bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64
    complex32 complex64 complex128 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz
    float8_e8m0fnu"""

EXPRESSIONS = [
    "2*s0 + 1",
    "s0*s0*s1 - 3*s1 - 7",
    "(s0 + 1) // 2",
    "(s0 - 5) // 3 // 2",
    "(6*s0 + 4*s1) // (s1 + 1)",
    "s0 % 3",
    "(u0 - s0) % 4",
    "u0 % -3",
    "u0 // -2",
    "Max(1, u0) * Min(s0, s1, 4)",
    "Max(0, Min(u0, s0) - 2)",
    "s0 ** 2",
    "s0 <= u0",
    "s0 % 2 == 0",
    "s0 / 4 * 1.5",
]


@pytest.fixture(scope="module")
def ask(build_directory):
    def ask(questions):
        probe = build_directory / "tests" / "type_probe" / "type_probe"
        answers = subprocess.check_output([probe], input="\n".join(questions), text=True)
        return answers.splitlines()

    return ask


@pytest.fixture(scope="module")
def load_expression():
    """PyTorch's reader of size expressions, in the state that loading a program leaves it."""
    program = torch.export.export(torch.nn.ReLU(), (torch.ones(2),))
    artifact = ExportedProgramSerializer().serialize(program)
    module = artifact.exported_program.graph_module
    deserializer = GraphModuleDeserializer()
    deserializer.deserialize(module, artifact.state_dict, artifact.constants)
    return deserializer._parse_sym_expr


def test_pytorch_loads_written_expressions_with_their_meaning(ask, load_expression):
    written = ask(f"srepr {text}" for text in EXPRESSIONS)
    for text, srepr in zip(EXPRESSIONS, written, strict=True):
        loaded = load_expression(srepr)
        for s0, s1, u0 in itertools.product((1, 2, 9), (1, 6), (-5, 0, 7)):
            values = {"s0": s0, "s1": s1, "u0": u0}
            expected = eval(text, {"Min": min, "Max": max}, values)
            actual = loaded.xreplace(
                {s: sympy.Integer(values[s.name]) for s in loaded.free_symbols}
            )
            assert type(expected)(actual) == expected, f"{text} as {srepr} at {values}"


def test_promotion(ask):
    pairs = list(itertools.product(DTYPES.split(), repeat=2))
    for (a, b), answer in zip(pairs, ask(f"promote {a} {b}" for a, b in pairs), strict=True):
        try:
            result = torch.promote_types(getattr(torch, a), getattr(torch, b))
            expected = f"{str(result).removeprefix('torch.')} {result.itemsize}"
        except RuntimeError:
            expected = "refused"
        assert answer == expected, f"{a} with {b}"


def random_layout(rng):
    """Mostly dense in some order, often with sizes of 1, sometimes with a gap or an overlap."""
    rank = rng.choice((0, 1, 2, 3, 4, 4, 4, 5, 5))
    sizes = rng.choices((0, 1, 2, 3), weights=(1, 10, 6, 6), k=rank)
    dims = list(range(rank))
    order = rng.choice((dims, dims[:1] + dims[2:] + dims[1:2], rng.sample(dims, rank)))
    strides, step = [0] * rank, 1
    for dim in reversed(order):
        strides[dim] = step if rng.random() < 0.85 else rng.randrange(7)
        step *= max(sizes[dim], 1) * (1 if rng.random() < 0.9 else 2)
    return sizes, strides


def pytorch_layout(sizes, strides):
    tensor = torch.empty_strided(sizes, strides)
    formats = {"channels_last": torch.channels_last, "channels_last_3d": torch.channels_last_3d}
    suggested = [n for n, f in formats.items() if torch.ops.aten.is_strides_like_format(tensor, f)]
    facts = [
        tensor.is_contiguous(),
        *(tensor.is_contiguous(memory_format=f) for f in formats.values()),
        torch.ops.aten.is_non_overlapping_and_dense(tensor),
        *torch.empty(sizes).stride(),
    ]
    return " ".join([*(suggested or ["contiguous_format"]), *(str(int(fact)) for fact in facts)])


def test_layout_predicates(ask):
    rng = random.Random(0)
    layouts = [random_layout(rng) for _ in range(10_000)]
    questions = (
        " ".join(["layout", *(f"{size} {stride}" for size, stride in zip(*layout, strict=True))])
        for layout in layouts
    )
    for layout, answer in zip(layouts, ask(questions), strict=True):
        assert answer == pytorch_layout(*layout), layout
