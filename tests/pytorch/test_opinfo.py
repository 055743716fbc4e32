"""PyTorch's OpInfo samples, folded and rewritten; see acceptance/opinfo.py."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("acceptance") / "opinfo.py"


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--python --seed 1"], ids=["command", "optimize"])
@pytest.mark.parametrize(("kind", "fate"), [("fold", "folded"), ("rewrite", "rewritten")])
def test_no_trial_is_wrong(reknit, kind, fate, flags):
    # Importing the samples changes PyTorch's global settings, so they get a process of their own.
    command = [sys.executable, SCRIPT, "--reknit", reknit, "--kinds", kind, *flags.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    assert int(re.search(rf"(\d+) {fate}", done.stdout.splitlines()[-1])[1]) >= 100, done.stdout
