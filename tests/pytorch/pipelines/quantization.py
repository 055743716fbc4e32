"""PT2E quantization, as ExecuTorch's guide to XNNPACK does it."""

import torch
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


class _Quantizer(xnnpack_quantizer.XNNPACKQuantizer):
    def transform_for_annotation(self, model):
        """The default makes a float tensor of every scalar, even of one added to an index."""
        return model


def quantize(module: torch.fx.GraphModule, args: tuple, kwargs: dict) -> torch.fx.GraphModule:
    """Calibrates on the arguments. It edits `module`, which comes from an exported program."""
    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True)
    observed = prepare_pt2e(module, _Quantizer().set_global(config))
    observed(*args, **kwargs)
    return convert_pt2e(observed)
