"""Mixtures of experts: which GEMMs take them, and what a step then waits for."""

import pytest
from null_runtime import BRIEF, GIB

QWEN = ["--model", "qwen3-30b-a3b", "--layers", 2, "--batch-size", 4]
MIXTRAL = ["--model", "mixtral-8x7b", "--layers", 2]


@pytest.mark.parametrize(
    ("job", "options", "ranks"),
    [
        (QWEN, "", 1),
        (QWEN, "--graph", 1),
        (QWEN, "--lora-rank 16 --lora-targets all-linear --recompute full", 1),
        (MIXTRAL, "--parallel fsdp", 2),
        (MIXTRAL, "--kernels reference --layers 1", 1),
    ],
)
def test_the_grouped_gemm_waits_for_nothing(gpu, job, options, ranks):
    assert gpu.train(*job, *options.split(), ranks=ranks).result["execution"]["expert_gemms"] == "grouped"


def test_each_gemm_of_all_experts_is_one_launch(gpu):
    trace = gpu.train(*QWEN).trace
    assert trace.count("prepare_grouped_gemm_data") == 2 * 6 and trace.count("sort_picks") >= 2


@pytest.mark.parametrize("options", ["--expert-gemms loop", "--precision fp32"])
def test_the_loop_reads_each_layers_sizes_once(gpu, options):
    run = gpu("throughput", *BRIEF, *QWEN, *options.split())
    assert run.result["execution"]["expert_gemms"] == "loop" and run.trace.count("download") == 2
    planned = gpu.plan(*QWEN, *options.split())["memory"]
    assert run.trace.peak_reserved_bytes() <= planned["peak_bytes"] - planned["runtime_bytes"] + GIB / 2
    assert "shapes that never change" in gpu("throughput", *BRIEF, *QWEN, *options.split(), "--graph", exits=2).stderr


def test_convergence_with_an_auxiliary_loss(gpu):
    run = gpu("convergence", "--steps", 6, "--model", "tiny-moe")
    run.trace.require_steady_steps()
    assert any("picks" in layer for layer in run.result["isolated_fingerprint"]["forward"])
