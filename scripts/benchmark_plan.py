"""Holds `plan` against real runs: its memory on several set-ups, and a step time projected from two slices.

Other options, such as --accelerator, go to every command. It exits with 1 if a figure is off by more than 10%.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from contestants import time_ours
from executable import ROOT, accelbench

MIXTURE = os.path.relpath(ROOT / "configs/moe-300m.json")
# The ranks, and the options.
SETUPS = [
    (1, "--model smollm2-135m"),
    (1, "--model smollm2-135m --recompute full"),
    (1, "--model smollm2-135m --precision fp32 --seq-len 512"),
    (1, "--model smollm2-135m --lora-rank 16 --seq-len 256 --batch-size 20"),
    (1, "--model llama2-7b --layers 1 --seq-len 128 --precision bf16-pure"),
    (1, "--model llama2-70b --layers 1 --seq-len 64 --lora-rank 16"),
    (2, "--model llama2-70b --layers 1 --seq-len 64 --lora-rank 16 --parallel fsdp"),
    (2, "--model llama2-7b --layers 1 --seq-len 64 --parallel fsdp"),
    (2, "--model smollm2-135m --seq-len 256 --parallel ddp"),
    (1, f"--model {MIXTURE} --seq-len 1024 --batch-size 4"),
    (1, f"--model {MIXTURE} --seq-len 1024 --batch-size 8 --lora-rank 16 --lora-targets all-linear"),
    (2, f"--model {MIXTURE} --seq-len 512 --parallel fsdp --recompute full"),
]
MOST_ERROR = 0.1


def memory_errors(common: list[str], folder: Path) -> list[float]:
    errors = []
    for ranks, setup in SETUPS:
        options = [*setup.split(), *common]
        planned = accelbench("plan", *options, "--devices", ranks)["memory"]["peak_bytes"]
        measured = time_ours([*options, "--steps", 1, "--warmup", 0], folder, ranks)[0].peak_bytes
        errors.append(planned / measured - 1)
        print(
            f"{ranks} x {setup:76} planned {planned / 1e9:5.2f} GB, measured {measured / 1e9:5.2f}, {errors[-1]:+.1%}"
        )
    return errors


def projection_error(common: list[str], folder: Path, rounds: int) -> float:
    job = ["--model", "smollm2-135m", "--seq-len", "512", "--warmup", "1", *common]
    errors = []
    for _ in range(rounds):
        for layers, steps in [(2, 10), (10, 6)]:
            time_ours([*job, "--layers", layers, "--steps", steps], folder)
            shutil.copy(folder / "ours.json", folder / f"{layers}.json")
        projected = accelbench("plan", "--slices", folder / "2.json", folder / "10.json")["projection"]["step_time_s"]
        measured = 1 / time_ours([*job, "--steps", 3], folder)[1]["throughput"]["samples_per_sec"]
        errors.append(projected / measured - 1)
        print(f"30 layers from 2 and 10: projected {projected:.3f} s, measured {measured:.3f}, {errors[-1]:+.1%}")
    return float(statistics.median(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rounds", type=int, default=3, help="of the projection; their median counts")
    args, common = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        errors = [*memory_errors(common, Path(name)), projection_error(common, Path(name), args.rounds)]
    sys.exit(int(max(map(abs, errors)) > MOST_ERROR))


if __name__ == "__main__":
    main()
