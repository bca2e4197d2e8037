"""Times accelbench and TRL's SFTTrainer in turn, on the same chat rows, weights and threads.

About half of each row is its prompt. A step has eight rows, two at a time, and LoRA adapts every linear layer. TRL runs
without gradient checkpointing, and with a heap tuned as ours is.

Other options, such as --threads and --precision, go to `accelbench throughput`.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from contestants import KEPT_HEAP, RunFailed, Timing, run_to_end, time_ours
from executable import EXECUTABLE

SHORTEST, LONGEST, STEP_ROWS = 50, 1500, 8
OURS = "accelbench"
USUAL_MODES = ["padded", "grouped", "packed", "single", "single-pure", "packed-compiled", "single-compiled-pure"]


def write_rows(path: Path, count: int, seed: int) -> int:
    """Their lengths are spread evenly, and about half of each is its prompt. Returns the number of tokens."""
    draw = random.Random(seed)
    lengths = [SHORTEST + int((LONGEST - SHORTEST) * (index + draw.random()) / count) for index in range(count)]
    draw.shuffle(lengths)
    with path.open("w") as file:
        for length in lengths:
            prompt = int(length * draw.uniform(0.3, 0.7))
            ids, mask = [draw.randrange(3, 256) for _ in range(length)], [0] * prompt + [1] * (length - prompt)
            print(json.dumps({"input_ids": ids, "completion_mask": mask}), file=file)
    return sum(lengths)


def time_trl(mode: str, folder: Path, tokens: int, on_cpu: bool) -> Timing:
    paths = [folder / name for name in ("rows.jsonl", "model", "result.json")]
    command = [sys.executable, str(Path(__file__).with_name("trl_job.py")), mode, *map(str, paths)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (KEPT_HEAP if on_cpu else {}))
    if done.returncode != 0:
        raise RunFailed(f"TRL, {mode}, exited with {done.returncode}:\n{done.stderr[-3000:]}")
    found = json.loads(done.stdout.splitlines()[-1])
    return Timing(tokens / found["seconds"], found["peak_bytes"], float("nan"))


def report(timings: dict[str, list[Timing]], results: list[dict[str, Any]]) -> None:
    medians = {name: Timing(*map(median, zip(*runs, strict=True))) for name, runs in timings.items()}
    print(f"{results[0]['environment']['device']}, {results[0]['execution']['threads']} threads")
    print(f"{'':28}{'Tokens/s':>9}{'Range':>20}{'Ours is':>9}{'Peak GB':>9}{'Ours is':>9}")
    ours = medians[OURS]
    for name, timing in medians.items():
        rates = [run.tokens_per_sec for run in timings[name]]
        print(f"{name:28}{timing.tokens_per_sec:9,.0f}{f'{min(rates):,.0f} to {max(rates):,.0f}':>20}", end="")
        print(f"{ours.tokens_per_sec / timing.tokens_per_sec:8.2f}x{timing.peak_bytes / 1e9:9.2f}", end="")
        print(f"{ours.peak_bytes / timing.peak_bytes:8.2f}x")
    ceiling = max(result["profile"]["matrix_tflops"] for result in results)
    share = median(result["throughput"]["model_tflops_per_accelerator"] for result in results) / ceiling
    print(f"Model FLOP/s are {share:.0%} of the best large GEMM's {ceiling:.3f} TFLOP/s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    modes_help = (
        "padded, grouped (by length), packed or single (one row a micro-batch), each with -compiled, -pure or both"
    )
    parser.add_argument("--modes", nargs="+", default=USUAL_MODES, help=modes_help)
    parser.add_argument("--rounds", type=int, default=1, help="times that each run is repeated")
    parser.add_argument("--steps", type=int, default=2, help=f"timed steps, each of {STEP_ROWS} rows")
    parser.add_argument("--rows-seed", type=int, default=0, help="draws other rows")
    parser.add_argument("--model", default="smollm2-135m")
    parser.add_argument("--layers", type=int, help="keep only the first layers")
    parser.add_argument("--lora-rank", type=int, default=0, help="train adapters of this rank on every linear layer")
    args, options = parser.parse_known_args()
    options += ["--lora-rank", str(args.lora_rank), "--lora-targets", "all-linear"] if args.lora_rank else []
    for first, *rest in (mode.split("-") for mode in args.modes):
        if first not in ("padded", "grouped", "packed", "single") or not set(rest) <= {"compiled", "pure"}:
            parser.error(f"--modes are {modes_help}")
    if min(args.rounds, args.steps) < 1:
        parser.error("--rounds and --steps must be 1 or more")

    timings: dict[str, list[Timing]] = defaultdict(list, {OURS: []})
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tokens = write_rows(folder / "rows.jsonl", args.steps * STEP_ROWS, args.rows_seed)
        saving = ["--steps", 0, "--seq-len", 16, "--save-model", folder / "model", "--output", folder / "result.json"]
        saving += ["--layers", args.layers] if args.layers else []
        run_to_end([EXECUTABLE, "throughput", "--model", args.model, *saving], 1, {})
        job = ["--model", folder / "model", "--data", folder / "rows.jsonl", "--seq-len", 1536, "--batch-size", 2]
        job += ["--global-batch", STEP_ROWS, "--steps", args.steps, "--warmup", 2, "--profile", *options]
        if any("pure" in mode for mode in args.modes):
            timings[f"{OURS}, pure bf16"].append(time_ours([*job, "--precision", "bf16-pure"], folder)[0])
        # Ours runs again after every third mode, since a machine's speed drifts.
        for index, mode in enumerate(args.modes * args.rounds):
            if index % 3 == 0:
                timing, result = time_ours(job, folder)
                timings[OURS].append(timing)
                results.append(result)
            try:
                timing = time_trl(mode, folder, tokens, results[0]["accelerator"] == "cpu")
                timings[f"TRL {mode}"].append(timing)
                print(f"TRL {mode}: {timing.tokens_per_sec:,.0f} tokens/s", file=sys.stderr)
            except RunFailed as failure:
                print(failure, file=sys.stderr)
    report(timings, results)
    if all(name.startswith(OURS) for name in timings):
        sys.exit("TRL failed in every mode.")


if __name__ == "__main__":
    main()
