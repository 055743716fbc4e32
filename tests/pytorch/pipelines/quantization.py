"""PT2E quantization, as ExecuTorch's guide to XNNPACK does it."""

import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def quantize(module: torch.fx.GraphModule, inputs: tuple) -> torch.fx.GraphModule:
    """Calibrates on `inputs`. It edits `module`, which comes from an exported program."""
    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True)
    observed = prepare_pt2e(module, xnnpack_quantizer.XNNPACKQuantizer().set_global(config))
    observed(*inputs)
    return convert_pt2e(observed)
