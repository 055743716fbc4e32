"""`reknit split-const` on what the zoo lacks: written state, effects, branches and bad usage."""

import subprocess

import pytest
import torch

from archive import operators

GRAPH = """\
graph main(w: float32[2] = parameter("fc.w", [1.0, 2.0]), x: float32[2]):
    negated = neg(w)
    scale = exp(negated)
    return x * scale + w
"""


@pytest.fixture
def split(reknit, tmp_path):
    def split(source, *flags, const="const.graph", main="main.graph", status=0):
        done = subprocess.run(
            [reknit, "split-const", source, "--const", const, "--main", main, *flags],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    (tmp_path / "in.graph").write_text(GRAPH)
    return split


class Stateful(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.nn.Parameter(torch.randn(4, 4))
        self.gain = torch.nn.Parameter(torch.randn(4))
        self.register_buffer("steps", torch.zeros(4))
        self.register_buffer("table", torch.randn(4), persistent=False)

    def forward(self, x, *, shift):
        mask = torch.zeros(4)
        mask[:2] = 1
        with torch.no_grad():
            angles = self.table.cos()
        total = self.table.exp()
        total.add_(x.sum(0))
        self.steps.add_(1)
        sign = torch.cond(self.table.sum() > 0, lambda t: t.abs(), lambda t: -t, (self.table,))
        y = x @ self.w.t() * self.gain.sigmoid() + mask * angles + torch.rand(4) * self.steps
        return {"y": y + total + sign + shift, "fresh": self.table.tanh().sin()}


def test_the_parts_behave_as_the_whole(split, tmp_path):
    torch.manual_seed(0)
    shapes = {"x": {0: torch.export.Dim("batch")}, "shift": None}
    keywords = {"shift": torch.ones(4)}
    with torch.no_grad():
        exported = torch.export.export(
            Stateful(), (torch.ones(3, 4),), keywords, dynamic_shapes=shapes
        )
    for program in (exported, exported.run_decompositions()):
        torch.export.save(program, tmp_path / "in.pt2")
        split("in.pt2", "--keep", "gain", const="const.pt2", main="main.pt2")
        whole, constant, main = (
            torch.export.load(tmp_path / f"{name}.pt2") for name in ("in", "const", "main")
        )
        assert set(main.state_dict) == {"gain", "steps"}
        assert {"cos", "cond", "tanh"} <= set(operators(constant)) - set(operators(main))
        assert {"rand", "sigmoid", "sin"} <= set(operators(main)) - set(operators(constant))
        assert not constant.range_constraints

        edge, whole, main = constant.module()(), whole.module(), main.module()
        for rows in (2, 5):
            x = torch.randn(rows, 4)
            with torch.random.fork_rng():
                expected = whole(x, **keywords)
            actual = main(*edge, x, **keywords)
            torch.testing.assert_close(actual, expected, rtol=0, atol=0)
            actual["fresh"].zero_()


def test_weights_that_are_read_directly_come_first(split, tmp_path):
    said = split("in.graph")
    assert said == (
        "const.graph: 2 nodes, 2 outputs\nmain.graph: 2 nodes, 2 new inputs ahead of the others\n"
    )
    assert (tmp_path / "const.graph").read_text().endswith("    return w, scale\n")
    main = (tmp_path / "main.graph").read_text()
    assert main.index("w: ") < main.index("scale: ") < main.index("x: ")
    assert "parameter" not in main


def test_a_skipped_op_stays_in_the_main_program(split, tmp_path):
    split("in.graph", "--set", 'fold.skip=["exp"]')
    assert "exp(negated)" in (tmp_path / "main.graph").read_text()
    assert "exp(" not in (tmp_path / "const.graph").read_text()


def test_no_kernel_and_no_data_is_needed(split, tmp_path):
    (tmp_path / "ops.rules").write_text('op "mylib::pack(Tensor w) -> Tensor"\n')
    (tmp_path / "in.graph").write_text(
        "graph main(w: float32[2] = parameter(), x: float32[2]):\n"
        '    packed: float32[2] = unknown_op("torch.ops.mylib.pack.default", "w")(w)\n'
        "    return x * packed\n"
    )
    assert "nothing is constant" in split("in.graph")
    assert "const.graph: 1 node," in split("in.graph", "--rules", "ops.rules")


def test_nothing_constant_still_gives_two_programs(split, tmp_path):
    (tmp_path / "in.graph").write_text("graph main(x: float32[2]):\n    return neg(x)\n")
    assert "note: nothing is constant\n" in split("in.graph", const="const.pt2", main="main.pt2")
    constant, main = (torch.export.load(tmp_path / name) for name in ("const.pt2", "main.pt2"))
    assert main.module()(*constant.module()(), torch.ones(2)).tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("const", "main", "cause"),
    [
        ("both.graph", "./both.graph", "name one file"),
        ("in.graph", "nowhere/main.graph", "nowhere/main.graph"),
        ("nowhere/const.graph", "in.graph", "nowhere/const.graph"),
        ("const.onnx", "main.graph", "must end in .pt2"),
    ],
)
def test_a_failure_loses_nothing(split, tmp_path, const, main, cause):
    assert cause in split("in.graph", const=const, main=main, status=2)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"in.graph": GRAPH}
