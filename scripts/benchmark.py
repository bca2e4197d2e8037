"""Times accelbench and Transformers in turn, on the same model shape, tokens, optimiser and threads.

Transformers uses its default attention, fused AdamW and, on a CPU, a heap tuned as ours is.

Other options, such as --model and --seq-len, go to `accelbench throughput`.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from contestants import PEER_MODES, RunFailed, Timing, has_liger, time_ours, time_peer
from reading_times import time_reading

OURS = "accelbench"
Timings = dict[str, list[Timing]]


def harness_share(result: dict[str, Any]) -> float:
    """Of the timed region: making and uploading batches, and all that lies between steps."""
    rates = result["throughput"]
    wall_s = len(rates["step_times_s"]) * result["workload"]["global_batch"] / rates["samples_per_sec"]
    in_steps = sum(rates["step_times_s"]) / wall_s
    return float(1 - in_steps * (1 - (rates["phase_shares"] or {}).get("data", 0)))


def summarise(timings: Timings, results: list[dict[str, Any]]) -> dict[str, Any]:
    medians = {name: Timing(*map(median, zip(*runs, strict=True))) for name, runs in timings.items() if runs}
    speedup = {}
    for name, timing in medians.items():
        mode, comma, strategy = name.partition(", ")
        if mode in PEER_MODES:
            speedup[name] = medians[OURS + comma + strategy].tokens_per_sec / timing.tokens_per_sec
    ceiling = max(result["profile"]["matrix_tflops"] for result in results)
    return {
        "medians": {name: timing._asdict() for name, timing in medians.items()},
        "tokens_per_sec": {name: [run.tokens_per_sec for run in runs] for name, runs in timings.items()},
        "speedup": speedup,
        "matrix_ceiling_tflops": ceiling,
        "share_of_ceiling": median(r["throughput"]["model_tflops_per_accelerator"] for r in results) / ceiling,
        "harness_share": median(map(harness_share, results)),
        **{key: results[-1][key] for key in ("workload", "execution", "environment", "profile")},
    }


def report(figures: dict[str, Any]) -> None:
    workload, execution = figures["workload"], figures["execution"]
    print(f"{figures['environment']['device']}, {execution['threads']} threads, {workload['model']['name']}, ", end="")
    print(f"{workload['global_batch']} x {workload['seq_len']} tokens, {execution['precision']}")
    print(f"{'':34}{'Tokens/s':>9}{'Range':>20}{'Ours is':>9}{'Peak GB':>9}{'First step':>12}")
    for name, rates in figures["tokens_per_sec"].items():
        label = name if name.startswith(OURS) else f"Transformers {name}"
        if not rates:
            print(f"{label:34}failed")
            continue
        timing, spread = Timing(**figures["medians"][name]), f"{min(rates):,.0f} to {max(rates):,.0f}"
        ratio = f"{figures['speedup'][name]:.2f}x" if name in figures["speedup"] else ""
        print(f"{label:34}{timing.tokens_per_sec:9,.0f}{spread:>20}{ratio:>9}", end="")
        print(f"{timing.peak_bytes / 1e9:9.2f}{timing.first_step_s:10.1f} s")
    print(f"Model FLOP/s are {figures['share_of_ceiling']:.0%} of the best large GEMM's", end=" ")
    print(f"{figures['matrix_ceiling_tflops']:.3f} TFLOP/s. The harness takes {figures['harness_share']:.2%}.")


def time_training(args: argparse.Namespace, job: list[Any], folder: Path) -> None:
    timings: Timings = defaultdict(list, {OURS: []})
    results = []
    strategies = [(f", {name}", args.ranks, ["--parallel", name]) for name in ["ddp", "fsdp"] if args.ranks > 1]
    for _ in range(args.rounds):
        if args.with_recompute:
            timings[f"{OURS} --recompute full"].append(time_ours([*job, "--recompute", "full"], folder)[0])
        for suffix, ranks, options in [("", 1, ["--profile"]), *strategies]:
            timing, result = time_ours([*job, *options], folder, ranks)
            timings[OURS + suffix].append(timing)
            results += [result] if ranks == 1 else []
            for mode in args.modes:
                if mode == "liger" and (result["accelerator"] == "cpu" or not has_liger()):
                    continue
                try:
                    timings[mode + suffix].append(time_peer(mode, [*job, *options], result, folder))
                except RunFailed as failure:
                    print(failure, file=sys.stderr)
                # After each mode, so that one that never ends loses nothing.
                if args.output:
                    args.output.write_text(json.dumps(summarise(timings, results), indent=2) + "\n")
    figures = summarise(timings, results)
    report(figures)
    if not figures["speedup"]:
        sys.exit("Transformers failed in every mode.")


def main() -> None:
    usual = ["eager", "compiled", "eager-pure", "compiled-pure", "liger"]
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    modes_help = (
        "pure has no fp32 weights; untuned has glibc's default heap; loop takes a mixture's experts one at a time; "
        "liger runs if it is installed, on a GPU"
    )
    parser.add_argument("--modes", nargs="+", choices=PEER_MODES, default=usual, help=modes_help)
    parser.add_argument("--with-recompute", action="store_true", help="also time accelbench with --recompute full")
    parser.add_argument("--ranks", type=int, default=1, help="also time DDP and FSDP, with the same batch on each rank")
    parser.add_argument("--rounds", type=int, default=3, help="times that each run is repeated")
    parser.add_argument("--steps", type=int, default=3, help="timed steps in each run")
    parser.add_argument("--warmup", type=int, default=2, help="untimed steps before those")
    parser.add_argument("--output", type=Path, help="write the figures as JSON")
    files_help = "time the reading of large files in place of training: all kinds, or those whose names hold a TEXT"
    parser.add_argument("--files", nargs="*", metavar="TEXT", help=files_help)
    args, job = parser.parse_known_args()
    if min(args.ranks, args.rounds, args.steps, args.warmup - 1) < 1:
        parser.error("--ranks, --rounds and --steps must be 1 or more, and --warmup 2 or more")
    if args.files is not None:
        parser.parse_args()  # no training run takes the unknown options, so they are errors
        return time_reading(args.files or [""], args.rounds)
    with tempfile.TemporaryDirectory() as folder:
        time_training(args, [*job, "--steps", args.steps, "--warmup", args.warmup], Path(folder))


if __name__ == "__main__":
    main()
