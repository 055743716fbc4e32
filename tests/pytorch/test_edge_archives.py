"""Edge programs in the files of `executorch.exir.save` and of `torch.export.save`."""

import io
import json
import zipfile
from operator import attrgetter
from types import MethodType

import pytest
import torch
from executorch import exir
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir.dialects._ops import ops as exir_ops
from executorch.exir.verification.verifier import EXIREdgeDialectVerifier
from executorch.runtime import Runtime
from torch import nn
from torch._export.serde.serialize import GraphModuleDeserializer
from torch.utils._pytree import tree_leaves

from pipelines.quantization import quantize

EXIR_MODEL = "serialized_exported_program.json"
SAVERS = {"exir": exir.save, "export": torch.export.save}
both_kinds = pytest.mark.parametrize("kind", SAVERS)
X = torch.randn(4, 6)


@torch.library.custom_op("edge_test::scale", mutates_args=())
def scale(x: torch.Tensor, by: float, shift: float = 0.0) -> torch.Tensor:
    return x * by + shift


scale.register_fake(lambda x, by, shift=0.0: torch.empty_like(x))


class Function(nn.Module):
    """A module around a function, which takes the module first if there is state."""

    def __init__(self, body, **state):
        super().__init__()
        self.body = MethodType(body, self) if state else body
        for name, value in state.items():
            setattr(self, name, value)

    def forward(self, *inputs):
        return self.body(*inputs)


def to_edge(model, *inputs, config=None, **options):
    model = model if isinstance(model, nn.Module) else Function(model)
    return exir.to_edge(torch.export.export(model, inputs, **options), compile_config=config)


def load(kind, path):
    """`torch.export.load` finds no Edge op by itself."""
    if kind == "exir":
        return exir.load(path)
    usual = GraphModuleDeserializer.deserialize_operator

    def find(self, target):
        _, wraps, name = target.partition("executorch.exir.dialects.edge._ops.")
        return attrgetter(name)(exir_ops.edge) if wraps else usual(self, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GraphModuleDeserializer, "deserialize_operator", find)
        return torch.export.load(path)


def model_json(path):
    with zipfile.ZipFile(path) as archive:
        (name,) = [n for n in archive.namelist() if n.endswith((EXIR_MODEL, "/model.json"))]
        return json.loads(archive.read(name))


def calls(path):
    return model_json(path)["graph_module"]["graph"]["nodes"]


def names(path):
    return [call["target"].split(".")[-2] for call in calls(path)]


def edit(path, name, change):
    with zipfile.ZipFile(path) as archive:
        entries = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in entries.items():
            archive.writestr(each, change(data) if each == name else data)


def on_runtime(program, *inputs, config=None):
    buffer = exir.EdgeProgramManager(program, compile_config=config).to_executorch().buffer
    return Runtime.get().load_program(buffer).load_method("forward").execute(inputs)


@pytest.fixture
def rewrite(run, tmp_path):
    """Takes a program through `opt`, checks the result on each sample, and gives its path."""

    def rewrite(kind, edge, samples, *flags, config=None, lowers=True):
        source, target = tmp_path / "in.pt2", tmp_path / "out.pt2"
        SAVERS[kind](edge.exported_program(), source)
        run("opt", source, "-o", target, *flags)
        result = load(kind, target)
        EXIREdgeDialectVerifier(config)(result.graph_module)
        for inputs in samples:
            expected = edge.exported_program().module()(*inputs)
            torch.testing.assert_close(result.module()(*inputs), expected, equal_nan=True)
            if lowers and kind == "exir":
                found = on_runtime(exir.load(target), *inputs, config=config)
                torch.testing.assert_close(list(found), tree_leaves(expected))
        return target

    return rewrite


def convnet():
    layers = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(36, 3)
    model, x = nn.Sequential(*layers), torch.randn(2, 2, 5, 5)
    model(x)  # Gives it statistics.
    return model.eval(), x


def assorted(self, x):
    y = x.masked_fill(x > 1, float("-inf")).clamp(max=float("inf")).clone()
    pieces = (y @ self.w.t() + self.b).to(torch.float64).sort(-1)[0]
    return pieces[:, torch.tensor([0, 2])], torch.add(x, x, alpha=1).sum([], keepdim=False)


@both_kinds
def test_a_round_trip_changes_nothing(rewrite, tmp_path, kind):
    model = Function(assorted, w=nn.Parameter(torch.randn(5, 6)), b=torch.randn(5))
    config = exir.EdgeCompileConfig(_check_ir_validity=False)
    edge = to_edge(model, X, config=config, dynamic_shapes=(({0: torch.export.Dim("n")},),))
    path = rewrite(kind, edge, [(X,)], "--fuel", "0", config=config, lowers=False)
    assert model_json(path) == model_json(tmp_path / "in.pt2")


@both_kinds
def test_show_has_the_wrapped_ops(run, tmp_path, kind):
    edge = to_edge(lambda x: (x + x).clone().to(torch.float64), X)
    SAVERS[kind](edge.exported_program(), tmp_path / "in.pt2")
    shown = run("show", "in.pt2")
    assert all(text in shown.stdout for text in ("clone(", "_to_copy(", "memory_format="))
    assert "executorch" not in shown.stdout
    assert "torch 2.7" not in shown.stderr


@both_kinds
def test_folded_weights_are_stored(rewrite, kind):
    model = Function(lambda self, x: x @ self.w.tanh().t(), w=nn.Parameter(torch.randn(5, 6)))
    assert names(rewrite(kind, to_edge(model, X), [(X,)])) == ["mm"]


@both_kinds
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_a_convnet(rewrite, kind, layout):
    model, x = convnet()
    x = x.contiguous(memory_format=layout)
    path = rewrite(kind, to_edge(model.to(memory_format=layout), x), [(x,)])
    assert "permute_copy" not in names(path)
    assert ("_clone_dim_order" in names(path)) == (layout == torch.channels_last)


@both_kinds
def test_a_quantized_model(rewrite, tmp_path, kind):
    model, x = convnet()
    edge = to_edge(quantize(torch.export.export(model, (x,)).module(), (x,), {}), x)
    path = rewrite(kind, edge, [(x,)], lowers=False)
    before = names(tmp_path / "in.pt2")
    assert names(path).count("dequantize_per_channel") == before.count("dequantize_per_channel")
    if kind == "exir":
        programs = [
            exir.EdgeProgramManager(exir.load(each)) for each in (tmp_path / "in.pt2", path)
        ]
        lowered = [each.to_backend(XnnpackPartitioner()).exported_program() for each in programs]
        torch.testing.assert_close(*(on_runtime(each, x) for each in lowered))


@pytest.mark.parametrize("dim_order", [True, False])
def test_new_calls_are_edge_ops(rewrite, dim_order):
    config = exir.EdgeCompileConfig(_skip_dim_order=not dim_order)
    edge = to_edge(lambda x: (torch.cat(x.split(2, 1), 1), x.to(torch.float64)), X, config=config)
    path = rewrite("exir", edge, [(X,)], config=config)
    assert "cat" not in names(path)
    assert all(".edge.ops." in call["target"] for call in calls(path))


@both_kinds
def test_dynamic_sizes(rewrite, kind):
    def body(x):
        return torch.cat([x[:, :2], x[:, 2:4]], 1).reshape(x.shape[0] * 2, 2).reshape(-1).sin()

    edge = to_edge(body, X, dynamic_shapes=(({0: torch.export.Dim("n", min=2, max=9)},),))
    assert "cat" not in names(rewrite(kind, edge, [(X,), (torch.randn(7, 6),)]))


@both_kinds
def test_a_new_size_is_spelled_for_the_loader(rewrite, tmp_path, kind):
    (tmp_path / "my.rules").write_text(
        "rule widen:\n    match: y = cos(x)\n    where: x.ndim == 2\n"
        "    rewrite: y = view(slice(cos(view(cat([x, x]), [-1])), 0, 0, x.numel()), x.shape)\n"
    )
    edge = to_edge(torch.cos, X, dynamic_shapes=(({0: torch.export.Dim("n", min=2, max=9)},),))
    path = rewrite(kind, edge, [(X,), (torch.randn(7, 6),)], "--rules", "my.rules")
    assert "sym_size" in names(path)
    assert ("Symbol(" in json.dumps(model_json(path))) == (kind == "export")


def test_a_list_of_results_that_is_saved_as_a_tuple(run, tmp_path):
    """Only so can `torch.export.save` write an Edge `split`, and `exir.load` makes it so."""

    def body(x):
        return torch.cat(x.split(2, 1), 1).sin(), *x.split(3)

    exir.save(to_edge(body, X).exported_program(), tmp_path / "exir.pt2")
    torch.export.save(exir.load(tmp_path / "exir.pt2"), tmp_path / "in.pt2")
    run("opt", "in.pt2", "-o", "out.pt2")
    assert names(tmp_path / "out.pt2") == ["sin", "split_with_sizes_copy"]
    torch.testing.assert_close(load("export", tmp_path / "out.pt2").module()(X), body(X))


@both_kinds
def test_cond(rewrite, kind):
    def body(x):
        return torch.cond(x.sum() > 0, lambda y: y.t().t().sin(), lambda y: y.cos(), (x,))

    path = rewrite(kind, to_edge(body, X), [(X.abs(),), (-X.abs(),)])
    assert "permute_copy" not in {
        call["target"].split(".")[-2]
        for given in calls(path)[-1]["inputs"][1:3]
        for call in given["arg"]["as_graph"]["graph"]["nodes"]
    }


@both_kinds
def test_a_users_rule_reads_and_makes_a_custom_op(rewrite, tmp_path, kind):
    (tmp_path / "my.rules").write_text(
        'op "edge_test::scale(Tensor x, float by, float shift=0.0) -> Tensor":\n'
        "    return x * by + shift\n\n"
        "rule merge_scales:\n"
        "    match: y = edge_test.scale(edge_test.scale(x, 2.0), 4.0)\n"
        "    rewrite: y = edge_test.scale(x, 8.0)\n"
    )
    edge = to_edge(lambda x: scale(scale(scale(x, 2.0), 4.0).sin(), 3.0, shift=1.0), X)
    path = rewrite(kind, edge, [(X,)], "--rules", "my.rules", lowers=False)
    assert names(path) == ["scale", "sin", "scale"]
    assert all(call["target"].startswith("executorch.") for call in calls(path))


def test_a_delegate_passes_through(rewrite, tmp_path):
    model, x = convnet()
    body = Function(lambda self, x: self.model(x).erf().flip(0).t().t().erf(), model=model)
    path = rewrite("exir", to_edge(body, x).to_backend(XnnpackPartitioner()), [], lowers=False)
    source = tmp_path / "in.pt2"
    assert calls(path)[0] == calls(source)[0]
    assert calls(path)[0]["target"].endswith("executorch_call_delegate")
    torch.testing.assert_close(*(on_runtime(exir.load(each), x) for each in (path, source)))


def test_state_and_extra_files_survive(run, tmp_path):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = map(nn.Parameter, torch.randn(2, 6))
            self.register_buffer("count", torch.zeros(1))
            self.register_buffer("mask", torch.rand(6) > 0.5, persistent=False)
            self.register_buffer("wide", torch.arange(6).to(torch.uint16))
            self.register_buffer("tiny", torch.randn(6).to(torch.float8_e5m2))

        def forward(self, x):
            self.count.add_(1)
            return x * self.a + self.b * self.mask, self.wide, self.tiny

    config = exir.EdgeCompileConfig(_check_ir_validity=False)
    program = to_edge(Model(), X, config=config).exported_program()
    exir.save(program, tmp_path / "in.pt2", extra_files={"note": "kept"})
    shown = run("show", "in.pt2").stdout
    assert "uint16[6]" in shown
    assert "float8_e5m2[6]" in shown
    run("opt", "in.pt2", "-o", "out.pt2", "--fuel", "0")
    assert model_json(tmp_path / "out.pt2") == model_json(tmp_path / "in.pt2")
    with zipfile.ZipFile(tmp_path / "out.pt2") as archive:
        assert archive.read("extra_files/note") == b"kept"
        state, constants = (
            torch.load(io.BytesIO(archive.read(f"serialized_{name}.pt")))
            for name in ("state_dict", "constants")
        )
    torch.testing.assert_close(state, dict(program.state_dict), rtol=0, atol=0)
    torch.testing.assert_close(constants, dict(program.constants))
    assert isinstance(state["a"], nn.Parameter)
    assert state["a"][-1:].data_ptr() + 4 == state["b"].data_ptr()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"major": 5', b'"major": 6', "schema_version.major: the schema is version 6"),
        (b'"verifiers"', b'"other"', "schema_version.major: the schema is version 5"),
        (b'"dtype": 7', b'"dtype": 17', "tensor_values.inputs_0.dtype: the dtype 17 is newer"),
        (
            b'"as_ints": [0, 1]',
            b'"as_ints": [0, ""]',
            "nodes[0].inputs[1].arg.as_ints[1]: expected",
        ),
        (
            b'"arg": {"as_tensor": {"name": "inputs_0"}}}, {"name": "dim_order"',
            b'"arg": {"as_tensor": {"name": "y"}}}, {"name": "dim_order"',
            "nodes[0].inputs[0].arg.as_tensor.name: `y` is not defined",
        ),
    ],
)
def test_damage_is_named(run, tmp_path, old, new, message):
    exir.save(to_edge(lambda x: x.clone(), X).exported_program(), tmp_path / "in.pt2")
    edit(tmp_path / "in.pt2", EXIR_MODEL, lambda data: data.replace(old, new))
    said = run("show", "in.pt2", status=2).stderr
    assert f"in.pt2: {EXIR_MODEL}: " in said
    assert message in said


def test_a_damaged_weight_is_not_given_a_new_checksum(run, tmp_path):
    weight = torch.randn(6)
    program = to_edge(Function(lambda self, x: x * self.w, w=weight), X).exported_program()
    exir.save(program, tmp_path / "in.pt2")
    data = (tmp_path / "in.pt2").read_bytes()
    (tmp_path / "in.pt2").write_bytes(data.replace(weight.numpy().tobytes(), bytes(24)))
    assert "CRC" in run("opt", "in.pt2", "-o", "out.pt2", status=2).stderr
    assert not (tmp_path / "out.pt2").exists()


def test_what_the_schema_cannot_say_is_refused(run, tmp_path):
    (tmp_path / "my.rules").write_text(
        "rule widen:\n    match: y = sin(x)\n"
        "    rewrite: y = _to_copy(_to_copy(x, dtype=uint32), dtype=float32)\n"
    )
    exir.save(to_edge(lambda x: x.sin(), X).exported_program(), tmp_path / "in.pt2")
    said = run("opt", "in.pt2", "-o", "out.pt2", "--rules", "my.rules", status=2).stderr
    assert "the schema of executorch.exir.save has no dtype `uint32`" in said
