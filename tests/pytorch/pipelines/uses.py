"""What people do with an exported program, and with a compiled module. Each gives an `Answer`."""

import io
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import executorch.kernels.quantized  # noqa: F401  For what no delegate takes of a quantized model.
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch.utils._pytree import tree_leaves

from pipelines.models import cast
from pipelines.quantization import quantize
from python_checks import calls

# Scalar kernels and an unoptimised wrapper take the C++ compiler much less time.
QUICK_INDUCTOR = {
    "cpp.vec_isa_ok": False,
    "compile_threads": 1,
    "aot_inductor.compile_wrapper_opt_level": "O0",
}


@dataclass(frozen=True)
class Answer:
    tensors: list[torch.Tensor]
    partitions: int = 0
    quantized_weights: int = 0


def call(module, subject, inputs=None):
    args, kwargs = inputs or subject.inputs()
    with torch.no_grad():
        return Answer(tree_leaves(module(*args, **kwargs)))


def call_widened(module, subject):
    dtype = torch.float32 if subject.form == "half" else torch.float64
    return call(module.to(dtype), subject, cast(subject.inputs(), dtype))


def backward(module, subject):
    args, kwargs = subject.inputs()
    outputs = tree_leaves(module(*args, **kwargs))
    torch.manual_seed(0)
    loss = sum((output * torch.randn(output.shape)).sum() for output in outputs)
    gradients = torch.autograd.grad(loss, [*module.parameters()], materialize_grads=True)
    # As one tensor, since a gradient that cancels to zero has no scale of its own.
    return Answer([*outputs, torch.cat([gradient.flatten() for gradient in gradients])])


def own_module(program):
    """`module()` shares its parameters with the program, which the next use needs unchanged."""
    module = program.module()
    for part in module.modules():
        for name, old in part.named_parameters(recurse=False, remove_duplicate=False):
            setattr(part, name, torch.nn.Parameter(old.detach().clone(), old.requires_grad))
    return module


def module(program, subject):
    return call(program.module(), subject)


def to_dtype(program, subject):
    return call_widened(own_module(program), subject)


def reloaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    return torch.export.load(file)


def save_and_load(program, subject):
    return module(reloaded(program), subject)


def decompose(program, subject):
    return module(program.run_decompositions(), subject)


def unflatten(program, subject):
    return call(torch.export.unflatten(program), subject)


def pt2e(program, subject):
    quantized = quantize(own_module(program), *subject.inputs())
    weights = calls(quantized).count("dequantize_per_channel")
    return Answer(call(quantized, subject).tensors, quantized_weights=weights)


def aot_inductor(program, subject):
    with tempfile.TemporaryDirectory() as folder:
        package = torch._inductor.aoti_compile_and_package(
            program, package_path=f"{folder}/model.pt2", inductor_configs={**QUICK_INDUCTOR}
        )
        return call(torch._inductor.aoti_load_package(package), subject)


def portable(program, subject, passes=None):
    return _in_executorch(program, subject, passes, None)


def xnnpack(program, subject, passes=None):
    return _in_executorch(program, subject, passes, [XnnpackPartitioner()])


def _in_executorch(program, subject, passes, partitioner):
    edge = to_edge_transform_and_lower(program, transform_passes=passes, partitioner=partitioner)
    partitions = calls(edge.exported_program()).count("executorch_call_delegate")
    pte = edge.to_executorch().buffer
    # A kernel that rejects its operands may abort the process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        outputs = child.submit(_execute, pte, tree_leaves(subject.inputs())).result()
    return Answer(outputs, partitions)


def _execute(pte, inputs):
    program = Runtime.get().load_program(pte)
    return [output.clone() for output in program.load_method("forward").execute(inputs)]
