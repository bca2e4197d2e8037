"""Shows what the audit makes of each healthy or faulty run alone, and what `compare` makes of two without their audits.

It exits with 1 if the audit, `compare` or --strict misses a fault, names the wrong place, or raises a false alarm.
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

Audit = dict[str, Any]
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
SIMULATED = [
    "tf32",
    "split-sums",
    "bf16-attention",
    "split-sums,truncated-attention",
    "bf16-attention,prescaled-attention",
]
SIMULATOR = Path(EXECUTABLE).resolve().parent / "tests" / "accelbench_gpu_rounding"
# The operation that each fault is in.
FAULTS = {
    "no-update": "adamw",
    "half-lr": "adamw",
    "half-wave-norm": "attention_norm",
    "no-rope": "rope",
    "lost-attention-grad": "attention",
    "no-causal-mask": "attention",
    "zero-attention": "attention",
    "grad-scale": "loss",
    "truncate-bf16": "attention_norm",
    "dropped-terms": "down",
    "stale-row": "down",
    "bf16-accumulation": "down",
    "attention-scale": "attention",
    "flipped-bit": "down",
    "wrong-expert": "routing",
    "late-nan": None,
}


def subtle_faults(model: dict[str, Any]) -> set[str]:
    """Those that `compare` need not see: one element among millions, and a short sum that strays as a split one may."""
    return {"flipped-bit", *(["bf16-accumulation"] if model["intermediate_size"] < 768 else [])}


def simulate(effects: str, arguments: list[object]) -> dict[str, Any]:
    arguments += ["--accelerator", "cpu", "--kernels", "reference", "--threads", 1]
    arguments += ["--precision", "fp32"] if effects == "tf32" else []
    result = accelbench(*arguments, exits=(0, 1), program=["env", f"GPU_ROUNDING={effects}", str(SIMULATOR)])
    result["execution"]["library_settings"]["tf32"] = "on" if effects == "tf32" else "off"  # as a GPU records it
    return result


def layer_of(fault: str, layer: int | None) -> int | None:
    return None if fault == "grad-scale" else layer


def train(folder: Path, seed: int, name: str, layer: int | None, job: list[str]) -> Audit:
    """Returns the run's audit, and leaves its result without it."""
    arguments: list[object] = [
        "convergence",
        *job,
        "--seed",
        seed,
        "--reproducer",
        folder / f"{seed} {name}.reproducer",
    ]
    if name in SIMULATED:
        result = simulate(name, arguments)
    else:
        options = HEALTHY.get(name, ["--inject-fault", name if layer_of(name, layer) is None else f"{name}@{layer}"])
        threads = [] if "--threads" in options else ["--threads", "1"]
        result = accelbench(*arguments, *threads, *options, exits=(0, 1))
    audit: Audit = result.pop("audit")
    (folder / f"{seed} {name}.json").write_text(json.dumps(result))
    return audit


def compare(folder: Path, seed: int, reference: str, candidate: str) -> Comparison:
    """The default comparison, with the strict one and the old script's verdict inside it."""
    files = [folder / f"{seed} {name}.json" for name in (reference, candidate)]
    default, strict, final = (
        accelbench("compare", *options, *files, exits=(0, 1, 4))
        for options in ([], ["--strict"], ["--final-loss-only"])
    )
    return default | {"strict": strict, "final_loss_only": final}


def place_text(found: dict[str, Any] | None) -> str:
    if found is None:
        return "none"
    if found["operation"] is None:
        return str(found["quantity"])
    layer = "" if found["layer"] is None else f"layer {found['layer']}, "
    return f"{layer}{found['operation']}, {found['direction']}"


def names_fault(found: dict[str, Any] | None, fault: str, layer: int | None) -> bool:
    """Attention's three gradients have names such as attention.q."""
    if found is None or (layer is not None and FAULTS[fault] and found["layer"] != layer_of(fault, layer)):
        return False
    return bool((found["operation"] and found["operation"].partition(".")[0]) == FAULTS[fault])


def failures(judged: list[dict[str, Any]]) -> str:
    return f"{sum(one['verdict'] != 'pass' for one in judged)}/{len(judged)}"


def row(name: str, audits: list[Audit], comparisons: list[Comparison]) -> str:
    scores = [max(kernel["worst_score"] for kernel in audit["kernels"]) for audit in audits]
    cells = [
        name,
        failures(audits),
        f"{min(scores) if audits[0]['first_failure'] else max(scores):,.1f}",
        "; ".join(sorted({place_text(audit["first_failure"]) for audit in audits})),
        failures([c["final_loss_only"] for c in comparisons]),
        failures(comparisons),
        "; ".join(sorted({place_text(c["first_divergence"]) for c in comparisons})),
    ]
    return f"|{'|'.join(cells)}|"


def report_healthy(name: str, audits: list[Audit], comparisons: list[Comparison]) -> None:
    print(f"\nWorst of the {name}, by default and under --strict:")
    for figure in [key for key in comparisons[0] if key.startswith(("worst_", "first_")) and key != "first_divergence"]:
        default, strict = (
            [c.get(figure, 0) for c in side] for side in (comparisons, [c["strict"] for c in comparisons])
        )
        print(f"  {figure} {max(default):.3%} {max(strict):.3%}")
    scores = sorted((kernel["worst_score"], kernel["name"]) for audit in audits for kernel in audit["kernels"])
    print("  audit:", ", ".join(f"{kernel} {score}" for kernel, score in {k: s for s, k in scores}.items()))


def mistakes(
    name: str, audits: list[Audit], comparisons: list[Comparison], layer: int | None, subtle: set[str]
) -> list[str]:
    found = []
    for audit in audits:
        failure = audit["first_failure"]
        if not (names_fault(failure, name, layer) if FAULTS.get(name) else failure is None):
            found.append(f"{name}: the audit names {place_text(failure)}")
    for c in [*comparisons, *(c["strict"] for c in comparisons)]:
        is_named = name in FAULTS and c["verdict"] == "fail" and names_fault(c["first_divergence"], name, layer)
        if not is_named and (c["verdict"] != "pass" or (name in FAULTS and name not in subtle)):
            found.append(f"{name}: {c['verdict']}, at {place_text(c['first_divergence'])}: {c['reason']}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    parser.add_argument("--simulate", action="store_true", help="add healthy runs that round as GPUs may")
    parser.add_argument("--layer", type=int, help="confine each fault to this layer")
    parser.add_argument("--keep", type=Path, help="a folder for the result files")
    args, job = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        simulated = SIMULATED if args.simulate else []
        model = accelbench("convergence", *job, "--steps", 0, "--eval-samples", 0)["workload"]["model"]
        faults = [name for name in FAULTS if name != "wrong-expert" or "experts" in model]
        runs = list(itertools.product(args.seeds, [*HEALTHY, *simulated, *faults]))
        audits = dict(
            zip(runs, pool.map(lambda run: train(folder, run[0], run[1], args.layer, job), runs), strict=True)
        )
        kinds = {"healthy pairs": list(itertools.combinations(HEALTHY, 2))}
        if simulated:
            kinds["simulated GPU pairs"] = [
                *itertools.product([REFERENCE], simulated),
                *itertools.combinations(simulated, 2),
            ]
        kinds |= {name: [(REFERENCE, name)] for name in faults}
        subtle = subtle_faults(model)
        audited = {"healthy pairs": list(HEALTHY), "simulated GPU pairs": simulated}
        rows = {
            kind: (
                [audits[seed, name] for seed in args.seeds for name in audited.get(kind, [kind])],
                [compare(folder, seed, *pair) for seed in args.seeds for pair in pairs],
            )
            for kind, pairs in kinds.items()
        }

    print("|Run|Audit fails|Score|The audit names|`--final-loss-only` fails|`compare` fails|`compare` names|")
    print("|---|---|---|---|---|---|---|")
    for name, found in rows.items():
        print(row(f"`{name}`" if name in FAULTS else name, *found))
    for name in [kind for kind in rows if kind not in FAULTS]:
        report_healthy(name, *rows[name])
    if wrong := [text for name, found in rows.items() for text in mistakes(name, *found, args.layer, subtle)]:
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()
