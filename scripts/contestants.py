"""One timed run of accelbench or of Transformers, each in processes of its own."""

import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from executable import EXECUTABLE, ROOT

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
    "liger": ["--liger"],
}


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


def time_ours(options: list[Any], folder: Path, ranks: int = 1) -> tuple[Timing, dict[str, Any]]:
    """Leaves its result and its tokens in `folder`, for the peer."""
    files = ["--output", folder / "ours.json", "--save-data", folder / "tokens.jsonl"]
    first_step_s = run_to_end([EXECUTABLE, "throughput", *options, "--replicates", 1, *files], ranks, {})
    result = json.loads((folder / "ours.json").read_text())
    return Timing(result["throughput"]["tokens_per_sec"], result["memory"]["peak_bytes"], first_step_s), result


def config_of(ours: dict[str, Any]) -> Path:
    name = ours["workload"]["model"]["name"]
    builtin = ROOT / "configs" / "models" / f"{name}.json"
    path = builtin if builtin.exists() else Path(name)
    return path / "config.json" if path.is_dir() else path


def time_peer(mode: str, folder: Path) -> Timing:
    """Repeats the last run of time_ours(), with its ranks, strategy and threads."""
    ours = json.loads((folder / "ours.json").read_text())
    precision, on_cpu = ours["execution"]["precision"], ours["accelerator"] == "cpu"
    command = [sys.executable, ROOT / "scripts" / "transformers_peer.py", folder / "ours.json"]
    command += ["--model", config_of(ours), "--data", folder / "tokens.jsonl", "--output", folder / "peer.json"]
    command += ["--device", "cpu" if on_cpu else "cuda", "--precision", "bf16" if precision == "fp8" else precision]
    variables = KEPT_HEAP if on_cpu and mode != "eager-untuned" else {}
    first_step_s = run_to_end([*command, *PEER_MODES[mode]], ours["execution"]["ranks"], variables)
    peer, rates = json.loads((folder / "peer.json").read_text()), ours["throughput"]
    tokens_per_sample = rates["tokens_per_sec"] / rates["samples_per_sec"]
    return Timing(peer["samples_per_sec"] * tokens_per_sample, peer["peak_bytes"], first_step_s)
