"""One measured figure, and the table of them all."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """reknit's cost beside another measured in the same run. Less is better for both.

    `goal` is the least that `other / ours` should be.
    """

    work: str
    unit: str
    ours: float | None  # None if it could not be measured.
    beside: str = ""
    other: float | None = None  # None with a name in `beside`: that peer is missing.
    goal: float | None = None
    failure: str = ""  # Why the run gave no figure.

    @property
    def ratio(self) -> float | None:
        return None if self.ours is None or self.other is None else self.other / self.ours

    @property
    def verdict(self) -> str:
        if self.failure:
            return f"MISSED: {self.failure}"
        if self.ratio is None:
            return "peer missing" if self.beside else ""
        if self.goal is None:
            return ""
        return f"{'met' if self.ratio >= self.goal else 'MISSED'} ({_number(self.goal)}x)"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


HEADER = "| Work | reknit | Beside | Ratio | Goal |\n|---|--:|---|--:|---|"


def row(figure: Figure) -> str:
    other = "" if figure.other is None else f": {_number(figure.other)}"
    ratio = "" if figure.ratio is None else f"{_number(figure.ratio)}x"
    ours = "" if figure.ours is None else f"{_number(figure.ours)} {figure.unit}"
    return f"| {figure.work} | {ours} | {figure.beside}{other} | {ratio} | {figure.verdict} |"
