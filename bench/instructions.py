"""Counts instructions with callgrind, which a busy machine does not disturb as it does a clock."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


def count_instructions(command: Sequence[str | Path]) -> int | None:
    """Of all threads, from the loader on. None without valgrind."""
    if not shutil.which("valgrind"):
        return None
    with tempfile.NamedTemporaryFile("r") as profile:
        callgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={profile.name}"]
        subprocess.check_call([*callgrind, *command])
        (total,) = re.findall(r"^summary: (\d+)$", Path(profile.name).read_text(), re.MULTILINE)
    return int(total)
