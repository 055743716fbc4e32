"""The modes that a flat graph switches between, and what they let rules see.

The engine knows one mode only. So rules see the calls of one, the graph's *home*, and the others
are hidden: no firing can then merge, move or forward a value across a switch.
"""

import enum
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import fx
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.utils._pytree import tree_leaves

from reknit._examples import UNKNOWN, Examples
from reknit._reach import is_foreign


class Exposure(enum.IntEnum):
    """How much of a call rules may see."""

    OPEN = enum.auto()
    MOVES = enum.auto()  # Open if it only views or copies, which autocast leaves alone.
    HIDDEN = enum.auto()


class _Action(enum.Enum):
    ENTER = enum.auto()
    EXIT = enum.auto()
    SET = enum.auto()


# PyTorch's switches, by their names. The group tells what is switched.
_SWITCHES = (
    (_Action.ENTER, r"enter_(\w+)|(\w+)_increment_nesting|push_(\w+_hooks)|pop_(dynamic_layer)\w+"),
    (_Action.EXIT, r"exit_(\w+)|(\w+)_decrement_nesting|pop_(\w+_hooks)|push_(dynamic_layer)\w+"),
    (_Action.SET, r"(?:set|use)_(?!tensor_)(\w+)|(sdpa_kernel)|(?:maybe_)?exchange_(device)"),
)
_GRAD, _INFERENCE, _AUTOCAST, _ANY = "grad_enabled", "inference_mode", "autocast", "any mode"
_METHODS = {"__enter__": (_Action.ENTER, _ANY), "__exit__": (_Action.EXIT, _ANY)}
# An unknown function that names one of these may leave a mode switched.
_TELLTALES = frozenset([*_METHODS, "_set_grad_enabled", "set_autocast_enabled", "set_grad_enabled"])
_WRAPPERS = frozenset(
    [
        "_add_batch_dim",
        "_make_dual",
        "_remove_batch_dim",
        "_unpack_dual",
        "_unwrap_for_grad",
        "_wrap_for_grad",
    ]
)

_Mode = tuple[tuple[str, str], ...]
"""What has been switched since the graph began, each with the arguments of its switch."""


class _Switch(NamedTuple):
    action: _Action
    subject: str


class Modes:
    """Where each call of one graph stands."""

    def __init__(self, graph: fx.Graph, examples: Examples, outer: Exposure) -> None:
        """`outer` is that of the call that holds the graph."""
        self._examples = examples
        inputs = map(examples.of, graph.find_nodes(op="placeholder"))
        self._outer = Exposure.HIDDEN if any(map(is_wrapped, inputs)) else outer
        self._switches = {n: switch for n in graph.nodes if (switch := _switch_of(n.target))}
        self._modes: dict[fx.Node, _Mode] = {}
        self._home: _Mode = ()
        self._cuts_gradients = False
        self._inference_tensors: set[fx.Node] = set()
        if self._switches:
            self._survey(graph)

    def _survey(self, graph: fx.Graph) -> None:
        start = self._starting_settings()
        contexts: list[tuple[str, str]] = []
        settings = dict(start)
        mode: _Mode = ()
        for node in graph.nodes:
            if node not in self._switches:
                if node.op.startswith("call_"):
                    self._modes[node] = mode
                continue
            action, subject = self._switches[node]
            if action is _Action.SET:
                settings[subject] = _spelling(node)
            elif action is _Action.ENTER:
                contexts.append((subject, _spelling(node)))
            elif contexts:
                contexts.pop()
            else:  # It leaves what the caller entered.
                settings[f"outside {subject}"] = node.name
            mode = (*contexts, *sorted(settings.items() - start.items()))

        # A function that is decorated with `no_grad`, say, computes nothing where it starts.
        used = {mode for node, mode in self._modes.items() if node.all_input_nodes}
        if len(used) == 1 and _subjects(*used) <= {_GRAD, _INFERENCE, _AUTOCAST}:
            (self._home,) = used
        switches_grad = any(subject == _GRAD for _, subject in self._switches.values())
        self._cuts_gradients = switches_grad and len(used) > 1 and start.get(_GRAD) != "(True,)"

    def _starting_settings(self) -> dict[str, str]:
        """Switches that come in pairs end by restoring what they found."""
        values = defaultdict(list)
        for node, (action, subject) in self._switches.items():
            if action is _Action.SET:
                values[subject].append(_spelling(node))
        return {subject: each[-1] for subject, each in values.items() if len(each) % 2 == 0}

    def exposure(self, node: fx.Node) -> Exposure:
        if node not in self._modes:
            return self._outer
        return max(self._outer, self._own_exposure(node))

    def _own_exposure(self, node: fx.Node) -> Exposure:
        mode, operands = self._modes[node], node.all_input_nodes
        subjects = _subjects(mode)
        if mode == self._home:
            visible = self._inference_tensors.isdisjoint(operands) and not (
                self._cuts_gradients and any(map(self._may_require_grad, operands))
            )
        else:
            # A match must not begin outside, lest its replacement compute under autocast.
            visible = (
                subjects == {_AUTOCAST}
                and not self._cuts_gradients
                and all(self._modes.get(operand, mode) == mode for operand in operands)
            )
        if not visible:
            return Exposure.HIDDEN
        return Exposure.MOVES if _AUTOCAST in subjects else Exposure.OPEN

    def _may_require_grad(self, node: fx.Node) -> bool:
        """Only Dynamo checks that inputs require grad as their examples did."""
        return any(
            leaf is UNKNOWN
            or (
                isinstance(leaf, torch.Tensor)
                and (leaf.requires_grad or not self._examples.guarded)
            )
            for leaf in tree_leaves(self._examples.of(node))
        )

    def note(self, node: fx.Node, may_alias: bool) -> None:
        """Follows inference tensors and their views: only a copy of one may be saved or written."""
        mode = self._modes.get(node, self._home)
        if (mode != self._home and _subjects(mode) & {_INFERENCE, _ANY}) or (
            may_alias and not self._inference_tensors.isdisjoint(node.all_input_nodes)
        ):
            self._inference_tensors.add(node)

    def handed_over(self, node: fx.Node) -> Iterator[fx.Node]:
        """If the node is a switch, the values of the region that it ends which others read.

        The switch counts as writing them. A new call, which may be put right after its last
        operand, is thereby kept out of the region.
        """
        if node not in self._switches:
            return
        while (node := node.prev).op != "root" and node not in self._switches:
            mode = self._modes.get(node, self._home)
            if mode != self._home and any(
                self._modes.get(user, mode) != mode and self.exposure(user) is not Exposure.HIDDEN
                for user in node.users
            ):
                yield node


def is_wrapped(example: Any) -> bool:
    """Whether it is a tensor of some level of `torch.func`."""
    return isinstance(example, torch.Tensor) and is_functorch_wrapped_tensor(example)


def changes_level(target: Any) -> bool:
    """Whether it shows a tensor to, or takes it from, a level of `torch.func` or forward AD."""
    return _pytorch_name(target) in _WRAPPERS


def _pytorch_name(target: Any) -> str:
    """The name of one of PyTorch's functions that is no op; else nothing."""
    home = getattr(target, "__module__", None) or ""
    own = home.partition(".")[0] == "torch" and not home.startswith(("torch._ops", "torch.ops"))
    return getattr(target, "__name__", "") if own else ""


@functools.lru_cache(maxsize=4096)
def _switch_of(target: Any) -> _Switch | None:
    if isinstance(target, str):
        return _Switch(*_METHODS[target]) if target in _METHODS else None
    if is_foreign(target):
        names = getattr(getattr(target, "__code__", None), "co_names", ())
        return None if _TELLTALES.isdisjoint(names) else _Switch(_Action.SET, _ANY)
    name = _pytorch_name(target).lstrip("_")
    for action, pattern in _SWITCHES:
        if match := re.fullmatch(pattern, name):
            return _Switch(action, next(filter(None, match.groups())))
    return None


def _spelling(switch: fx.Node) -> str:
    """Its arguments, with the calls that make them spelled out."""
    if switch.op == "call_function" and is_foreign(switch.target):
        return str(switch.name)
    arguments = (*switch.args, *switch.kwargs.values())
    return repr(fx.map_arg(arguments, lambda operand: (operand.target, operand.args)))


def _subjects(mode: _Mode) -> set[str]:
    return {subject for subject, _ in mode}
