"""Has ExecuTorch's XNNPACK delegate run the rules of this folder in place of its passes."""

from contextlib import AbstractContextManager
from pathlib import Path
from unittest import mock

from executorch.backends.xnnpack._passes import XNNPACKPassManager
from executorch.backends.xnnpack.serialization.xnnpack_graph_schema import OutputMinMax

import reknit

RULES = sorted(Path(__file__).parent.glob("*.rules"))


def installed() -> AbstractContextManager[object]:
    """The delegate has no hook for its passes, so this patches its pass manager."""
    rewrite = reknit.ExecuTorchPass(
        rules=RULES,
        only=[*(file.stem for file in RULES), "fold", "dce"],
        dim_order=False,
        functions={"output_range": OutputMinMax},
        # A linear layer is known by its transpose, and a convolution's weight must be stored.
        settings={"fold.transposes": False, "fold.small_bytes": 2**62},
    )
    return mock.patch.object(
        XNNPACKPassManager,
        "transform",
        lambda self: rewrite(self.exported_program).exported_program,
    )
