"""Times `accelbench report` over many result files, which it varies from the shipped reference."""

import argparse
import copy
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from executable import EXECUTABLE, ROOT

LIMIT_S = 5
TIMINGS = 5

Result = dict[str, Any]
CONVERGENCE: Result = json.loads((ROOT / "configs" / "reference" / "convergence.json").read_text())


def convergence(index: int) -> Result:
    """The shipped reference, with its losses nudged, on another day."""
    result = copy.deepcopy(CONVERGENCE)
    result["started_at"] = f"{datetime(2024, 1, 1) + timedelta(days=index):%Y-%m-%dT%H:%M:%SZ}"
    result["loss_trajectory"] = [loss * (1 + index * 1e-7) for loss in result["loss_trajectory"]]
    return result


def throughput(index: int, batch_size: int, seq_len: int = 2048) -> Result:
    """Made-up rates, in a file of a real one's size."""
    result = convergence(index)
    rate = 1000 + index % 17
    steps = 160
    result.update(kind="throughput", fingerprint=None, eval=None)
    for key in ("loss_trajectory", "grad_norm_trajectory"):
        result[key] = result[key][:steps]
    result["execution"]["batch_size"] = batch_size
    result["workload"]["seq_len"] = seq_len
    result["environment"]["driver"] = str(index // 100)
    result["throughput"] = {
        "tokens_per_sec_per_accelerator": rate,
        "samples_per_sec_per_accelerator": rate / seq_len,
        "interval": {"tokens_per_sec_per_accelerator": {"low": rate - 20, "high": rate + 20}},
        "replicates": {"tokens_per_sec_per_accelerator": [rate - 8, rate, rate + 8]},
        "phase_shares": {"data": 0.01, "forward": 0.32, "backward": 0.62, "optimiser": 0.05},
        "step_time_s": {"p50": seq_len / rate, "p99": 1.1 * seq_len / rate},
        "step_times_s": [seq_len / (rate + step) for step in range(steps)],
    }
    return result


CASES: dict[str, Callable[[int], Result]] = {
    "Nightly throughput of four set-ups": lambda index: throughput(index, 1 + index % 4),
    "One sweep, every set-up different": lambda index: throughput(index, 1 + index % 40, 64 * (1 + index // 40)),
    "Convergence, each against the first": convergence,
}


def time_report(paths: list[Path], page: Path) -> tuple[float, float]:
    """Seconds, and the peak memory in bytes."""
    quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
    command = [EXECUTABLE, "report", "--strict", *map(str, paths), "--output", str(page)]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(EXECUTABLE, command, {}, file_actions=quiet), 0)
    if status != 0:
        sys.exit(f"accelbench report exited with {os.waitstatus_to_exitcode(status)}.")
    return time.perf_counter() - started, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    files = parser.parse_args().files

    print("| Files | Input | Page | Median time | Peak memory |\n|---|---|---|---|---|")
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.json") for index in range(files)]
        page = Path(folder, "report.html")
        for name, make in CASES.items():
            size = sum(path.write_text(json.dumps(make(index), indent=2)) for index, path in enumerate(paths))
            times, peaks = zip(*(time_report(paths, page) for _ in range(TIMINGS)), strict=True)
            seconds = statistics.median(times)
            slowest = max(slowest, seconds)
            sizes = f"{size / 1e6:.0f} MB | {page.stat().st_size / 1e6:.1f} MB"
            print(f"| {name} | {sizes} | {seconds:.2f} s | {max(peaks) / 1e6:.0f} MB |")
    if files <= 1000 and slowest >= LIMIT_S:
        sys.exit(f"The slowest took {LIMIT_S} s or more.")


if __name__ == "__main__":
    main()
