"""examples/xnnpack against the XNNPACK delegate's own passes, in ExecuTorch's runtime."""

import copy
import functools
import importlib
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import torch
import torchvision
from executorch.backends.xnnpack import xnnpack_preprocess
from executorch.backends.xnnpack._passes import XNNPACKPassManager
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import EdgeCompileConfig, to_edge, to_edge_transform_and_lower
from executorch.exir.backend.backend_api import to_backend
from executorch.runtime import Runtime
from torch import nn
from torch.nn import functional
from torchao.quantization import Int8DynamicActivationIntxWeightConfig, PerGroup, quantize_
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchvision.models import mobilenetv3

from python_checks import Function

EXAMPLE = Path(__file__).parents[2] / "examples/xnnpack"
sys.path.insert(0, str(EXAMPLE))
xnnpack_rules = importlib.import_module("xnnpack_rules")

pytestmark = pytest.mark.usefixtures("rare_collections")

PER_TENSOR = {"is_per_channel": False}
PER_CHANNEL = {"is_per_channel": True}
DYNAMIC = {"is_per_channel": True, "is_dynamic": True}


class Quantizer(xnnpack_quantizer.XNNPACKQuantizer):
    """Without the patterns for training, which take seconds to trace and match nothing here."""

    SUPPORTED_PATTERNS = tuple(
        each for each in xnnpack_quantizer.XNNPACKQuantizer.SUPPORTED_PATTERNS if not each.is_qat
    )


@dataclass
class Lowered:
    outputs: list
    operators: int
    """The calls of kernels and of delegates in the `.pte`."""
    nodes: Counter
    """The nodes inside the delegates, by kind."""


def export(model, inputs, quantization=None, dynamic_shapes=None):
    """Gives the batch norms statistics from data, so that no signal dies on its way."""
    for norm in model.modules():
        if isinstance(norm, nn.modules.batchnorm._BatchNorm):
            norm.momentum = None
            for parameter in norm.parameters():
                nn.init.uniform_(parameter, 0.5, 1.5)
    with torch.no_grad():
        model.train()(*(torch.cat([x, torch.randn_like(x), -x]) for x in inputs))
    program = torch.export.export(model.eval(), inputs, dynamic_shapes=dynamic_shapes)
    if quantization is None:
        return program
    config = xnnpack_quantizer.get_symmetric_quantization_config(**quantization)
    observed = prepare_pt2e(program.module(), Quantizer().set_global(config))
    observed(*inputs)
    return torch.export.export(convert_pt2e(observed), inputs, dynamic_shapes=dynamic_shapes)


def transform_and_lower(program):
    return to_edge_transform_and_lower(copy.deepcopy(program), partitioner=[XnnpackPartitioner()])


@functools.lru_cache(1)
def as_edge(program):
    whole, _ = XnnpackPartitioner().ops_to_not_decompose(program)
    return to_edge(
        program, compile_config=EdgeCompileConfig(preserve_ops=whole, _check_ir_validity=False)
    )


def partition(program):
    """The same in two steps, of which both pipelines share the slower."""
    return copy.deepcopy(as_edge(program)).to_backend(XnnpackPartitioner())


def partition_decomposed(program):
    """Here `linear` does not reach the delegate whole."""
    return to_edge(program).to_backend(XnnpackPartitioner())


def lower(program, inputs, delegate=partition):
    serialize = xnnpack_preprocess.serialize_xnnpack_binary
    with mock.patch.object(xnnpack_preprocess, serialize.__name__, wraps=serialize) as spy:
        pte = delegate(program).to_executorch()
    graphs = [call.args[0] for call in spy.call_args_list]
    assert graphs, "nothing was delegated"
    [chain] = pte.executorch_program.execution_plan[0].chains
    loaded = Runtime.get().load_program(pte.buffer)
    return Lowered(
        [output.clone() for output in loaded.load_method("forward").execute(inputs)],
        len(chain.instructions),
        Counter(type(node.xnode_union).__name__ for graph in graphs for node in graph.xnodes),
    )


@contextmanager
def stock_passes_forbidden(program):
    passes = XNNPACKPassManager(program).passes
    assert len(passes) == 17
    with ExitStack() as stack:
        for each in passes:
            ran = AssertionError(f"{each.__name__} ran")
            stack.enter_context(mock.patch.object(each, "call", side_effect=ran))
        yield


def lower_by_rules(program, inputs, delegate=partition):
    with xnnpack_rules.installed(), stock_passes_forbidden(program):
        return lower(program, inputs, delegate)


def compare(program, inputs, delegate=partition, tolerance=0.0):
    stock, ours = lower(program, inputs, delegate), lower_by_rules(program, inputs, delegate)
    pairs = zip(ours.outputs, stock.outputs, strict=True)
    print(
        f"\noperators {stock.operators} -> {ours.operators},",
        f"XNNPACK nodes {stock.nodes.total()} -> {ours.nodes.total()},",
        f"largest difference {max((a - b).abs().max() for a, b in pairs):.1e}",
    )
    assert all(output.float().std() > 1e-3 for output in stock.outputs)
    torch.testing.assert_close(ours.outputs, stock.outputs, rtol=0, atol=tolerance)
    assert ours.operators <= stock.operators
    assert ours.nodes.total() <= stock.nodes.total(), (ours.nodes, stock.nodes)
    return ours


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def mobilenet():
    """MobileNet V3 Small up to its fourth block, which covers all its ops."""
    blocks, width = mobilenetv3._mobilenet_v3_conf("mobilenet_v3_small")
    model = mobilenetv3.MobileNetV3(blocks[:4], width, num_classes=10)
    return model, (torch.randn(1, 3, 64, 64),)


def transformer():
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
    return nn.TransformerEncoder(layer, 1), (torch.randn(2, 8, 32),)


@pytest.mark.parametrize("quantization", [None, PER_CHANNEL], ids=["float", "quantized"])
@pytest.mark.parametrize("make", [mobilenet, transformer])
def test_model(make, quantization):
    model, inputs = make()
    compare(export(model, inputs, quantization), inputs)


def mobilenet_v2():
    return torchvision.models.mobilenet_v2(num_classes=10), (torch.randn(1, 3, 64, 64),)


@pytest.mark.slow
@pytest.mark.parametrize("quantization", [None, PER_CHANNEL], ids=["float", "quantized"])
@pytest.mark.parametrize("make", [mobilenet_v2, transformer])
def test_whole_model_in_one_step(make, quantization):
    model, inputs = make()
    compare(export(model, inputs, quantization), inputs, transform_and_lower)


def test_the_stock_passes_come_back():
    with xnnpack_rules.installed():
        program = export(nn.Tanh(), (torch.randn(3),))
    with stock_passes_forbidden(program), pytest.raises(Exception, match="RemoveCloneOps"):
        partition(program)


def test_the_rules_are_formatted_and_true(run):
    run("fmt", "--check", *xnnpack_rules.RULES)
    # The command cannot supply the host's function that `activations` calls.
    files = [file for file in xnnpack_rules.RULES if file.stem != "activations"]
    done = run("check", *files, "--tries=1000")
    assert "warning" not in done.stdout + done.stderr


def conv(channels=4, kernel=3, **settings):
    return nn.Conv2d(
        4, channels, kernel, **{"padding": "same" if kernel % 2 == 0 else 1} | settings
    )


def around_convs(body):
    return Function(body, a=conv(), b=conv(), c=conv())


IMAGE, SIGNAL, ROWS = (2, 4, 6, 5), (2, 4, 7), (3, 4)


def signal_layers():
    return nn.Sequential(
        nn.Conv1d(4, 6, 3, 2, 1), nn.BatchNorm1d(6), nn.ReLU(), nn.Conv1d(6, 6, 2, groups=6)
    )


def wide_cat():
    return around_convs(lambda m, x: torch.cat([m.a(x), x, m.b(x)] * 4, 1))


def two_outputs():
    return around_convs(lambda m, x: (h := m.a(x).relu(), m.b(h) + m.c(x)))


def as_integers(x):
    return torch.ops.quantized_decomposed.quantize_per_tensor(x, 0.02, 0, -128, 127, torch.int8)


def copies(m, x):
    last = m.a(x).to(memory_format=torch.channels_last)
    return m.c(m.b(last).to(memory_format=torch.contiguous_format))


# The model, the shape of its input, and how it is quantized.
SMALL = {
    "conv1d": (signal_layers, SIGNAL, None),
    "conv1d per tensor": (signal_layers, SIGNAL, PER_TENSOR),
    "conv1d per channel": (signal_layers, SIGNAL, PER_CHANNEL),
    "transposed with norm": (
        lambda: nn.Sequential(nn.ConvTranspose2d(4, 6, 2, 2), nn.BatchNorm2d(6)),
        IMAGE,
        None,
    ),
    "wide cat": (wide_cat, IMAGE, None),
    "wide cat quantized": (wide_cat, IMAGE, PER_TENSOR),
    "pad quantized": (
        lambda: nn.Sequential(conv(kernel=2), nn.ReLU(), conv(kernel=2)),
        IMAGE,
        PER_CHANNEL,
    ),
    "prelu": (lambda: nn.Sequential(nn.PReLU(), conv(), nn.PReLU(4)), IMAGE, None),
    "resize and pool": (
        lambda: nn.Sequential(
            nn.Upsample(scale_factor=2, mode="bilinear"), nn.MaxPool2d(2), nn.AvgPool2d(2)
        ),
        IMAGE,
        None,
    ),
    "max": (
        lambda: around_convs(lambda m, x: (m.a(x).max(2, True)[0], m.b(x).max(3, True)[0])),
        IMAGE,
        None,
    ),
    "clones": (
        lambda: around_convs(lambda m, x: (m.b(m.a(x).clone()).clone(), x.clone())),
        IMAGE,
        None,
    ),
    "clones quantized": (lambda: around_convs(lambda m, x: m.b(m.a(x).clone())), IMAGE, PER_TENSOR),
    "two outputs": (two_outputs, IMAGE, None),
    "two outputs quantized": (two_outputs, IMAGE, PER_CHANNEL),
    "dynamic quantization": (
        lambda: nn.Sequential(conv(), conv(), nn.Flatten(), nn.Linear(120, 3)),
        IMAGE,
        DYNAMIC,
    ),
    "integer output": (lambda: around_convs(lambda m, x: as_integers(m.a(x))), IMAGE, None),
    "attention": (
        lambda: Function(
            lambda x: functional.scaled_dot_product_attention(x, x, x, torch.ones(6, 6).tril())
        ),
        IMAGE,
        None,
    ),
    "activated sum": (lambda: around_convs(lambda m, x: functional.relu6(m.a(x) + x)), IMAGE, None),
    "mixed layouts": (
        lambda: Function(
            lambda m, x: (m.a(x).permute(0, 1, 3, 2)[:, 1:] * 2, x - m.a(x), m.a(x) * m.s),
            a=conv(),
            s=torch.randn(1, 4, 1, 1),
        ),
        IMAGE,
        None,
    ),
    "copies": (lambda: around_convs(copies), IMAGE, None),
}


# These add little to the others.
SLOW = {"conv1d per tensor", "wide cat", "two outputs quantized"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in SMALL]
)
def test_small_model(name):
    make, shape, quantization = SMALL[name]
    inputs = (torch.randn(shape),)
    compare(export(make(), inputs, quantization), inputs)


@pytest.mark.parametrize("shape", [ROWS, SIGNAL, IMAGE], ids=str)
def test_batch_norm_alone(shape):
    """The stock pass computes the new weights in doubles."""
    norm = nn.BatchNorm2d(4) if shape == IMAGE else nn.BatchNorm1d(4)
    inputs = (torch.randn(shape),)
    compare(export(nn.Sequential(nn.Tanh(), norm), inputs), inputs, tolerance=1e-6)


@pytest.mark.parametrize("quantization", [None, DYNAMIC], ids=["float", "dynamic"])
def test_decomposed_linear(quantization):
    model = nn.Sequential(nn.Linear(7, 8), nn.ReLU(), nn.Linear(8, 3, bias=False))
    inputs = (torch.randn(SIGNAL),)
    ours = compare(export(model, inputs, quantization), inputs, partition_decomposed)
    assert ours.nodes["XNNFullyConnected"] == 2


def test_pool_with_indices():
    """Only a program that is delegated whole, with no partitioner, has one."""

    def delegate(program):
        lowered = to_backend("XnnpackBackend", to_edge(program).exported_program(), [])
        return to_edge(torch.export.export(lowered, inputs))

    inputs = (torch.randn(IMAGE),)
    compare(export(nn.MaxPool2d(2), inputs), inputs, delegate)


@pytest.mark.parametrize("quantization", [None, PER_CHANNEL], ids=["float", "quantized"])
def test_weights_go_to_their_file(quantization):
    def external_weights():
        pte = partition(program).to_executorch()
        return {name: sorted(held) for name, held in pte._named_data.external_data.items()}

    inputs = (torch.randn(SIGNAL),)
    program = export(nn.Sequential(nn.Conv1d(4, 4, 1), nn.Linear(7, 3)), inputs, quantization)
    for node in program.graph.find_nodes(op="placeholder")[:-1]:
        node.meta["custom"] = {"delegate_constant_tag": "weights"}
    stock = external_weights()
    with xnnpack_rules.installed():
        assert external_weights() == stock
    assert stock["weights"]


def test_channels_last_input():
    inputs = (torch.randn(IMAGE).to(memory_format=torch.channels_last),)
    ours = compare(export(two_outputs(), inputs), inputs, transform_and_lower)
    assert not ours.nodes["XNNStaticTranspose"]


def test_dynamic_batch():
    model = Function(lambda m, x: m.b(m.a(x).relu().view(-1, 120)), a=conv(), b=nn.Linear(120, 3))
    shapes = (({0: torch.export.Dim("batch", max=8)},),)
    program = export(model, (torch.randn(IMAGE),), dynamic_shapes=shapes)
    compare(program, (torch.randn(5, *IMAGE[1:]),))


# Here the stock passes raise, or give other values than PyTorch.
BEYOND_STOCK = {
    "softmax of an image": (lambda: nn.Sequential(conv(), nn.Softmax(-1)), IMAGE),
    "two activations": (lambda: nn.Sequential(conv(), nn.Hardtanh(-1, 0.2), nn.ReLU()), IMAGE),
    "prelu of a signal": (
        lambda: Function(lambda m, x: functional.prelu(x, m.w), w=torch.randn(4)),
        SIGNAL,
    ),
}


@pytest.mark.parametrize("name", BEYOND_STOCK)
def test_against_pytorch(name):
    make, shape = BEYOND_STOCK[name]
    model, inputs = make(), (torch.randn(shape),)
    ours = lower_by_rules(export(model, inputs), inputs)
    torch.testing.assert_close(ours.outputs, [model(*inputs)])


def test_four_bit_groups():
    model = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 8))
    config = Int8DynamicActivationIntxWeightConfig(
        weight_dtype=torch.int4, weight_granularity=PerGroup(32)
    )
    quantize_(model, config)
    inputs = (torch.randn(2, 3, 32),)
    compare(export(model, inputs), inputs)
