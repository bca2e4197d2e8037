"""Shows what `compare` makes of healthy runs and of each injected fault, over several seeds.

It exits with 1 if the default verdict or --strict misses a fault, names the wrong place, or raises a false alarm.
Other options, such as --config, go to `accelbench convergence`.
"""

import argparse
import itertools
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from executable import EXECUTABLE, accelbench

Comparison = dict[str, Any]

REFERENCE = "fp32 fused"
HEALTHY = {
    REFERENCE: ["--precision", "fp32"],
    "fp32 reference": ["--precision", "fp32", "--kernels", "reference"],
    "bf16 fused": [],
    "bf16 fused, two threads": ["--threads", "2"],
    "bf16 reference": ["--kernels", "reference"],
}
# Healthy too: the values of GPU_ROUNDING for tests/gpu_rounding, which scripts/test builds.
SIMULATED = ["tf32", "split-sums", "bf16-attention", "split-sums,bf16-attention"]
SIMULATOR = Path(EXECUTABLE).resolve().parent / "tests" / "accelbench_gpu_rounding"
# Where each fault is, as first_divergence should say.
FAULTS = {
    "no-update": "layer 0, adamw, update",
    "half-lr": "layer 0, adamw, update",
    "half-wave-norm": "layer 0, attention_norm, forward",
    "no-rope": "layer 0, rope, forward",
    "lost-attention-grad": "layer 1, attention.k, backward",
    "no-causal-mask": "layer 0, attention, forward",
    "zero-attention": "layer 0, attention, forward",
    "grad-scale": "loss, backward",
    "truncate-bf16": "layer 0, attention_norm, forward",
    "late-nan": "grad_norm",
}


def simulate(effects: str, arguments: list[object], output: Path) -> None:
    arguments += ["--accelerator", "cpu", "--kernels", "reference", "--threads", 1]
    arguments += ["--precision", "fp32"] if effects == "tf32" else []
    result = accelbench(*arguments, program=["env", f"GPU_ROUNDING={effects}", str(SIMULATOR)])
    result["execution"]["library_settings"]["tf32"] = "on" if effects == "tf32" else "off"  # as a GPU records it
    output.write_text(json.dumps(result))


def train(folder: Path, seed: int, name: str, job: list[str]) -> None:
    arguments: list[object] = ["convergence", *job, "--seed", seed]
    output = folder / f"{seed} {name}.json"
    if name in SIMULATED:
        return simulate(name, arguments, output)
    options = HEALTHY.get(name, ["--inject-fault", name])
    threads = [] if "--threads" in options else ["--threads", "1"]
    accelbench(*arguments, *threads, *options, exits=(0, 1), output=output)


def compare(folder: Path, seed: int, reference: str, candidate: str) -> Comparison:
    """The default comparison, with the strict one and the old script's verdict inside it."""
    files = [folder / f"{seed} {name}.json" for name in (reference, candidate)]
    default, strict, final = (
        accelbench("compare", *options, *files, exits=(0, 1, 4))
        for options in ([], ["--strict"], ["--final-loss-only"])
    )
    return default | {"strict": strict, "final_loss_only": final}


def place_of(comparison: Comparison) -> str:
    found = comparison["first_divergence"]
    if found is None:
        return "none"
    if found["operation"] is None:
        return str(found["quantity"])
    layer = "" if found["layer"] is None else f"layer {found['layer']}, "
    return f"{layer}{found['operation']}, {found['direction']}"


def failures(comparisons: list[Comparison]) -> str:
    return f"{sum(c['verdict'] != 'pass' for c in comparisons)}/{len(comparisons)}"


def row(name: str, comparisons: list[Comparison]) -> str:
    gaps = [100 * c["final_loss_gap"] for c in comparisons if c["final_loss_gap"] is not None]
    cells = [
        name,
        f"{min(gaps):.3f}% to {max(gaps):.3f}%" if gaps else "NaN",
        failures([c["final_loss_only"] for c in comparisons]),
        failures(comparisons),
        failures([c["strict"] for c in comparisons]),
        "; ".join(sorted({place_of(c) for c in comparisons})),
    ]
    return f"| {' | '.join(cells)} |"


def report(healthy: dict[str, list[Comparison]], faulty: dict[str, list[Comparison]]) -> None:
    print("| Run | Final gap | `--final-loss-only` fails | Default fails | `--strict` fails | First divergence |")
    print("|---|---|---|---|---|---|")
    for name, comparisons in (healthy | {f"`{name}`": found for name, found in faulty.items()}).items():
        print(row(name, comparisons))
    for name, comparisons in healthy.items():
        print(f"\nWorst of the {name}, by default and under --strict:")
        for figure in [
            key for key in comparisons[0] if key.startswith(("worst_", "first_")) and key != "first_divergence"
        ]:
            default, strict = (
                [c.get(figure, 0) for c in side] for side in (comparisons, [c["strict"] for c in comparisons])
            )
            print(f"  {figure} {max(default):.3%} {max(strict):.3%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    parser.add_argument("--simulate", action="store_true", help="add healthy runs that round as GPUs may")
    parser.add_argument("--keep", type=Path, help="a folder for the result files")
    args, job = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        simulated = SIMULATED if args.simulate else []
        runs = itertools.product(args.seeds, [*HEALTHY, *simulated, *FAULTS])
        list(pool.map(lambda run: train(folder, run[0], run[1], job), runs))
        kinds = {"healthy pairs": list(itertools.combinations(HEALTHY, 2))}
        if simulated:
            kinds["simulated GPU pairs"] = [
                *itertools.product([REFERENCE], simulated),
                *itertools.combinations(simulated, 2),
            ]
        healthy = {
            kind: [compare(folder, seed, *pair) for seed in args.seeds for pair in pairs]
            for kind, pairs in kinds.items()
        }
        faulty = {name: [compare(folder, seed, REFERENCE, name) for seed in args.seeds] for name in FAULTS}

    report(healthy, faulty)
    wrong = []
    for name, comparisons in (healthy | faulty).items():
        expected = ("fail", FAULTS[name]) if name in FAULTS else ("pass", "none")
        for c in [*comparisons, *(c["strict"] for c in comparisons)]:
            if (c["verdict"], place_of(c)) != expected:
                wrong.append(f"{name}: {c['verdict']}, at {place_of(c)}: {c['reason']}")
    if wrong:
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()
