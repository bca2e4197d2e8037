"""Times accelbench and Transformers in turn, on the same model shape, tokens, optimiser and threads.

Other options, such as --model and --seq-len, go to `accelbench throughput`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from executable import ROOT, accelbench

MODES = {
    "eager": [],
    "compiled": ["--compile"],
    "eager-pure": ["--precision", "bf16-pure"],
    "eager-fp32": ["--precision", "fp32"],
    "compiled-pure": ["--precision", "bf16-pure", "--compile"],
}


def config_of(ours: dict[str, Any]) -> Path:
    name = ours["workload"]["model"]["name"]
    builtin = ROOT / "configs" / "models" / f"{name}.json"
    path = builtin if builtin.exists() else Path(name)
    return path / "config.json" if path.is_dir() else path


def time_peer(mode: str, ours: dict[str, Any], folder: Path) -> float | None:
    """Tokens/s, or None if it failed. Each run has a process to itself, as accelbench does."""
    result, output = folder / "ours.json", folder / "peer.json"
    result.write_text(json.dumps(ours))
    precision = ours["execution"]["precision"]
    command = [sys.executable, ROOT / "scripts" / "transformers_peer.py", result, "--output", output]
    command += ["--model", config_of(ours), "--data", folder / "tokens.jsonl"]
    command += ["--device", "cpu" if ours["accelerator"] == "cpu" else "cuda"]
    command += ["--precision", "bf16" if precision == "fp8" else precision, *MODES[mode]]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        print(f"Transformers ({mode}) exited with {done.returncode}:\n{done.stderr[-2000:]}", file=sys.stderr)
        return None
    rates = ours["throughput"]
    tokens_per_sample = rates["tokens_per_sec"] / rates["samples_per_sec"]
    return float(json.loads(output.read_text())["samples_per_sec"] * tokens_per_sample)


def speedups(rates: dict[str, list[float]]) -> dict[str, float]:
    ours = statistics.median(rates["accelbench"])
    return {mode: ours / statistics.median(rates[mode]) for mode in MODES if rates.get(mode)}


def report(rates: dict[str, list[float]], ours: dict[str, Any]) -> None:
    workload, execution = ours["workload"], ours["execution"]
    print(f"{ours['environment']['device']}, {execution['threads']} threads, {workload['model']['name']}, ", end="")
    print(f"{workload['global_batch']} x {workload['seq_len']} tokens, {execution['precision']}")
    for name, values in rates.items():
        label = f"Transformers {name}" if name in MODES else name
        if not values:
            print(f"{label:28} failed")
            continue
        ratio = f"  accelbench is {speedups(rates)[name]:.2f}x" if name in MODES else ""
        print(
            f"{label:28}{statistics.median(values):10,.0f} tokens/s ({min(values):,.0f} to {max(values):,.0f}){ratio}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--modes", nargs="+", choices=MODES, default=["eager"], help="pure is bf16 with no fp32 weights"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=3, help="timed steps in each run")
    parser.add_argument("--warmup", type=int, default=2)
    parser.add_argument("--output", type=Path, help="write the figures as JSON")
    args, job = parser.parse_known_args()
    if min(args.rounds, args.steps) < 1:
        parser.error("--rounds and --steps must be 1 or more")

    rates: dict[str, list[float]] = {name: [] for name in ["accelbench", *args.modes]}
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            timing = ["--steps", args.steps, "--warmup", args.warmup, "--replicates", 1]
            ours = accelbench("throughput", *job, *timing, "--save-data", folder / "tokens.jsonl")
            rates["accelbench"].append(ours["throughput"]["tokens_per_sec"])
            for mode in args.modes:
                if (rate := time_peer(mode, ours, folder)) is not None:
                    rates[mode].append(rate)
                # After each mode, so that one that never ends loses nothing.
                if args.output:
                    figures = {"tokens_per_sec": rates, "speedup": speedups(rates)}
                    figures |= {key: ours[key] for key in ("workload", "environment")}
                    args.output.write_text(json.dumps(figures, indent=2) + "\n")
    report(rates, ours)
    if not speedups(rates):
        sys.exit("Transformers failed in every mode.")


if __name__ == "__main__":
    main()
