"""Spells generated graphs as text."""

from collections.abc import Sequence

X = "x: float32[4, 8]"


def graph(inputs: Sequence[str], body: Sequence[str], result: str, name: str = "main") -> str:
    lines = "".join(f"    {line}\n" for line in [*body, f"return {result}"])
    return f"graph {name}({', '.join(inputs)}):\n{lines}"


def weight(name: str, shape: list[int], value: float = 1) -> str:
    return f'{name}: float32{shape} = parameter("{name}", {float(value)})'


def names(stem: str, count: int) -> str:
    return ", ".join(f"{stem}{i}" for i in range(count))
