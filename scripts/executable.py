"""Running the built accelbench from the Python scripts."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EXECUTABLE = os.environ.get("ACCELBENCH", str(ROOT / "build" / "accelbench"))


def accelbench(*arguments: object, exits: tuple[int, ...] = (0,)) -> dict[str, Any]:
    """Runs a command and returns its JSON. Any exit code but `exits` ends the script with its message."""
    done = subprocess.run([EXECUTABLE, *map(str, arguments), "--output", "-"], capture_output=True, text=True)
    if done.returncode not in exits:
        sys.exit(f"accelbench {' '.join(map(str, arguments))} exited with {done.returncode}:\n{done.stderr}")
    found: dict[str, Any] = json.loads(done.stdout)
    return found
