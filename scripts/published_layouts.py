"""Holds `plan` against published runs of 70B models, and prints the table of docs/plan.md.

The MFU is fitted on one H100 run. An MFU is a share of one format's peak, so a second column refits it on the first run
of each precision. Exits with 1 if a layout does not fit by the plan.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from executable import accelbench

# A gated MLP with as many weights as MPT-70B's plain one.
MPT_70B = {"model_type": "llama", "vocab_size": 50368, "hidden_size": 8192, "intermediate_size": 21845}
MPT_70B |= {"num_hidden_layers": 80, "num_attention_heads": 64, "tie_word_embeddings": True}


@dataclass
class Run:
    source: str
    name: str
    accelerator: str
    devices: int
    precision: str
    model: str
    seq_len: int
    global_batch: int
    options: str
    tokens_per_s: float | None = None  # of one GPU


def megatron(tensor: int, pipeline: int, virtual: int) -> str:
    return f"--tp {tensor} --pp {pipeline} --virtual-stages {virtual} --distributed-optimiser"


LORA = "--lora-rank 16 --lora-targets q_proj,k_proj,v_proj,o_proj"
MLPERF = f"{LORA} --fp8-base --parallel ddp"
FSDP = "--parallel fsdp --recompute full"
L2, L3 = "llama2-70b", "llama3.1-70b"
# The sources:
#   Bridge      NVIDIA-NeMo/Megatron-Bridge, docs/performance-summary-archive.md, containers 25.11 and 26.06
#   NeMo        NVIDIA/NeMo at 35029a0c, docs/source/performance/performance_summary.md
#   DGXC        NVIDIA/dgxc-benchmarking at v25.04.01, llama3.1/README.md and ft_llama3/README_70b.md
#   MLPerf      MLCommons' training results 4.1 (NVIDIA) and 5.1 (AMD), llama2_70b_lora; rates are from their logs
#   Foundry     mosaicml/llm-foundry, scripts/train/benchmarking/README.md
#   torchtitan  benchmarks/llama3_h100_202412_torchtitan.md; its H100s have 500 W, and slower memory
#   torchtune   its README; Primus: AMD-AGI/Primus, examples/megatron/configs/MI300X
# Assumed here: 8x400Gbps; LoRA's rank and targets outside MLPerf; MLPerf's frozen layers in fp8; the virtual stages
# of DGXC's runs and NeMo's LoRA, taken from their neighbours; torchtitan's length; torchtune's recomputation; and
# Primus's devices and batch.
RUNS = [
    Run("Bridge", "TP4 PP8", "h100", 64, "fp8", L3, 8192, 128, megatron(4, 8, 5), 1602),
    Run("Bridge", "TP4 PP4", "h100", 32, "fp8", L3, 4096, 32, megatron(4, 4, 5), 1638),
    Run("Bridge", "LoRA, TP2 PP4", "h100", 8, "fp8", L3, 4096, 32, f"{megatron(2, 4, 20)} {LORA}", 2643),
    Run("NeMo", "TP4 PP4", "h100", 64, "fp8", L2, 4096, 128, megatron(4, 4, 20), 1728),
    Run("NeMo", "LoRA, TP2 PP4", "h100", 8, "fp8", L2, 4096, 32, f"{megatron(2, 4, 20)} {LORA}", 2621),
    Run("MLPerf", "LoRA, TP4", "h100", 8, "fp8", L2, 8192, 8, f"--tp 4 {MLPERF}", 2234),
    Run("torchtitan", "TP8, FSDP", "h100", 256, "fp8", L3, 8192, 512, f"--tp 8 --batch-size 16 {FSDP}", 829),
    Run("DGXC", "TP4 PP4 CP2", "h100", 64, "bf16", L3, 8192, 128, f"{megatron(4, 4, 5)} --cp 2", 1118),
    Run("DGXC", "LoRA, TP2 PP4", "h100", 8, "bf16", L3, 4096, 32, f"{megatron(2, 4, 20)} {LORA}", 1797),
    Run("Foundry", "FSDP", "h100", 64, "bf16", "mpt", 2048, 2048, f"--batch-size 8 {FSDP}", 1039),
    Run("MLPerf", "LoRA, CP2", "h200", 8, "fp8", L2, 8192, 8, f"--cp 2 {MLPERF}"),
    Run("MLPerf", "LoRA, CP2", "b200", 8, "fp8", L2, 8192, 8, f"--cp 2 {MLPERF}"),
    Run("MLPerf", "LoRA", "mi300x", 8, "fp8", L2, 8192, 8, f"--recompute 21 {MLPERF}", 2168),
    Run("MLPerf", "LoRA", "mi325x", 8, "fp8", L2, 8192, 8, MLPERF),
    Run("MLPerf", "LoRA", "mi355x", 8, "fp8", L2, 8192, 8, MLPERF),
    Run("Primus", "FSDP", "mi300x", 8, "bf16", L3, 8192, 8, FSDP),
    Run("torchtune", "LoRA, FSDP", "a100", 8, "bf16", L3, 2048, 16, f"--batch-size 2 {LORA} {FSDP}"),
]


def plan(run: Run, mfu: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        mpt = Path(folder) / "mpt-70b.json"
        mpt.write_text(json.dumps(MPT_70B))
        job: list[object] = ["--model", mpt if run.model == "mpt" else run.model, "--precision", run.precision]
        job += ["--seq-len", run.seq_len, "--global-batch", run.global_batch, *run.options.split()]
        cluster = ["--accelerator", run.accelerator, "--devices", run.devices, "--network", "8x400Gbps"]
        return accelbench("plan", *job, *cluster, "--mfu", mfu)


def error(run: Run, mfu: float) -> float:
    assert run.tokens_per_s
    return float(plan(run, mfu)["projection"]["tokens_per_sec_per_accelerator"]) / run.tokens_per_s - 1


def fitted_mfu(run: Run) -> float:
    mfu = 0.5
    while abs(off := error(run, mfu)) > 1e-4:
        mfu /= 1 + off
    return mfu


def table(runs: list[Run]) -> list[str]:
    """Of the H100 runs, and then a line for each other."""
    lines = ["|Source|H100s|Layout|GiB|Tokens/s a GPU|One MFU|One for each precision|", "|---" * 7 + "|"]
    mfus: dict[tuple[str, str], float] = {}
    others = []
    for run in runs:
        kind = (run.accelerator, run.precision)
        is_fitted = run.tokens_per_s is not None and kind not in mfus
        if is_fitted:
            mfus[kind] = fitted_mfu(run)
        gib = f"{plan(run, 0.5)['memory']['peak_bytes'] / 2**30:.0f}"
        if run.accelerator != "h100":
            fit = f", MFU {mfus[kind]:.3f}" if is_fitted else ""
            others.append(f"{run.source} on {run.accelerator}, {run.name}: {gib} GiB{fit}")
            continue
        own = f"fitted: {mfus[kind]:.3f}" if is_fitted else f"{error(run, mfus[kind]):+.0%}"
        single = own if run is runs[0] else f"{error(run, next(iter(mfus.values()))):+.0%}"
        cells = [run.source, run.devices, f"{run.name}, {run.precision}", gib, f"{run.tokens_per_s:,}", single, own]
        lines.append("|" + "|".join(map(str, cells)) + "|")
    return [*lines, "", *others]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("\n".join(table(RUNS)))
    if misfits := [f"{run.source} {run.name} on {run.accelerator}" for run in RUNS if not plan(run, 0.5)["fits"]]:
        sys.exit("By the plan, these do not fit: " + "; ".join(misfits))


if __name__ == "__main__":
    main()
