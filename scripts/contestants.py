"""One timed run of accelbench or of Transformers, each in processes of its own."""

import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from executable import EXECUTABLE

# By default glibc maps and unmaps each large tensor, and the page faults cost Transformers a quarter of a step.
KEPT_HEAP = {
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=1099511627776:glibc.malloc.hugetlb=1"
}

PEER_MODES = {
    "eager": [],
    "compiled": ["--compile"],
    "eager-pure": ["--precision", "bf16-pure"],
    "compiled-pure": ["--precision", "bf16-pure", "--compile"],
    "eager-fp32": ["--precision", "fp32"],
    "eager-untuned": [],
    "eager-loop": ["--expert-gemms", "loop"],
    "eager-pure-loop": ["--precision", "bf16-pure", "--expert-gemms", "loop"],
    "liger": ["--liger"],
}
NATIVE_OPTIONS = ("--kernels", "--attention", "--kv-heads", "--expert-gemms", "--tune", "--graph", "--profile")


class Timing(NamedTuple):
    tokens_per_sec: float
    peak_bytes: float
    first_step_s: float


class RunFailed(SystemExit):
    """Unless it is caught, it ends the script with its message."""


def has_liger() -> bool:
    return importlib.util.find_spec("liger_kernel") is not None


def run_to_end(command: list[Any], ranks: int, variables: dict[str, str]) -> float:
    """Returns the seconds from the start of the process to the end of its first step."""
    launcher = [sys.executable, *f"-m torch.distributed.run --standalone --nproc-per-node={ranks} --no-python".split()]
    words = [*(launcher if ranks > 1 else []), *map(str, command)]
    started, first_step_s, lines = time.perf_counter(), float("nan"), []
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | variables
    ) as process:
        for line in process.stdout or []:
            lines.append(line)
            if "step 1/" in line:
                first_step_s = time.perf_counter() - started
    if process.returncode != 0:
        raise RunFailed(f"{' '.join(words)} exited with {process.returncode}:\n{''.join(lines[-60:])}")
    return first_step_s


def time_ours(
    options: list[Any], folder: Path, ranks: int = 1, variables: dict[str, str] | None = None
) -> tuple[Timing, dict[str, Any]]:
    output = folder / "result.json"
    command = [EXECUTABLE, "throughput", *options, "--replicates", 1, "--output", output]
    first_step_s = run_to_end(command, ranks, variables or {})
    result = json.loads(output.read_text())
    return Timing(result["throughput"]["tokens_per_sec"], result["memory"]["peak_bytes"], first_step_s), result


def time_peer(mode: str, job: list[Any], ours: dict[str, Any], folder: Path) -> Timing:
    """Repeats on Transformers the run that gave `ours`, with its batch, ranks, strategy and threads."""
    execution, is_kept = ours["execution"], True
    options: list[Any] = []
    for word in map(str, job):
        if word.startswith("--"):
            is_kept = word.partition("=")[0] not in NATIVE_OPTIONS
        options += [word] if is_kept else []
    options += ["--batch-size", execution["batch_size"], "--threads", execution["threads"]]
    options += ["--precision", execution["precision"].replace("fp8", "bf16")]
    options += ["--recompute", "full" if execution["recompute"] == "full" else "none"]
    options += ["--engine", "transformers", "--python", sys.executable, "--no-audit", *PEER_MODES[mode]]
    variables = KEPT_HEAP if ours["accelerator"] == "cpu" and mode != "eager-untuned" else {}
    return time_ours(options, folder, execution["ranks"], variables)[0]
