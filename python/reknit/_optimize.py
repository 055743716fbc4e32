"""One run of the engine on a program in memory."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar, Unpack

from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.export import ExportedProgram

from reknit._dialect import Dialect
from reknit._examples import Examples
from reknit._exported import read_program, rebuild_program
from reknit._guards import guard, input_checks, mode_checks
from reknit._host import Host
from reknit._modules import assemble, copy_hooks, transplant
from reknit._native import Error
from reknit._options import Choice, Options, Report, choose, deliver, load_pipeline
from reknit._reader import Reading
from reknit._submodules import note_lost_signatures
from reknit._tracing import trace_examples
from reknit._writer import write_graph

Program = TypeVar("Program", ExportedProgram, fx.GraphModule)


def optimize(
    program: Program, example_inputs: Sequence[Any] | None = None, **options: Unpack[Options]
) -> Program:
    """Rewrites a program until nothing more fires, and returns the result.

    The argument stays as it was, and the two share their weights. Parameters and buffers count as
    constant unless the program writes to them or `keep` names them.

    Args:
        program: An exported program, or a graph of ATen, Edge or torch-level calls.
        example_inputs: For a `GraphModule` whose nodes record no values, as after `symbolic_trace`.
            The result then rejects other sizes, dtypes, devices and plain numbers.
        **options: See `Options`.

    Raises:
        Error: For mistakes in the rules or the options, and if the rules loop.
    """
    check_program(program, example_inputs)
    optimizer = Optimizer(choose(options), options.get("on_report"))
    if isinstance(program, ExportedProgram):
        return optimizer.rewrite_program(program, dialect_of(program))
    return optimizer.rewrite_module(program, example_inputs)


def check_program(program: object, example_inputs: object) -> None:
    if not isinstance(program, ExportedProgram | fx.GraphModule):
        kind = type(program).__name__
        raise TypeError(
            f"expected an ExportedProgram or a GraphModule, not {kind}; see torch.export"
        )
    if isinstance(program, ExportedProgram) and example_inputs is not None:
        raise TypeError("an ExportedProgram records its own types, and takes no example_inputs")


def dialect_of(program: ExportedProgram | fx.GraphModule) -> Dialect:
    """No program is Edge's unless ExecuTorch is imported."""
    if "executorch.exir" in sys.modules:
        from reknit._edge import Edge, is_edge

        if is_edge(program):
            return Edge(program)
    return Dialect()


def _is_checked(reading: Reading) -> bool:
    """What Dynamo, `torch.export` and ExecuTorch have traced, they check themselves."""
    is_exported = "range_constraints" in vars(reading.module)
    return reading.examples.guarded or is_exported or reading.dialect.core


def _module_calls(module: fx.GraphModule) -> Counter[str]:
    return Counter(node.target for node in module.graph.find_nodes(op="call_module"))


class Optimizer:
    """Loaded rules, with a way to apply them for each kind of program."""

    def __init__(self, choice: Choice, on_report: Callable[[Report], object] | None) -> None:
        self.choice = choice
        self.pipeline = load_pipeline(choice)
        self._writing_ops = self.pipeline.writing_ops()
        self._on_report = on_report

    @classmethod
    def for_live_weights(cls, options: Options) -> "Optimizer":
        """Without `fold` unless it is asked for: a compiler does better with factories in sight."""
        choice = choose(options)
        if "fold" not in (*choice.only, *choice.enable):
            choice = replace(choice, disable=(*choice.disable, "fold"))
        return cls(choice, options.get("on_report"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.choice, None)

    def __deepcopy__(self, memo: object) -> "Optimizer":
        return self

    def read(
        self, program: ExportedProgram | fx.GraphModule, inputs: Sequence[Any] | None
    ) -> Reading:
        if isinstance(program, ExportedProgram):
            return read_program(program, dialect_of(program), self._writing_ops)
        examples = Examples(program, None if inputs is None else trace_examples(program, inputs))
        if not examples.cover_inputs:
            raise Error("the graph records no sizes or dtypes: pass example_inputs")
        reading = Reading(program, examples, dialect_of(program), writing_ops=self._writing_ops)
        reading.audit(checks_dtypes=inputs is not None or not _is_checked(reading))
        return reading

    def rewrite_program(self, program: ExportedProgram, dialect: Dialect) -> ExportedProgram:
        with unset_fake_temporarily():
            reading = read_program(program, dialect, self._writing_ops)
            report = self._run(reading)
            result = rebuild_program(program, write_graph(reading, lift_constants=True), dialect)
        report["notes"] += note_lost_signatures(program, result)
        deliver(report, self._on_report)
        return result

    def rewrite_module(
        self, module: fx.GraphModule, inputs: Sequence[Any] | None
    ) -> fx.GraphModule:
        with unset_fake_temporarily():
            reading = self.read(module, inputs)
            report = self._run(reading)
            written = write_graph(reading, lift_constants=False)
            result = assemble(module, written.graph, written.attributes)
        specialised = inputs is not None or (bool(report["fired"]) and not _is_checked(reading))
        checks = input_checks(module.graph, reading.examples) if specialised else []
        lost = _module_calls(module) - _module_calls(result)
        checks += mode_checks(module, lost.__contains__)
        guard(result, checks, weights=specialised)
        result.recompile()
        copy_hooks(module, result)
        deliver(report, self._on_report)
        return result

    def edit(self, module: fx.GraphModule, dialect: Dialect) -> bool:
        """Rewrites in place, and says whether anything changed. The caller recompiles.

        It treats no weight as constant.
        """
        with unset_fake_temporarily():
            reading = Reading(
                module, Examples(module), dialect, live_weights=True, writing_ops=self._writing_ops
            )
            reading.audit()
            report = self._run(reading)
            changes = bool(report["fired"] or dialect.respelled)
            if changes:
                written = write_graph(reading, lift_constants=False)
                transplant(module.graph, written.graph, written.copies, written.attributes)
        deliver(report, self._on_report)
        return changes

    def _run(self, reading: Reading) -> dict[str, Any]:
        return self.pipeline.run(reading.mirror, Host(reading))
