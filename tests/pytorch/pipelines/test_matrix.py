"""Whatever works on a model works after reknit too, with the same answer.

CI runs `SAMPLE`. The other cells are slow, and one is skipped if its use fails without reknit.
"""

import functools
from typing import NamedTuple

import pytest
import torch

import archive  # noqa: F401  It speeds up `run_decompositions`, which ExecuTorch calls often.
from pipelines import uses
from pipelines.doors import DOORS, as_exported
from pipelines.models import FORMS, MODELS, Subject

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("rare_collections")]


class Cell(NamedTuple):
    model: str
    form: str
    door: str
    use: str


USES = {use.__name__: use for door in DOORS.values() for use in door.uses}

# A quantized model has its dtypes built in and no gradients, and is not quantized again.
NOT_WHEN_QUANTIZED = ("to_dtype", "call_widened", "backward", "pt2e")


def is_run(cell):
    if cell.form == "quantized" and cell.use in NOT_WHEN_QUANTIZED:
        return False
    # The dearest use gets each form of each model once, through its two doors in turn.
    turn = [*MODELS].index(cell.model) + FORMS.index(cell.form)
    return cell.use != "aot_inductor" or cell.door == ("command", "optimize")[turn % 2]


CELLS = [
    cell
    for model in MODELS
    for form in MODELS[model].forms
    for door in DOORS
    for use in DOORS[door].uses
    if is_run(cell := Cell(model, form, door, use.__name__))
]

SAMPLE = {
    Cell(*line.split())
    for line in """\
        sequential        float          optimize         module
        sequential        float          optimize         pt2e
        sequential        float          command          to_dtype
        sequential        half           command          unflatten
        sequential        half           optimize         to_dtype
        sequential        channels_last  executorch_pass  portable
        sequential        channels_last  inductor_pass    call
        encoder_layer     float          optimize         save_and_load
        encoder_layer     float          backend          backward
        encoder_layer     half           command          decompose
        gru               float          command          module
        gru               float          optimize         unflatten
        resnet_block      float          backend          call_widened
        resnet_block      quantized      executorch_pass  xnnpack
        resnet_block      quantized      command          xnnpack
        shufflenet_block  channels_last  optimize         decompose
        shufflenet_block  channels_last  backend          call
        shufflenet_block  float          optimize         xnnpack
        mobilenet         half           optimize         module
        mobilenet         float          command          pt2e
        mobilenet         channels_last  command          save_and_load
        bert              float          command          portable
        bert              quantized      optimize         module
        llama             half           optimize         unflatten
        llama             half           backend          call
        llama             float          executorch_pass  portable""".splitlines()
}

# These compile, so the model itself gives the answer, and the original is tried only on a failure.
DEAR = ("call", "call_widened", "backward", "portable", "aot_inductor")


def assert_same(actual, expected, cell):
    """Tolerances are fractions of a tensor's largest element."""
    if cell.use == "pt2e" or cell.form == "quantized":
        tolerance = 0.06  # A last bit may move a value to the next of 256 steps, in every layer.
    else:
        tolerance = 0.02 if cell.form == "half" else 1e-4
    assert expected.tensors
    for found, wanted in zip(actual.tensors, expected.tensors, strict=True):
        most = tolerance * wanted.abs().max().item()
        torch.testing.assert_close(found, wanted, rtol=0, atol=most)


@functools.lru_cache(maxsize=8)
def eager_answer(subject, use):
    same_in_eager = {"to_dtype": "call_widened", "call_widened": "call_widened", "backward": use}
    return USES[same_in_eager.get(use, "call")](subject.module(), subject)


@functools.lru_cache(maxsize=32)
def attempt(run, subject, use):
    try:
        return run(subject, USES[use])
    except Exception as error:
        return error


def original_answer(cell, run):
    subject = Subject(cell.model, cell.form)
    try:
        answer = attempt(run, subject, cell.use)
        if isinstance(answer, Exception):
            raise answer
        if cell.use != "pt2e":
            assert_same(answer, eager_answer(subject, cell.use), cell)
    except Exception as error:
        reason = f"it fails without reknit: {type(error).__name__}: {' '.join(str(error).split())}"
        (pytest.fail if cell in SAMPLE else pytest.skip)(reason[:300])
    return answer


def assert_as_good(actual, expected, cell):
    assert_same(actual, expected, cell)
    assert actual.partitions <= expected.partitions
    assert actual.partitions or not expected.partitions, "nothing is delegated any more"
    assert actual.quantized_weights >= expected.quantized_weights


@pytest.mark.parametrize(
    "cell",
    [pytest.param(cell, marks=() if cell in SAMPLE else pytest.mark.slow) for cell in CELLS],
    ids="-".join,
)
def test_cell(cell, reknit):
    subject, door = Subject(cell.model, cell.form), DOORS[cell.door]
    expected = None if cell.use in DEAR else original_answer(cell, as_exported)
    try:
        actual = door.result(subject, USES[cell.use], reknit)
    except Exception:
        original_answer(cell, door.original)
        raise
    try:
        assert_as_good(actual, expected or eager_answer(subject, cell.use), cell)
    except AssertionError:
        assert_as_good(actual, original_answer(cell, door.original), cell)


def test_the_sample_covers_the_matrix():
    assert {*CELLS} >= SAMPLE
    models, forms, doors, used = map(set, zip(*SAMPLE, strict=True))
    assert (models, forms, doors) == ({*MODELS}, {*FORMS}, {*DOORS})
    assert {*USES} - used == {uses.aot_inductor.__name__}
