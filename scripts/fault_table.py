"""Shows what `compare` makes of healthy runs and of each injected fault, over several seeds.

It exits with 1 if --strict misses a fault, names the wrong place, or raises a false alarm. Other options, such as
--config, go to `accelbench convergence`.
"""

import argparse
import itertools
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from executable import accelbench

Comparison = dict[str, Any]

REFERENCE = "fp32 fused"
HEALTHY = {
    REFERENCE: ["--precision", "fp32"],
    "fp32 reference": ["--precision", "fp32", "--kernels", "reference"],
    "bf16 fused": [],
    "bf16 fused, two threads": ["--threads", "2"],
    "bf16 reference": ["--kernels", "reference"],
}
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


def train(folder: Path, seed: int, name: str, job: list[str]) -> None:
    options = HEALTHY.get(name, ["--inject-fault", name])
    threads = [] if "--threads" in options else ["--threads", "1"]
    output = folder / f"{seed} {name}.json"
    accelbench("convergence", *job, "--seed", seed, *threads, *options, exits=(0, 1), output=output)


def compare(folder: Path, seed: int, reference: str, candidate: str) -> Comparison:
    files = [folder / f"{seed} {name}.json" for name in (reference, candidate)]
    return accelbench("compare", "--strict", *files, exits=(0, 1, 4))


def place_of(comparison: Comparison) -> str:
    found = comparison["first_divergence"]
    if found is None:
        return "none"
    if found["operation"] is None:
        return str(found["quantity"])
    layer = "" if found["layer"] is None else f"layer {found['layer']}, "
    return f"{layer}{found['operation']}, {found['direction']}"


def failures(comparisons: list[Comparison], *checks: str) -> str:
    def fails(comparison: Comparison) -> bool:
        return any(c["outcome"] == "fail" and c["name"] in ("Finite values", *checks) for c in comparison["checks"])

    return f"{sum(map(fails, comparisons))}/{len(comparisons)}"


def row(name: str, comparisons: list[Comparison]) -> str:
    gaps = [100 * c["final_loss_gap"] for c in comparisons if c["final_loss_gap"] is not None]
    cells = [
        name,
        f"{min(gaps):.3f}% to {max(gaps):.3f}%" if gaps else "NaN",
        failures(comparisons, "Final loss"),
        failures(comparisons, "Trajectory", "Gradient norms", "Held-out loss"),
        f"{sum(c['verdict'] != 'pass' for c in comparisons)}/{len(comparisons)}",
        "; ".join(sorted({place_of(c) for c in comparisons})),
    ]
    return f"| {' | '.join(cells)} |"


def report(healthy: list[Comparison], faulty: dict[str, list[Comparison]]) -> None:
    print("| Run | Final gap | 5% rule fails | Curves fail | `--strict` fails | First divergence |")
    print("|---|---|---|---|---|---|")
    print(row("healthy pairs", healthy))
    for name, comparisons in faulty.items():
        print(row(f"`{name}`", comparisons))
    print("\nWorst between healthy runs:")
    for figure in ["worst_loss_gap", "worst_eval_loss_gap", "worst_grad_norm_gap", "worst_fingerprint_share"]:
        print(f"  {figure} {max(c.get(figure, float('inf')) for c in healthy):.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    parser.add_argument("--keep", type=Path, help="a folder for the result files")
    args, job = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        runs = itertools.product(args.seeds, [*HEALTHY, *FAULTS])
        list(pool.map(lambda run: train(folder, run[0], run[1], job), runs))
        pairs = list(itertools.combinations(HEALTHY, 2))
        healthy = [compare(folder, seed, *pair) for seed in args.seeds for pair in pairs]
        faulty = {name: [compare(folder, seed, REFERENCE, name) for seed in args.seeds] for name in FAULTS}

    report(healthy, faulty)
    wrong = [f"a false alarm: {c['reason']}" for c in healthy if c["verdict"] != "pass"]
    for name, comparisons in faulty.items():
        missed = [c for c in comparisons if (c["verdict"], place_of(c)) != ("fail", FAULTS[name])]
        wrong += [f"{name}: {c['verdict']}, at {place_of(c)}" for c in missed]
    if wrong:
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()
