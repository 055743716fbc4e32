"""Mirrors an FX graph in the engine, in one walk."""

import functools
import operator
from collections.abc import Container, Mapping
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.export._unlift import GuardsFn

from reknit import _native
from reknit._dialect import Dialect, name_of, op_named, ops_with_base
from reknit._examples import UNKNOWN, Examples
from reknit._modes import Exposure, Modes, changes_level
from reknit._native import (
    MAIN,
    Block,
    Candidates,
    Error,
    Gradients,
    Guarantee,
    Seal,
    StateKind,
    Value,
)
from reknit._reach import Reach, is_foreign
from reknit._tags import Tags, tags_of
from reknit._torch_level import PREVIOUS, TYPE_QUERIES, Step, call_steps, module_steps
from reknit._tracing import is_pytorchs, observe
from reknit._untyped import call_by_name, module_by_kind
from reknit._weights import Weights

Results = int | tuple[int, ...]
"""The index of a call's one result, or those of the sequence that it returns."""


class Weight(NamedTuple):
    """A tensor that the program holds."""

    kind: StateKind
    path: str
    tensor: torch.Tensor


_CONTROL_FLOW = frozenset(
    f"torch.ops.higher_order.{name}"
    for name in [
        "cond",
        "map_impl",
        "scan",
        "while_loop",
        "wrap_with_autocast",
        "wrap_with_set_grad_enabled",
    ]
)
_FUNCTIONALIZERS = (
    "torch.ops.higher_order.auto_functionalized",
    "torch.ops.higher_order.auto_functionalized_v2",
)
_WRITING_OPERATORS = frozenset(
    [
        "call",
        "delitem",
        "iadd",
        "iand",
        "iconcat",
        "ifloordiv",
        "ilshift",
        "imatmul",
        "imod",
        "imul",
        "ior",
        "ipow",
        "irshift",
        "isub",
        "itruediv",
        "ixor",
        "setitem",
    ]
)

# The state that stands for every tensor that unknown code may hold. No attribute has such a path.
_UNSEEN = "<unseen>"


class Reading:
    """A mirror of a module's graph, and what it takes to turn the mirror into FX again."""

    def __init__(
        self,
        module: fx.GraphModule,
        examples: Examples,
        dialect: Dialect,
        lifted: Mapping[str, Weight] | None = None,
        *,
        live_weights: bool = False,
        trust_names: bool = False,
        writing_ops: Container[str] = (),
    ) -> None:
        """`lifted` is by placeholder. With `live_weights`, attributes are no more than inputs.

        With `trust_names`, a call that has no example is judged by its name. That tells what it
        does to memory, but not whether it is random, so such a mirror must not be rewritten.

        `writing_ops` are those that rules may match inside `auto_functionalized`.
        """
        self.module, self.examples, self.dialect = module, examples, dialect
        self.mirror = _native.Mirror(examples.spell_size)
        if dialect.core:
            self.mirror.mark_core(dialect.copying_views)
        for op in dialect.preserved:
            self.mirror.mark_preserved(name_of(op))
        self.values = self.mirror.values
        self.graphs: dict[int, fx.GraphModule] = {}  # By block.
        self.inputs: dict[int, fx.Node] = {}  # Placeholders, and `get_attr` of tensors.
        self.weights: dict[int, Weight] = {}
        self.picks: set[fx.Node] = set()  # Nodes that only pick among the results of a call.
        self.projections: dict[int, fx.Node] = {}  # The pick that first names a result.
        # One node may become a chain of calls. Of those, only the last stands for the node.
        self.inner_steps: set[int] = set()
        self.earlier_steps: dict[int, int] = {}
        self.pinned: set[fx.Node] = set()  # Calls that must run in their own mode.
        self.volatile: set[fx.Node] = set()  # `get_attr` of what unknown code can get at.
        self.tags = Tags()
        self._reader = _native.Reader(self.mirror)
        self._lifted = lifted or {}
        self._live_weights = live_weights
        self._trust_names = trust_names
        self._writing_ops = writing_ops
        self._storages = Weights()
        self._attributes: dict[str, int] = {}
        self._reach = Reach(_unknown_code(module))
        autocast = torch._C._is_any_autocast_enabled()
        self._read_block(module, MAIN, Exposure.MOVES if autocast else Exposure.OPEN)

    def audit(self, *, checks_dtypes: bool = False) -> None:
        """Ends the reading. `checks_dtypes` says that the result will reject other inputs."""
        guarantee = Guarantee.INPUT_DTYPES if checks_dtypes else Guarantee.INPUT_SIZES
        gradients = Gradients.POSSIBLY
        if self.examples.guarded:
            examples = map(self.examples.of, self.module.graph.nodes)
            trains = any(getattr(example, "requires_grad", False) for example in examples)
            guarantee = Guarantee.INPUT_STRIDES
            if trains:
                gradients = Gradients.SURELY
            elif not torch.is_grad_enabled():
                gradients = Gradients.NEVER
        self.mirror.audit(self.dialect.guarantee or guarantee, self.dialect.gradients or gradients)

    def _read_block(self, module: fx.GraphModule, block: Block, outer: Exposure) -> None:
        self.graphs[block.index] = module
        graph, values = module.graph, self.values
        modes = Modes(graph, self.examples, outer)
        for node in graph.nodes:
            results: Results | None
            if node.target is operator.getitem or node.target is getattr:
                results = self._project(node)
                if results is None:
                    results = self._read_call(node, module, block, modes)
                else:
                    self.picks.add(node)
                    modes.note(node, may_alias=True)
            elif node.op == "placeholder":
                results = self._read_placeholder(node, block)
            elif node.op == "get_attr":
                results = self._read_attribute(node, module, block)
            elif node.op == "output":
                leaves: list[Any] = []
                fx.node.map_aggregate(node.args[0], leaves.append)
                self._reader.set_outputs(block, leaves)
                continue
            else:
                results = self._read_call(node, module, block, modes)
            if results is not None:
                values[node] = results
                if tags := tags_of(node):
                    self.tag(node, tags)

    def tag(self, node: fx.Node, tags: dict[str, Any]) -> None:
        results = self.values[node]
        for value in (results,) if isinstance(results, int) else results:
            self.tags.note(value, tags)
            self._reader.set_tags(value, tags)

    def _project(self, node: fx.Node) -> Results | None:
        """The results of another call that the node picks out, if that is what it does."""
        holder, key = node.args[:2]
        results = self.values.get(holder) if isinstance(holder, fx.Node) else None
        if not isinstance(results, tuple):
            return None
        if isinstance(key, str):
            fields = getattr(self.examples.of(holder), "__match_args__", ())
            key = fields.index(key) if key in fields else None
        if isinstance(key, int):
            self.projections.setdefault(results[key], node)
            return results[key]
        return results[key] if isinstance(key, slice) and len(node.all_input_nodes) == 1 else None

    def _read_placeholder(self, node: fx.Node, block: Block) -> int:
        example = self.examples.of(node)
        value = self._reader.add_input(block, node.name, example)
        self.inputs[value] = node
        if block is MAIN and node.name in self._lifted:
            self._hold(value, self._lifted[node.name])
        return value

    def _hold(self, value: int, weight: Weight) -> None:
        self.weights[value] = weight
        if not self._live_weights:
            self._reader.set_state(value, *weight[:2], *self._storages.lend(weight.tensor))

    def _read_attribute(
        self, node: fx.Node, module: fx.GraphModule, block: Block
    ) -> Results | None:
        attribute = _fetch(module, node)
        if isinstance(attribute, fx.GraphModule) and all(map(_is_control_flow, node.users)):
            return None
        if block is not MAIN or not isinstance(attribute, torch.Tensor):
            return self._reader.add_opaque(block, "get_attr", node, (), {}, self.examples.of(node))
        if attribute in self._reach:
            self.volatile.add(node)
            example = self.examples.of(node)
            return self._reader.add_opaque(block, "get_attr", node, self._unseen, {}, example)
        value = self._attribute_input(node.target, attribute, self.examples.of(node))
        self.inputs.setdefault(value, node)
        return value

    def _attribute_input(self, path: str, tensor: torch.Tensor, example: Any = UNKNOWN) -> int:
        if path not in self._attributes:
            value = self._reader.add_input(MAIN, path, tensor if example is UNKNOWN else example)
            self._attributes[path] = value
            self._hold(value, Weight(_kind_of(self.module, path, tensor), path, tensor))
        return self._attributes[path]

    @functools.cached_property
    def _unseen(self) -> tuple[Value, ...]:
        """What unknown code may write to, and return, besides its operands."""
        state = chain(self.module.named_parameters(), self.module.named_buffers())
        held = [(_UNSEEN, torch.empty(1)), *(each for each in state if each[1] in self._reach)]
        return tuple(Value(self._attribute_input(*each)) for each in held)

    def _read_call(
        self, node: fx.Node, module: fx.GraphModule, block: Block, modes: Modes
    ) -> Results:
        exposure = modes.exposure(node)
        if node.op == "call_module":
            return self._read_module_call(node, _fetch(module, node), block, modes)
        example = self.examples.of(node)
        target, args, kwargs = self.dialect.read(node.target, node.args, node.kwargs)
        name = f"Tensor.{target}" if node.op == "call_method" else _name_of(target)
        if name in _CONTROL_FLOW:
            args = fx.map_arg(args, lambda operand: self._block_or_node(operand, module, exposure))
            modes.note(node, may_alias=True)
            return self._reader.add_opaque(block, name, node, args, kwargs, example)

        if name in _FUNCTIONALIZERS and (inner := _name_of(args[0])) in self._writing_ops:
            modes.note(node, may_alias=True)
            return self._reader.add_opaque(block, name, node, (inner, *args[1:]), kwargs, example)
        if exposure is not Exposure.HIDDEN or _needs_its_op(self._may_be(node, name), example):
            moves_only = exposure is Exposure.MOVES
            add = self._reader.add_call
            results = add(block, op_named(name), node, args, kwargs, example, moves_only)
            if results is None and not isinstance(target, torch._ops.OpOverload):
                results = self._add_steps(call_steps(node, self.examples), node, block, moves_only)
            if results is not None:
                if exposure is Exposure.HIDDEN:
                    modes.note(node, may_alias=True)
                return results

        seal = self._seal(node, target, self._may_be(node, name))
        modes.note(node, may_alias=seal is not Seal.FRESH)
        if seal is not None:
            return self._add_sealed(node, node.args, seal, block, exposure)
        if handed_over := list(modes.handed_over(node)):
            args = (*args, handed_over)
        if block is MAIN and _runs_unknown_code(node, self.examples):
            args = (*args, self._unseen)
        return self._reader.add_opaque(block, name, node, args, kwargs, example)

    def _read_module_call(
        self, node: fx.Node, callee: torch.nn.Module, block: Block, modes: Modes
    ) -> Results:
        example, exposure = self.examples.of(node), modes.exposure(node)
        if _only_checks_inputs(node, callee):
            return self._reader.add_opaque(block, "call_module", node, (), {}, None)
        own = is_pytorchs(callee)
        known = block is MAIN and example is not UNKNOWN and own
        held = {**dict(callee.named_parameters()), **dict(callee.named_buffers())}
        weights = {
            name: Value(self._attribute_input(f"{node.target}.{name}", tensor))
            for name, tensor in (held.items() if block is MAIN else ())
        }
        # A weight that is a plain attribute is in no list, and so cannot be followed.
        listed = all(getattr(callee, name, None) is held.get(name) for name in ("weight", "bias"))
        simple = len(node.args) == 1 and not node.kwargs
        if known and listed and simple and exposure is not Exposure.HIDDEN:
            steps = module_steps(callee, node.args[0], weights.get)
            results = self._add_steps(steps, node, block, exposure is Exposure.MOVES)
            if results is not None:
                return results
        args = (*node.args, list(weights.values()))
        seal = self._observe(callee, node) if known else None
        if example is UNKNOWN and self._trust_names:
            seal = module_by_kind(callee)
        modes.note(node, may_alias=seal is not Seal.FRESH)
        if seal is not None:
            return self._add_sealed(node, args, seal, block, exposure)
        if block is MAIN and not own:
            args = (*args, self._unseen)
        return self._reader.add_opaque(block, "call_module", node, args, node.kwargs, example)

    def _add_sealed(
        self, node: fx.Node, args: tuple[Any, ...], seal: Seal, block: Block, exposure: Exposure
    ) -> Results:
        if exposure is not Exposure.OPEN:
            self.pinned.add(node)
        return self._reader.add_sealed(block, node, args, node.kwargs, self.examples.of(node), seal)

    def _add_steps(
        self, steps: list[Step], node: fx.Node, block: Block, moves_only: bool
    ) -> Results | None:
        results: Any = None
        for step in steps:
            base, args, kwargs = step
            earlier = results
            if args and args[0] is PREVIOUS:
                args = (Value(earlier), *args[1:])
            example = self.examples.of(node) if step is steps[-1] else ...
            ops = ops_with_base(base)
            results = self._reader.add_call(block, ops, node, args, kwargs, example, moves_only)
            if results is None:
                break
            if step is not steps[-1]:
                self.inner_steps.add(results)
            if earlier is not None:
                self.earlier_steps[results] = earlier
        return results  # type: ignore[no-any-return]

    def _block_or_node(
        self, operand: fx.Node, module: fx.GraphModule, exposure: Exposure
    ) -> Block | fx.Node:
        if operand in self.values:
            return operand
        block = self.mirror.add_block(operand.target)
        self._read_block(_fetch(module, operand), block, exposure)
        return block

    def _may_be(self, node: fx.Node, name: str) -> Candidates:
        """The ops that a call may stand for."""
        if (exact := op_named(name)) or isinstance(node.target, torch._ops.OpOverload):
            return exact
        steps = call_steps(node, self.examples)
        return ops_with_base(steps[-1].base) if steps else exact

    def _examples_in(self, node: fx.Node) -> tuple[Any, Any]:
        def example(operand: fx.Node) -> Any:
            found = self.examples.of(operand)
            weight = self.weights.get(self.values.get(operand))  # type: ignore[arg-type]
            return weight.tensor if found is UNKNOWN and weight else found

        return fx.map_arg(node.args, example), fx.map_arg(node.kwargs, example)

    def _seal(self, node: fx.Node, target: Any, ops: Candidates) -> Seal | None:
        """For a call that the engine has no op for, or that is hidden. None unless it is pure."""
        operands = [self.examples.of(operand) for operand in node.all_input_nodes]
        if self.examples.of(node) is UNKNOWN:
            return call_by_name(node, self.examples) if self._trust_names else None
        if changes_level(target):
            return Seal.VIEW
        if node.kwargs.get("requires_grad"):
            return None
        query = node.args[1] if target is getattr else target
        if operands and isinstance(operands[0], torch.Tensor) and isinstance(query, str):
            if query in TYPE_QUERIES:
                return Seal.FRESH
            target = getattr(torch.Tensor, query, None) if node.op == "call_method" else None
        home, name = getattr(target, "__module__", None), getattr(target, "__name__", "")
        if home in ("_operator", "math") and name != "call" and all(map(_is_numeric, operands)):
            return Seal.FRESH
        in_place = name in _WRITING_OPERATORS if home == "_operator" else name.endswith("_")
        if in_place or not is_pytorchs(target):
            return None
        seal = self._observe(target, node)
        # `reshape` copies its example, but may be a view of a tensor with other strides.
        return Seal.VIEW if seal is Seal.FRESH and ops and ops.may_alias else seal

    def _observe(self, callee: Any, node: fx.Node) -> Seal | None:
        return observe(callee, *self._examples_in(node), self.examples.of(node))


_name_of = functools.lru_cache(maxsize=4096)(name_of)


def _is_numeric(example: Any) -> bool:
    if isinstance(example, tuple):
        return all(map(_is_numeric, example))
    return isinstance(example, int | float | torch.SymInt | torch.SymFloat | torch.SymBool)


def _needs_its_op(ops: Candidates, example: Any) -> bool:
    """No seal says that a call reshapes in place or tells an offset, and neither heeds any mode."""
    return ops.may_reshape or (ops.may_see_storage and _is_numeric(example))


def _runs_unknown_code(node: fx.Node, examples: Examples) -> bool:
    """For a function or a method. An op's schema tells all that it does to memory."""
    if node.op == "call_function":
        return node.target is operator.call or is_foreign(node.target)
    owner = examples.of(node.args[0]) if isinstance(node.args[0], fx.Node) else node.args[0]
    return not hasattr(torch.Tensor, node.target) if owner is UNKNOWN else is_foreign(type(owner))


def _unknown_code(module: fx.GraphModule) -> list[Any]:
    """The unknown functions and modules that the graph calls, and the objects that it hands on."""
    graph = module.graph
    targets = {node.target for node in graph.nodes if node.op == "call_function"}
    modules = (_fetch(module, node) for node in graph.find_nodes(op="call_module"))
    objects = (_fetch(module, node) for node in graph.find_nodes(op="get_attr"))
    return [
        *filter(is_foreign, targets),
        *(each for each in modules if not is_pytorchs(each) and type(each) is not GuardsFn),
        *(each for each in objects if not isinstance(each, torch.Tensor | fx.GraphModule)),
    ]


def _is_control_flow(node: fx.Node) -> bool:
    return node.op == "call_function" and _name_of(node.target) in _CONTROL_FLOW


def _only_checks_inputs(node: fx.Node, callee: torch.nn.Module) -> bool:
    """`ExportedProgram.module()` starts with such a call. No rewrite replaces its operands."""
    return type(callee) is GuardsFn and all(n.op == "placeholder" for n in node.all_input_nodes)


def _fetch(module: fx.GraphModule, node: fx.Node) -> Any:
    try:
        return operator.attrgetter(node.target)(module)
    except AttributeError:
        raise Error(f"{node.name}: the module has no attribute `{node.target}`") from None


def _kind_of(module: fx.GraphModule, path: str, tensor: torch.Tensor) -> StateKind:
    if isinstance(tensor, torch.nn.Parameter):
        return StateKind.PARAMETER
    prefix, _, name = path.rpartition(".")
    owner = operator.attrgetter(prefix)(module) if prefix else module
    if name not in getattr(owner, "_buffers", ()):
        return StateKind.CONSTANT
    transient = name in owner._non_persistent_buffers_set
    return StateKind.TRANSIENT_BUFFER if transient else StateKind.BUFFER
