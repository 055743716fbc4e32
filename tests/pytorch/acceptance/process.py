"""What the scripts that check many programs do first."""

import gc
import logging
import shutil
import sys
import warnings
from pathlib import Path

import torch


def prepare_process(reknit: str) -> str:
    """Gives the path of the command."""
    command = shutil.which(reknit)
    if command is None:
        sys.exit(f"{reknit} is not an executable: use --reknit PATH")
    # In a build tree the package is beside the command. Otherwise it must be installed.
    sys.path.insert(0, str(Path(command).absolute().with_name("python")))
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    gc.set_threshold(100_000)  # The programs hold little memory, and looking for cycles is slow.
    return command
