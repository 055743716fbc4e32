"""Small rules over a long chain that holds one in-place op, beside MLIR and Boost's VF2."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from figure import Figure
from programs import Timing, run_peer, run_reknit, short

RULES = Path(__file__).with_name("peephole.rules")
FUSION_RULES = RULES.with_name("fusion.rules")
EXTRA_RULES = 200
ROUNDS = 3  # The two sides take turns, since a shared machine changes its pace.


def idle_rules(count: int) -> str:
    """Rules that never match, as in mlir_peer.cpp: half are rooted on an op that occurs."""
    roots = ["neg({})", "relu({})", "add({}, _)"]
    text = []
    for k in range(count):
        absent = f"bench.absent{k}"
        pattern = f"{absent}(neg(x))" if k % 2 else roots[k // 2 % 3].format(f"{absent}(x)")
        text.append(f'op "bench::absent{k}(Tensor x) -> Tensor"\n')
        text.append(f"rule idle{k}:\n    match: y = {pattern}\n    rewrite: y = x\n")
    return "\n".join(text)


def _best(timings: list[Timing]) -> Timing:
    fastest = min(timings, key=lambda timing: timing.seconds)
    return replace(fastest, load_seconds=min(timing.load_seconds for timing in timings))


def _in_turns(
    ours: Callable[[], Timing], peer: Callable[[], Timing | None]
) -> tuple[Timing, Timing | None]:
    rounds = [(ours(), peer()) for _ in range(ROUNDS)]
    peers = [timing for _, timing in rounds if timing]
    return _best([timing for timing, _ in rounds]), _best(peers) if peers else None


def _work(name: str, nodes: int, extra_rules: int = 0) -> str:
    more = f", {extra_rules} more rules" if extra_rules else ""
    return f"{name} with an in-place op, {short(nodes)} nodes{more}"


def _a_node(work: str, ours: Timing, name: str, peer: Timing | None, goal: float | None) -> Figure:
    other = peer.nanoseconds_a_node if peer else None
    return Figure(work, "ns a node", ours.nanoseconds_a_node, name, other, goal)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    nodes = 100_000 if quick else 1_000_000
    mlir = build / "bench/mlir_peer"
    ours, pdl = _in_turns(
        partial(run_reknit, build, "fusion", nodes, FUSION_RULES),
        partial(run_peer, mlir, "fusion", nodes, 0),
    )
    yield _a_node(_work("Fusion", nodes), ours, "MLIR PDL", pdl, 4)

    with tempfile.TemporaryDirectory() as scratch:
        many = Path(scratch) / "many.rules"
        many.write_text(idle_rules(EXTRA_RULES) + "\n" + RULES.read_text())
        for extra, rules in ((0, RULES), (EXTRA_RULES, many)):
            work = _work("Peephole", nodes, extra)
            ours, pdl = _in_turns(
                partial(run_reknit, build, "peephole", nodes, rules),
                partial(run_peer, mlir, "pdl", nodes, extra),
            )
            yield _a_node(work, ours, "MLIR PDL", pdl, 6)
            yield _a_node(
                work, ours, "MLIR C++ patterns", run_peer(mlir, "native", nodes, extra), None
            )
    loading = 1000 * pdl.load_seconds if pdl else None
    yield Figure(
        f"Loading {EXTRA_RULES + 2} rules", "ms", 1000 * ours.load_seconds, "MLIR PDL", loading, 5
    )
    yield Figure("Graph memory", "bytes a node", ours.graph_bytes / ours.nodes, "the limit", 160, 1)

    few = 1000 if quick else 10_000
    vf2 = run_peer(build / "bench/vf2_peer", few)
    ours = run_reknit(build, "peephole", few, RULES)
    yield _a_node(_work("Peephole", few), ours, "VF2, only finding", vf2, None)
