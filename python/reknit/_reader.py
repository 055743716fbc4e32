"""Mirrors an FX graph in the engine, in one walk."""

import functools
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import fx
from torch.export._unlift import GuardsFn

from reknit import _native
from reknit._dialect import Dialect, name_of
from reknit._examples import UNKNOWN, Examples
from reknit._native import MAIN, Block, Error, StateKind, Value
from reknit._tags import tags_of
from reknit._torch_level import PREVIOUS, TYPE_QUERIES, Step, call_steps, module_steps
from reknit._tracing import Behaviour, is_pytorchs, observe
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

_exact_op = functools.cache(_native.exact_op)
_overloads_of = functools.cache(_native.overloads_of)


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
    ) -> None:
        """`lifted` is by placeholder. With `live_weights`, attributes are no more than inputs.

        With `trust_names`, a call that has no example is judged by its name. That tells what it
        does to memory, but not whether it is random, so such a mirror must not be rewritten.
        """
        self.module, self.examples, self.dialect = module, examples, dialect
        self.mirror = _native.Mirror(examples.spell_size)
        if dialect.core:
            self.mirror.mark_core(dialect.copying_views)
        self.values = self.mirror.values
        self.graphs: dict[int, fx.GraphModule] = {}  # By block.
        self.inputs: dict[int, fx.Node] = {}  # Placeholders, and `get_attr` of tensors.
        self.weights: dict[int, Weight] = {}
        self.picks: set[fx.Node] = set()  # Nodes that only pick among the results of a call.
        self.projections: dict[int, fx.Node] = {}  # The pick that first names a result.
        # One node may become a chain of calls. Of those, only the last stands for the node.
        self.inner_steps: set[int] = set()
        self.earlier_steps: dict[int, int] = {}
        self.under_autocast: set[fx.Node] = set()  # Calls that compute in another dtype here.
        self._reader = _native.Reader(self.mirror)
        self._lifted = lifted or {}
        self._live_weights = live_weights
        self._trust_names = trust_names
        self._storages = Weights()
        self._attributes: dict[str, int] = {}
        self._grad_cut = False
        self._autocast_depth = int(torch._C._is_any_autocast_enabled())
        self._read_block(module, MAIN)

    def _read_block(self, module: fx.GraphModule, block: Block) -> None:
        self.graphs[block.index] = module
        graph, values = module.graph, self.values
        # The first switch tells in which mode the graph starts.
        if switches := graph.find_nodes(op="call_function", target=torch._C._set_grad_enabled):
            self._grad_cut = bool(switches[0].args[0])
        for node in graph.nodes:
            results: Results | None
            if node.target is operator.getitem or node.target is getattr:
                results = self._project(node)
                if results is None:
                    results = self._read_call(node, module, block)
                else:
                    self.picks.add(node)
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
                results = self._read_call(node, module, block)
            if results is not None:
                values[node] = results
                if tags := tags_of(node):
                    self.tag(node, tags)

    def tag(self, node: fx.Node, tags: dict[str, Any]) -> None:
        results = self.values[node]
        for value in (results,) if isinstance(results, int) else results:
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
        value = self._attribute_input(node.target, attribute, self.examples.of(node))
        self.inputs.setdefault(value, node)
        return value

    def _attribute_input(self, path: str, tensor: torch.Tensor, example: Any = UNKNOWN) -> int:
        if path not in self._attributes:
            value = self._reader.add_input(MAIN, path, tensor if example is UNKNOWN else example)
            self._attributes[path] = value
            self._hold(value, Weight(_kind_of(self.module, path, tensor), path, tensor))
        return self._attributes[path]

    def _read_call(self, node: fx.Node, module: fx.GraphModule, block: Block) -> Results:
        if node.op == "call_module":
            return self._read_module_call(node, _fetch(module, node), block)
        example = self.examples.of(node)
        target, args, kwargs = self.dialect.read(node.target, node.args, node.kwargs)
        name = f"Tensor.{target}" if node.op == "call_method" else _name_of(target)
        if name in _CONTROL_FLOW:
            args = fx.map_arg(args, lambda operand: self._block_or_node(operand, module))
        elif not self._hides_gradient(node):
            moves_only = self._autocast_depth > 0
            add = self._reader.add_call
            results = add(block, _exact_op(name), node, args, kwargs, example, moves_only)
            if results is None and not isinstance(target, torch._ops.OpOverload):
                results = self._add_steps(call_steps(node, self.examples), node, block)
            if results is not None:
                return results
        behaviour = self._behaviour(node, target)
        if behaviour is not Behaviour.UNKNOWN:
            return self._add_sealed(node, node.args, behaviour, block)
        self._follow_modes(node)
        return self._reader.add_opaque(block, name, node, args, kwargs, example)

    def _read_module_call(self, node: fx.Node, callee: torch.nn.Module, block: Block) -> Results:
        example = self.examples.of(node)
        if _only_checks_inputs(node, callee):
            return self._reader.add_opaque(block, "call_module", node, (), {}, None)
        known = block is MAIN and example is not UNKNOWN and is_pytorchs(callee)
        held = {**dict(callee.named_parameters()), **dict(callee.named_buffers())}
        weights = {
            name: Value(self._attribute_input(f"{node.target}.{name}", tensor))
            for name, tensor in (held.items() if block is MAIN else ())
        }
        # A weight that is a plain attribute is in no list, and so cannot be followed.
        listed = all(getattr(callee, name, None) is held.get(name) for name in ("weight", "bias"))
        if known and listed and len(node.args) == 1 and not node.kwargs and not self._grad_cut:
            results = self._add_steps(module_steps(callee, node.args[0], weights.get), node, block)
            if results is not None:
                return results
        args = (*node.args, list(weights.values()))
        behaviour = self._observe(callee, node) if known else Behaviour.UNKNOWN
        if example is UNKNOWN and self._trust_names:
            behaviour = module_by_kind(callee)
        if behaviour is Behaviour.UNKNOWN:
            return self._reader.add_opaque(block, "call_module", node, args, node.kwargs, example)
        return self._add_sealed(node, args, behaviour, block)

    def _add_sealed(
        self, node: fx.Node, args: tuple[Any, ...], behaviour: Behaviour, block: Block
    ) -> Results:
        if self._autocast_depth > 0:
            self.under_autocast.add(node)
        example, may_alias = self.examples.of(node), behaviour is Behaviour.VIEW
        return self._reader.add_sealed(block, node, args, node.kwargs, example, may_alias)

    def _add_steps(self, steps: list[Step], node: fx.Node, block: Block) -> Results | None:
        results: Any = None
        for step in steps:
            base, args, kwargs = step
            earlier = results
            if args and args[0] is PREVIOUS:
                args = (Value(earlier), *args[1:])
            example = self.examples.of(node) if step is steps[-1] else ...
            moves_only = self._autocast_depth > 0
            ops = _overloads_of(base)
            results = self._reader.add_call(block, ops, node, args, kwargs, example, moves_only)
            if results is None:
                break
            if step is not steps[-1]:
                self.inner_steps.add(results)
            if earlier is not None:
                self.earlier_steps[results] = earlier
        return results  # type: ignore[no-any-return]

    def _block_or_node(self, operand: fx.Node, module: fx.GraphModule) -> Block | fx.Node:
        if operand in self.values:
            return operand
        block = self.mirror.add_block(operand.target)
        self._read_block(_fetch(module, operand), block)
        return block

    def _examples_in(self, node: fx.Node) -> tuple[Any, Any]:
        def example(operand: fx.Node) -> Any:
            found = self.examples.of(operand)
            weight = self.weights.get(self.values.get(operand))  # type: ignore[arg-type]
            return weight.tensor if found is UNKNOWN and weight else found

        return fx.map_arg(node.args, example), fx.map_arg(node.kwargs, example)

    def _behaviour(self, node: fx.Node, target: Any) -> Behaviour:
        """Of a call that the engine has no op for, or that is hidden from the rules."""
        operands = [self.examples.of(operand) for operand in node.all_input_nodes]
        if self.examples.of(node) is UNKNOWN:
            return call_by_name(node, self.examples) if self._trust_names else Behaviour.UNKNOWN
        if node.kwargs.get("requires_grad"):
            return Behaviour.UNKNOWN
        query = node.args[1] if target is getattr else target
        if operands and isinstance(operands[0], torch.Tensor) and isinstance(query, str):
            if query in TYPE_QUERIES:
                return Behaviour.FRESH
            target = getattr(torch.Tensor, query, None) if node.op == "call_method" else None
        home, name = getattr(target, "__module__", None), getattr(target, "__name__", "")
        if home in ("_operator", "math") and name != "call" and all(map(_is_numeric, operands)):
            return Behaviour.FRESH
        in_place = name in _WRITING_OPERATORS if home == "_operator" else name.endswith("_")
        if in_place or not is_pytorchs(target):
            return Behaviour.UNKNOWN
        return self._observe(target, node)

    def _observe(self, callee: Any, node: fx.Node) -> Behaviour:
        return observe(callee, *self._examples_in(node), self.examples.of(node))

    def _hides_gradient(self, node: fx.Node) -> bool:
        """A call under `no_grad` must not be merged with, or replaced by, one that is outside."""
        if not self._grad_cut:
            return False
        operands = torch.utils._pytree.tree_leaves(self._examples_in(node))
        return any(getattr(operand, "requires_grad", False) for operand in operands)

    def _follow_modes(self, node: fx.Node) -> None:
        if node.target is torch._C._set_grad_enabled:
            self._grad_cut = not node.args[0]
        elif node.target is torch.autograd.grad_mode._enter_inference_mode:
            self._grad_cut = True  # To the end, since the mode outside is not recorded.
        elif node.target is torch.amp._enter_autocast:
            self._autocast_depth += 1
        elif node.target is torch.amp._exit_autocast:
            self._autocast_depth -= 1


_name_of = functools.lru_cache(maxsize=4096)(name_of)


def _is_numeric(example: Any) -> bool:
    if isinstance(example, tuple):
        return all(map(_is_numeric, example))
    return isinstance(example, int | float | torch.SymInt | torch.SymFloat | torch.SymBool)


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
