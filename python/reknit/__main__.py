"""Starts the `reknit` command, which is a native program inside the package."""

import os
import sys
from pathlib import Path

from reknit._rule_tools import search_path


def main() -> None:
    os.environ["PATH"] = search_path()
    os.execv(Path(__file__).parent / "bin/reknit", ["reknit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
