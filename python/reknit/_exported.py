"""What an `ExportedProgram` holds beside its graph: its signature and its weights."""

import copy
import dataclasses
from collections.abc import Container
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram
from torch.export.exported_program import (
    _common_getitem_elimination_pass,
    _create_graph_module_for_export,
)
from torch.export.graph_signature import (
    ConstantArgument,
    ExportGraphSignature,
    InputKind,
    InputSpec,
    OutputKind,
    TensorArgument,
)

from reknit._deferred import deferred_module
from reknit._dialect import Dialect
from reknit._examples import Examples
from reknit._modules import gather
from reknit._native import StateKind
from reknit._reader import Reading, Weight
from reknit._submodules import repair_modules
from reknit._tags import tags_of
from reknit._writer import Written

_KINDS = {
    InputKind.PARAMETER: StateKind.PARAMETER,
    InputKind.BUFFER: StateKind.BUFFER,
    InputKind.CONSTANT_TENSOR: StateKind.CONSTANT,
}
_SPEC_KINDS = {kind: spec for spec, kind in _KINDS.items()} | {
    StateKind.TRANSIENT_BUFFER: InputKind.BUFFER
}
_MUTATIONS = (
    OutputKind.BUFFER_MUTATION,
    OutputKind.PARAMETER_MUTATION,
    OutputKind.USER_INPUT_MUTATION,
)
# Where an archive keeps the tags of placeholders, for which it has no other slot.
_VALUE_TAGS = "reknit_value_tags"


def read_program(
    program: ExportedProgram, dialect: Dialect, writing_ops: Container[str] = ()
) -> Reading:
    module, signature = program.graph_module, program.graph_signature
    placeholders = module.graph.find_nodes(op="placeholder")
    tensors = {**module.state_dict(keep_vars=True), **program.constants, **program.state_dict}
    lifted = {
        node.name: Weight(
            StateKind.TRANSIENT_BUFFER if spec.persistent is False else _KINDS[spec.kind],
            spec.target,
            tensors[spec.target],
        )
        for node, spec in zip(placeholders, signature.input_specs, strict=True)
        if spec.kind in _KINDS
    }
    examples = Examples(module)
    examples.ranges = program.range_constraints
    reading = Reading(module, examples, dialect, lifted, writing_ops=writing_ops)
    if program.dialect != "TRAINING":
        reading.mirror.mark_functional()

    saved_tags = module.meta.get("custom", {}).get(_VALUE_TAGS, {})
    for node in placeholders:
        if node.name in saved_tags:
            reading.tag(node, saved_tags[node.name] | (tags_of(node) or {}))

    user_inputs = {node.name: node for node in placeholders if node.name not in lifted}
    state = {lifted[node.name].path: node for node in placeholders if node.name in lifted}
    for position, spec in enumerate(signature.output_specs):
        if spec.kind == OutputKind.TOKEN:
            reading.mirror.mark_token(position)
        elif spec.kind == OutputKind.GRADIENT_TO_PARAMETER:
            reading.mirror.mark_gradient(position)
        elif spec.kind in _MUTATIONS:
            holders = user_inputs if spec.kind == OutputKind.USER_INPUT_MUTATION else state
            reading.mirror.mark_mutation(position, reading.values[holders[spec.target]])
    reading.audit()
    return reading


def rebuild_program(
    program: ExportedProgram, written: Written, dialect: Dialect
) -> ExportedProgram:
    graph = written.graph
    inputs, state_dict, constants = _rebuild_inputs(program, written)
    outputs = [
        dataclasses.replace(spec, arg=_argument_for(output, spec.arg))
        for spec, output in zip(
            program.graph_signature.output_specs, graph.output_node().args[0], strict=True
        )
    ]
    state = {spec.arg.name for spec in inputs if spec.kind != InputKind.USER_INPUT}
    root = torch.nn.Module()
    gather(root, program.graph_module, graph, written.attributes)
    result = _Shell(
        {},
        fx.Graph(),
        ExportGraphSignature(inputs, outputs),
        state_dict,
        dict(program.range_constraints),
        repair_modules(program, written, state),
        program.example_inputs,
        constants,
        verifiers=dialect.verifiers(program),
    )
    # If a graph cannot be spelled in Python, PyTorch warns, and lends it to a module without code.
    has_code = program.graph.owning_module is program.graph_module
    make_module = deferred_module if has_code else _create_graph_module_for_export
    graph.set_codegen(fx.CodeGen())
    result.fill(make_module(root, graph))
    result._guards_code = list(program._guards_code)
    meta = result.graph_module.meta
    meta.update(program.graph_module.meta)
    placeholders = graph.find_nodes(op="placeholder")
    if tags := {node.name: node.meta["custom"] for node in placeholders if node.meta.get("custom")}:
        custom = meta.get("custom", {})
        meta["custom"] = {**custom, _VALUE_TAGS: custom.get(_VALUE_TAGS, {}) | tags}
    return result


class _Shell(ExportedProgram):
    """A program that gets its module afterwards.

    PyTorch's constructor would generate the module's code, and search it for guards that we have.
    """

    def validate(self) -> None:
        """There is nothing to verify yet."""

    def fill(self, module: fx.GraphModule) -> None:
        """Makes it an `ExportedProgram` like any other, and as well verified."""
        _common_getitem_elimination_pass(module, self.graph_signature, self.module_call_graph)
        self._graph_module = module
        self.__class__ = ExportedProgram
        self.validate()


def _argument_for(output: Any, old: Any) -> Any:
    if isinstance(output, fx.Node):
        return dataclasses.replace(old, name=output.name)
    return ConstantArgument(old.name, output)


def _rebuild_inputs(
    program: ExportedProgram, written: Written
) -> tuple[list[InputSpec], dict[str, Any], dict[str, Any]]:
    old_specs = dict(
        zip(
            program.graph.find_nodes(op="placeholder"),
            program.graph_signature.input_specs,
            strict=True,
        )
    )
    state_dict, constants = dict(program.state_dict), dict(program.constants)
    specs = []
    for node in written.graph.find_nodes(op="placeholder"):
        weight = written.weights.get(node)
        if weight is None:
            old = old_specs[written.copies[node]]
            specs.append(dataclasses.replace(old, arg=copy.copy(old.arg)))
            continue
        kind, path, tensor = weight
        persistent = {StateKind.BUFFER: True, StateKind.TRANSIENT_BUFFER: False}.get(kind)
        specs.append(InputSpec(_SPEC_KINDS[kind], TensorArgument(node.name), path, persistent))
        (state_dict if kind == StateKind.PARAMETER or persistent else constants)[path] = tensor
    held = {spec.target for spec in program.graph_signature.input_specs}
    for dropped in held - {spec.target for spec in specs}:
        state_dict.pop(dropped, None)
        constants.pop(dropped, None)
    return specs, state_dict, constants
