"""Times accelbench and Transformers in turn, on the same model shape, tokens, optimiser and threads.

Other options, such as --model and --seq-len, go to `accelbench throughput`.
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contestants import PEER_MODES, RunFailed, Timing, has_liger, time_ours, time_peer

OURS = "accelbench"
RECOMPUTING = "accelbench --recompute full"


def harness_share(result: dict[str, Any]) -> float:
    """Of the timed region: making and uploading batches, and all that lies between steps."""
    rates = result["throughput"]
    wall_s = len(rates["step_times_s"]) * result["workload"]["global_batch"] / rates["samples_per_sec"]
    in_steps = sum(rates["step_times_s"]) / wall_s
    return float(1 - in_steps * (1 - (rates["phase_shares"] or {}).get("data", 0)))


def summarise(timings: dict[str, list[Timing]], results: list[dict[str, Any]]) -> dict[str, Any]:
    medians = {
        name: {key: statistics.median(asdict(run)[key] for run in runs) for key in asdict(runs[0])}
        for name, runs in timings.items()
        if runs
    }
    ceiling = max(result["profile"]["matrix_tflops"] for result in results)
    return {
        "medians": medians,
        "tokens_per_sec": {name: [run.tokens_per_sec for run in runs] for name, runs in timings.items()},
        "speedup": {
            mode: medians[OURS]["tokens_per_sec"] / medians[mode]["tokens_per_sec"]
            for mode in PEER_MODES
            if mode in medians
        },
        "matrix_ceiling_tflops": ceiling,
        "share_of_ceiling": statistics.median(r["throughput"]["model_tflops_per_accelerator"] for r in results)
        / ceiling,
        "harness_share": statistics.median(map(harness_share, results)),
        **{key: results[-1][key] for key in ("workload", "execution", "environment", "profile")},
    }


def report(figures: dict[str, Any]) -> None:
    workload, execution = figures["workload"], figures["execution"]
    print(f"{figures['environment']['device']}, {execution['threads']} threads, {workload['model']['name']}, ", end="")
    print(f"{workload['global_batch']} x {workload['seq_len']} tokens, {execution['precision']}")
    print(f"{'':30}{'Tokens/s':>9}{'Range':>20}{'Ours is':>9}{'Peak GB':>9}{'First step':>12}")
    for name, rates in figures["tokens_per_sec"].items():
        label = f"Transformers {name}" if name in PEER_MODES else name
        if not rates:
            print(f"{label:30}failed")
            continue
        median, spread = figures["medians"][name], f"{min(rates):,.0f} to {max(rates):,.0f}"
        ratio = f"{figures['speedup'][name]:.2f}x" if name in PEER_MODES else ""
        print(f"{label:30}{median['tokens_per_sec']:9,.0f}{spread:>20}{ratio:>9}", end="")
        print(f"{median['peak_bytes'] / 1e9:9.2f}{median['first_step_s']:10.1f} s")
    print(f"Model FLOP/s are {figures['share_of_ceiling']:.0%} of the best large product's", end=" ")
    print(f"{figures['matrix_ceiling_tflops']:.3f} TFLOP/s. The harness takes {figures['harness_share']:.2%}.")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    usual = ["eager", "compiled", "eager-pure", "compiled-pure", "liger"]
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    modes_help = "pure has no fp32 weights; untuned has glibc's default heap; liger runs if it is installed, on a GPU"
    parser.add_argument("--modes", nargs="+", choices=PEER_MODES, default=usual, help=modes_help)
    parser.add_argument("--with-recompute", action="store_true", help="also time accelbench with --recompute full")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=3, help="timed steps in each run")
    parser.add_argument("--warmup", type=int, default=2)
    parser.add_argument("--output", type=Path, help="write the figures as JSON")
    args, job = parser.parse_known_args()
    if min(args.rounds, args.steps, args.warmup - 1) < 1:
        parser.error("--rounds and --steps must be 1 or more, and --warmup 2 or more")
    return args, [*job, "--steps", args.steps, "--warmup", args.warmup]


def main() -> None:
    args, job = parse_arguments()
    timings: dict[str, list[Timing]] = {OURS: []}
    results = []
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if args.with_recompute:
                timings.setdefault(RECOMPUTING, []).append(time_ours([*job, "--recompute", "full"], folder)[0])
            timing, result = time_ours([*job, "--profile"], folder)
            timings[OURS].append(timing)
            results.append(result)
            for mode in args.modes:
                if mode == "liger" and (result["accelerator"] == "cpu" or not has_liger()):
                    continue
                try:
                    timings.setdefault(mode, []).append(time_peer(mode, folder))
                except RunFailed as failure:
                    print(failure, file=sys.stderr)
                # After each mode, so that one that never ends loses nothing.
                if args.output:
                    args.output.write_text(json.dumps(summarise(timings, results), indent=2) + "\n")
    figures = summarise(timings, results)
    report(figures)
    if not figures["speedup"]:
        sys.exit("Transformers failed in every mode.")


if __name__ == "__main__":
    try:
        main()
    except RunFailed as error:
        sys.exit(str(error))
