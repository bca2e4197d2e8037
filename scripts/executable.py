"""Running the built accelbench from the Python scripts."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EXECUTABLE = os.environ.get("ACCELBENCH", str(ROOT / "build" / "accelbench"))


def accelbench(
    *arguments: object,
    exits: tuple[int, ...] = (0,),
    output: Path | None = None,
    program: Sequence[str] = (EXECUTABLE,),
) -> dict[str, Any]:
    """Runs a command and returns its JSON. Any exit code but `exits` ends the script with its message."""
    words = [*map(str, arguments), "--output", str(output or "-")]
    done = subprocess.run([*program, *words], capture_output=True, text=True)
    if done.returncode not in exits:
        sys.exit(f"accelbench {' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
    found: dict[str, Any] = json.loads(output.read_text() if output else done.stdout)
    return found
