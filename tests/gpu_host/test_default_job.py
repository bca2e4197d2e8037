"""What a steady step of the default job, four layers of Llama 2 70B, asks of an H100."""

import pytest

LAYERS, MICRO_BATCHES = 4, 8
BLOCK_GEMMS = 4 * LAYERS
PASSES = LAYERS * MICRO_BATCHES


def test_it_runs_with_no_option(gpu):
    run = gpu("throughput", "--accelerator", "h100")
    execution = run.result["execution"]
    assert run.result["accelerator"] == "h100" and len(run.trace.steps) == 160
    assert (execution["kernel_set"], execution["attention"]) == ("cuda", "cudnn")
    assert execution["library_settings"]["bf16_products"] == "accumulated"
    run.trace.require_steady_steps()


def test_nothing_is_computed_twice_or_copied(gpu):
    run = gpu.train()
    trace = run.trace
    assert run.result["execution"]["selective_recompute"] == 0
    assert trace.count("launch ") <= 480 and trace.count("copy ") <= 2
    assert trace.count("swiglu_forward_kernel") == PASSES
    assert trace.count("rms_norm_forward_kernel") == 2 * PASSES + MICRO_BATCHES
    # Of each weight's fp32 gradient, the first GEMM overwrites it and the others add to it.
    assert trace.count("blas bytes 2 4", "overwrites") == BLOCK_GEMMS + 1
    assert trace.count("blas bytes 2 4", "adds") == (BLOCK_GEMMS + 1) * (MICRO_BATCHES - 1)
    # Only the embedding's gradient takes more than a few blocks to clear.
    blocks = [int(line.split()[3]) for line in trace.steps[-1] if "FillFunctor" in line]
    blocks += [int(line.split()[1]) // 4096 for line in trace.steps[-1] if line.startswith("memset")]
    assert sum(count > 64 for count in blocks) == 1


def test_under_twelve_percent_of_the_floor_is_neither_gemms_nor_attention(gpu):
    operations = gpu.train("--profile").result["profile"]["operations"]
    floors = [(max(op["flops"] / 790e12, op["bytes"] / 3.0e12), op["flops"] > 0) for op in operations]
    step = sum(seconds for seconds, _ in floors)
    assert step == pytest.approx(0.532, abs=0.001)
    assert sum(seconds for seconds, multiplies in floors if not multiplies) / step < 0.12


def test_fp8_quantises_each_tensor_once(gpu):
    run = gpu.train("--precision", "fp8")
    trace, uses = run.trace, BLOCK_GEMMS * MICRO_BATCHES
    assert trace.count("launch ") <= 1160
    # Weights come from their fp32 masters, once an update. Each GEMM has an input and a gradient.
    assert trace.count("quantise_tiles_kernelIf") == BLOCK_GEMMS
    assert trace.count("quantise_tiles_kernel") == BLOCK_GEMMS + 2 * uses
    assert trace.count("blas bytes 1", "fast") == uses and trace.count("blas bytes 1", "precise") == 2 * uses
    is_accumulated = run.result["execution"]["library_settings"]["fp8_products"] == "accumulated"
    assert trace.count("blas bytes 1 4") == (uses if is_accumulated else BLOCK_GEMMS)
    assert run.result["memory"]["model_state_bytes"] == gpu.train().result["memory"]["model_state_bytes"]


def test_frozen_weights_are_never_quantised_again(gpu):
    trace = gpu.train("--precision", "fp8", "--lora-rank", 16).trace
    assert trace.count("quantise_tiles_kernel") == 2 * BLOCK_GEMMS * MICRO_BATCHES


def test_a_graph_is_one_replay(gpu):
    trace = gpu.train("--graph").trace
    assert (trace.count("replay"), trace.count("launch "), trace.count("blas ")) == (1, 0, 0)


def test_a_job_gets_one_verdict_from_plan_and_run(gpu):
    job = ["--model", "llama2-7b", "--layers", 4, "--batch-size", 1, "--grad-accum", 1]
    fitting, too_long = 1024, 2**20
    while too_long - fitting > 1:
        length = (fitting + too_long) // 2
        fitting, too_long = (length, too_long) if gpu.plan(*job, "--seq-len", length)["fits"] else (fitting, length)
    assert gpu.plan(*job, "--seq-len", fitting)["memory"]["peak_bytes"] == pytest.approx(79.1 * 2**30, rel=1e-4)
    assert gpu.train(*job, "--seq-len", fitting).result["execution"]["selective_recompute"] == 4
    assert "does not fit" in gpu("throughput", *job, "--seq-len", too_long, exits=2).stderr


def test_a_large_vocabulary_gets_long_chunks_of_logits(gpu):
    trace = gpu.train("--model", "llama3.1-8b", "--layers", 2, "--seq-len", 4096).trace
    assert trace.count("blas bytes 2 2 m 128256") == trace.count("blas bytes 2 2 m 128256 n 2048 ") == 2
