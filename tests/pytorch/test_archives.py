"""Archives of every make go through reknit, and PyTorch judges what comes out."""

import io
import json
import subprocess
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import torch
from torch._custom_class_base import CustomClassBase
from torch._higher_order_ops import map as map_op
from torch._higher_order_ops import scan, while_loop
from torch._library.opaque_object import register_custom_class
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import Dim
from torch.export.pt2_archive._package import load_pt2, package_pt2
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils import _pytree as pytree

from archive import operators

SAMPLES = Path(__file__).parents[1] / "data" / "pt2"
X = torch.arange(8.0).reshape(2, 4)


@torch.library.custom_op("archives::mix", mutates_args=())
def mix(
    xs: list[torch.Tensor],
    maybe: list[torch.Tensor | None],
    dims: list[int],
    *,
    scale: float = 1.0,
    mode: str = "",
) -> tuple[torch.Tensor, torch.Tensor]:
    return sum(xs) * scale + len(mode) + len(dims), maybe[1] + 1


@mix.register_fake
def _(xs, maybe, dims, *, scale=1.0, mode=""):
    return torch.empty_like(xs[0]), torch.empty_like(maybe[1])


@torch.library.custom_op("archives::bump", mutates_args=["x"])
def bump(x: torch.Tensor) -> None:
    x.add_(1)


class Scale(CustomClassBase):
    """An object that is stored as a pickle."""

    def __init__(self, factor):
        self.factor = factor


register_custom_class(Scale, typ="symbolic")


@torch.library.custom_op("archives::scaled", mutates_args=())
def scaled(scale: Scale, x: torch.Tensor) -> torch.Tensor:
    return x * scale.factor


@scaled.register_fake
def _(scale, x):
    return torch.empty_like(x)


class Model(torch.nn.Module):
    """Runs a function of the module and its arguments, with the given attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, make in attributes.items():
            setattr(self, name, make())

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


@dataclass
class Case:
    model: torch.nn.Module
    calls: list[tuple]
    keywords: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)

    def export(self):
        args, keywords = fresh((self.calls[0], self.keywords))
        return torch.export.export(self.model, args, keywords, **self.options)


CASES = {}


def case(*calls, keywords=None, options=None, **attributes):
    def register(function):
        CASES[function.__name__] = lambda: Case(
            Model(function, **attributes), list(calls or [(X,)]), keywords or {}, options or {}
        )
        return function

    return register


def shapes(*dimensions):
    return {"dynamic_shapes": {"args": dimensions}}


ROWS = Dim("rows", min=2, max=64)


@case(
    (torch.rand(4, 3), torch.rand(9)),
    (torch.rand(6, 3), torch.rand(13)),
    options=shapes({0: ROWS}, {0: 2 * ROWS + 1}),
)
def dynamic_shapes(_, x, y):
    joined = torch.cat([x.flatten(), y])
    return (
        joined[x.shape[0] :],
        x.new_ones((x.shape[0] + 4) // 2),
        x.view(x.shape[0], -1) * (y.shape[0] / 2),
        x.shape[0] + 1,
    )


@case((torch.rand(8),), (torch.rand(12),), options=shapes({0: 2 * ROWS}))
def derived_size_alone(_, x):
    return x.view(-1, 2).sum(1)


@case((X, 3), (X, 5), options=shapes(None, Dim.DYNAMIC))
def integer_input(_, x, n):
    return x.repeat(n, 1)


@case((X, torch.tensor([3])), (X + 1, torch.tensor([1])))
def items(_, x, n):
    count = n[0].item()
    torch._check(count >= 0)
    torch._check(count <= 4)
    return x.narrow(1, 0, count) * x.sum().item(), x[x > 2], count


@case((X,), (-X,), weight=lambda: torch.nn.Parameter(torch.rand(4)))
def nested_cond(m, x):
    def inner(y):
        return torch.cond(y.max() > 3, lambda z: z * m.weight, lambda z: z.cos(), (y,))

    return torch.cond(x.sum() > 0, inner, lambda y: y.sin(), (x,))


@case((torch.rand(3, 2),), (torch.rand(7, 2),), options=shapes({0: ROWS}))
def cond_on_a_size(_, x):
    rows = x.shape[0]
    return torch.cond(rows > 4, lambda y: (y + rows, y * 2), lambda y: (y - rows, y / 2), (x,))


@case()
def loops(_, x):
    _, doubled = while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 2), (torch.tensor(0), x))
    mapped = map_op(lambda row, other: row + other.sum(), x, doubled)
    return scan(lambda carry, row: (carry + row, carry * row), torch.ones(4), mapped)


@case(linear=lambda: torch.nn.Linear(4, 4))
def regions(m, x):
    with torch.no_grad():
        y = m.linear(x)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        z = m.linear(y)
        w = z @ z.t()
    return z, w


@case(
    total=lambda: torch.nn.Buffer(torch.zeros(4)),
    calls=lambda: torch.nn.Buffer(torch.zeros(()), persistent=False),
)
def mutations(m, x):
    m.total.add_(x[0])
    m.calls.add_(1)
    x[1] = 0
    return x + m.total * m.calls


def tied():
    first, second = torch.nn.Linear(4, 4), torch.nn.Linear(4, 4)
    second.weight = first.weight
    return torch.nn.Sequential(first, second)


@case(
    layers=tied,
    part=lambda: torch.nn.Buffer(torch.rand(32)[8:16:2]),
    empty=lambda: torch.nn.Buffer(torch.zeros(0, 4)),
    eighth=lambda: torch.nn.Buffer(torch.rand(4).to(torch.float8_e4m3fn)),
    plain=lambda: torch.rand(4),
)
def weights(m, x):
    y = m.layers(torch.cat([x, m.empty])) + m.part + m.eighth.float() + m.plain
    return y * torch.tensor([1.0, 2.0, 3.0, 4.0])


@case()
def custom_ops(_, x):
    y, z = mix([x, x + 1], [None, x], [], scale=0.5, mode='"é\\\n')
    bump(y)
    return y, z


@case()
def effects(_, x):
    torch.ops.aten._print("text")
    return x + 1


@case(({"a": X, "b": [X + 1, 2]}, None, "sum", 1.5), keywords={"flag": True, "extra": X})
def constant_inputs(_, nested, nothing, mode, scale, *, flag, extra):
    return {mode: nested["a"] + nested["b"][0] * scale + extra, "others": (nothing, 3, flag)}


@case()
def literals(_, x):
    return (
        x.masked_fill(x > 3, float("-inf")).clamp(max=float("inf")),
        torch.full_like(x, float("nan")),
        1 / (x * -0.0),
        x * 1e-320 + 1e22,
        x.long() + 2**62,
        x.long() * 2.0,
        x * (1 + 2j),
    )


@case()
def argument_forms(_, x):
    image = x.view(1, 2, 2, 2).contiguous(memory_format=torch.channels_last)
    return (
        torch.ops.aten.slice.Tensor(x, 0, end=1),
        x[:, torch.tensor([3, 0])],
        x.max(dim=1).indices,
        x.split(4, dim=1),
        torch.nn.functional.max_pool2d(image, 2),
        torch.nn.functional.interpolate(image, scale_factor=2.0),
        torch.einsum("ij,kj->ik", x, x),
        torch.div(x, 2, rounding_mode="floor").to(torch.int16),
        tuple(torch.histogramdd(x, bins=[2, 2, 2, 2])),
    )


@case(
    layers=lambda: torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()),
    options={"preserve_module_call_signature": ("layers", "layers.0")},
)
def preserved_signatures(m, x):
    return m.layers(x + 1) * 2


@case(pair=lambda: torch.nn.Buffer(TwoTensor(torch.rand(4), torch.rand(4))))
def subclass(m, x):
    return (x + m.pair).a


@case(scale=lambda: Scale(3))
def custom_object(m, x):
    return scaled(m.scale, x)


@case((torch.arange(4), X))
def unsigned_scalars(_, n, x):
    golden, largest = 0x9E3779B97F4A7C15, 2**64 - 1
    return n * golden, x * largest, torch._foreach_mul([x, x], [1, largest])


# Decomposition adds mutation outputs, tokens and `auto_functionalized`.
DECOMPOSED = ["dynamic_shapes", "items", "mutations", "custom_ops", "effects", "argument_forms"]


def fresh(tree):
    return pytree.tree_map_only(torch.Tensor, torch.clone, tree)


def behaviour(module, subject):
    """What each call returns and leaves in its arguments, twice over so that state shows."""
    observed = []
    for call in 2 * subject.calls:
        args, keywords = fresh((call, subject.keywords))
        observed.append(fresh((module(*args, **keywords), args)))
    return pytree.tree_flatten(observed)


def assert_same(actual, expected):
    assert actual[1] == expected[1]
    for got, want in zip(actual[0], expected[0], strict=True):
        if isinstance(want, torch.Tensor):
            torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True, check_stride=True)
        else:
            assert (type(got), got) == (type(want), want)


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def repack(path, change, compression=zipfile.ZIP_STORED):
    changed = change(entries(path))
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in changed.items():
            archive.writestr(f"root/{name}", content)


@pytest.fixture
def rewrite(reknit, tmp_path):
    """Rewrites an archive, and checks that rewriting the result changes no byte."""

    def run(source, only="dce"):
        first, second = tmp_path / "first.pt2", tmp_path / "second.pt2"
        for step_in, step_out in (source, first), (first, second):
            subprocess.run([reknit, "opt", step_in, "-o", step_out, "--only", only], check=True)
        assert first.read_bytes() == second.read_bytes()
        return first

    return run


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.pt2"


@pytest.mark.parametrize(
    ("name", "decompose"), [(name, False) for name in CASES] + [(name, True) for name in DECOMPOSED]
)
def test_round_trip(name, decompose, source, rewrite):
    subject = CASES[name]()
    program = subject.export()
    torch.export.save(program.run_decompositions() if decompose else program, source)
    before, after = torch.export.load(source), torch.export.load(rewrite(source))

    assert after.graph_signature == before.graph_signature
    assert after.module_call_graph == before.module_call_graph
    assert after.range_constraints == before.range_constraints
    assert after.verifier is before.verifier
    assert_same(behaviour(after.module(), subject), behaviour(before.module(), subject))


@pytest.mark.parametrize("name", ["preserved_signatures", "weights"])
def test_result_unflattens_and_decomposes(name, source, rewrite):
    subject = CASES[name]()
    torch.export.save(subject.export(), source)
    before, after = torch.export.load(source), torch.export.load(rewrite(source))
    for convert in torch.export.unflatten, lambda program: program.run_decompositions().module():
        assert_same(behaviour(convert(after), subject), behaviour(convert(before), subject))


def test_tied_weights_stay_tied(source, rewrite):
    torch.export.save(CASES["weights"]().export(), source)
    result = rewrite(source)
    assert entries(result).keys() == entries(source).keys()
    state = torch.export.load(result).state_dict
    assert state["layers.0.weight"].data_ptr() == state["layers.1.weight"].data_ptr()


@pytest.mark.parametrize("version", ["2.7", "2.8", "2.9", "2.10", "2.14", "2.16"])
def test_archive_of_each_version(version, rewrite):
    program = torch.export.load(rewrite(SAMPLES / f"torch-{version}.pt2"))
    assert program.module()(X).tolist() == [[5.5, 13.5, 21.5], [11.5, 35.5, 59.5]]
    assert torch.equal(program.example_inputs[0][0], X)


def test_pickled_weights_of_every_form(source, rewrite):
    subject = CASES["weights"]()
    program = subject.export()
    torch.export.save(program, source)

    def pickled(tensors):
        buffer = io.BytesIO()
        torch.save(tensors, buffer)
        return buffer.getvalue()

    def as_torch_2_8(content):
        folders = ("data/weights/", "data/constants/")
        return {name: data for name, data in content.items() if not name.startswith(folders)} | {
            "data/weights/model.pt": pickled(program.state_dict),
            "data/constants/model.pt": pickled(program.constants),
        }

    repack(source, as_torch_2_8)
    result = rewrite(source)
    assert "data/weights/model.pt" not in entries(result)
    after = torch.export.load(result).module()
    assert_same(behaviour(after, subject), behaviour(program.module(), subject))


def test_deflated_entries_and_extra_files(source, rewrite):
    subject = CASES["weights"]()
    program = subject.export()
    torch.export.save(program, source, extra_files={"notes/é.txt": "kept"})
    repack(source, lambda content: content, zipfile.ZIP_DEFLATED)
    extra = {"notes/é.txt": ""}
    after = torch.export.load(rewrite(source), extra_files=extra).module()
    assert extra == {"notes/é.txt": "kept"}
    assert_same(behaviour(after, subject), behaviour(program.module(), subject))


def test_a_renamed_private_backend_keeps_its_name(source, rewrite, run):
    def rename(content):
        return {name: data.replace(b'"cpu"', b'"npu"') for name, data in content.items()}

    torch.export.save(CASES["weights"]().export(), source)
    repack(source, rename)
    result = rewrite(source)
    for name in "models/model.json", "data/weights/model_weights_config.json":
        assert b'"npu"' in entries(result)[name]
        assert b'"cpu"' not in entries(result)[name]
    assert 'device="npu"' in run("show", result).stdout


def test_an_unsigned_scalar_survives_text_and_is_not_folded(source, run, tmp_path):
    program = Model(lambda _, x: x + torch.ones(4) * (2**64 - 1))
    torch.export.save(torch.export.export(program, (X,)), source)
    run("opt", source, "-o", "out.graph")
    assert ", 18446744073709551615)" in (tmp_path / "out.graph").read_text()
    run("opt", "out.graph", "-o", "out.pt2")
    assert torch.equal(torch.export.load(tmp_path / "out.pt2").module()(X), program(X))


def test_compiled_executorch_code_is_refused(source, run):
    programs = {"model": CASES["weights"]().export()}
    package_pt2(str(source), exported_programs=programs, executorch_files={"model.pte": b"code"})
    assert "compiled by ExecuTorch" in run("opt", source, "-o", "out.pt2", status=2).stderr


def test_other_programs_pass_through(source, rewrite):
    subjects = {"before": CASES["mutations"](), "model": CASES["weights"]()}
    package_pt2(str(source), exported_programs={k: v.export() for k, v in subjects.items()})
    before = load_pt2(str(source)).exported_programs
    after = load_pt2(str(rewrite(source))).exported_programs
    for name, subject in subjects.items():
        assert_same(
            behaviour(after[name].module(), subject), behaviour(before[name].module(), subject)
        )


def test_weights_without_data_pass_through(source, rewrite):
    with FakeTensorMode():
        model = Model(
            lambda m, x: x + m.weight.exp(), weight=lambda: torch.nn.Buffer(torch.empty(4))
        )
        program = torch.export.export(model, (torch.empty(2, 4),))
    program.example_inputs = None
    torch.export.save(program, source)
    before, after = entries(source), entries(rewrite(source, "fold"))
    assert b"aten.exp" in after["models/model.json"]
    config = "data/weights/model_weights_config.json"
    assert json.loads(after[config]) == json.loads(before[config])
    assert after["data/weights/weight_0"] == b""


def eight_bit_floats():
    return torch.nn.Buffer(torch.rand(4).to(torch.float8_e5m2))


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (
            lambda: torch.nn.Buffer(TwoTensor(torch.rand(4), torch.rand(4))),
            lambda m, x: (x + m.held * 2).b,
        ),
        (eight_bit_floats, lambda m, x: x + m.held.float() * 2),
        (lambda: Scale(3), lambda m, x: x + scaled(m.held, torch.ones(4)) * 2),
    ],
    ids=["subclass", "float8", "object"],
)
def test_what_is_not_understood_is_not_folded(make, function, source, rewrite):
    def beside_a_constant(m, x):
        return function(m, x), x + m.plain.exp()

    subject = Case(Model(beside_a_constant, held=make, plain=lambda: torch.zeros(4)), [(X,)])
    torch.export.save(subject.export(), source)
    before, after = torch.export.load(source), torch.export.load(rewrite(source, "fold"))
    assert operators(before) - operators(after) == {"exp": 1}
    assert_same(behaviour(after.module(), subject), behaviour(before.module(), subject))


def test_custom_metadata_survives(source, rewrite):
    program = CASES["effects"]().export()
    custom = {"text": 'a "b"', "numbers": [1, 1.0, float("inf"), 2**70], "map": {"k": None}}
    program.graph_module.meta["custom"] = {"whole": True}
    next(node for node in program.graph.nodes if node.name == "add").meta["custom"] = custom
    torch.export.save(program, source)
    after = torch.export.load(rewrite(source))
    assert after.graph_module.meta["custom"] == {"whole": True}
    assert next(node for node in after.graph.nodes if node.name == "add").meta["custom"] == custom


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("save", "kind"),
    [
        (lambda path: torch.save({"x": X}, path), "a torch.save checkpoint"),
        (
            lambda path: torch.save({"x": X}, path, _use_new_zipfile_serialization=False),
            "a torch.save checkpoint",
        ),
        (lambda path: torch.jit.trace(torch.nn.ReLU(), X).save(path), "a TorchScript module"),
    ],
)
def test_other_pytorch_files_are_named(save, kind, reknit, source, tmp_path):
    save(str(source))
    command = [reknit, "opt", source, "-o", tmp_path / "out.pt2"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 2
    assert f"{source}: this is {kind}" in run.stderr
