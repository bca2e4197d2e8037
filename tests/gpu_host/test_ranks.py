"""Several GPUs, through the real ProcessGroupNCCL."""

import pytest
from executable import ROOT

SLICE = ["--model", "llama2-7b", "--layers", 3, "--grad-accum", 2]


@pytest.mark.parametrize(
    ("ranks", "options", "calls"),
    [
        (2, "--parallel ddp --parity-every 7", {"all-reduce"}),
        (2, "--parallel ddp --precision fp8", {"all-reduce"}),
        (2, "--parallel fsdp --precision fp8", {"all-reduce", "all-gather", "reduce-scatter"}),
        (2, "--parallel fsdp --lora-rank 8 --recompute full", {"all-reduce", "all-gather", "reduce-scatter"}),
        (4, "--parallel hsdp --shard-size 2 --reduce-in bf16", {"all-reduce", "all-gather", "reduce-scatter"}),
    ],
)
def test_strategies(gpu, ranks, options, calls):
    run = gpu.train(*SLICE, *options.split(), ranks=ranks)
    collectives = [line.split() for line in run.trace.steps[-1] if line.startswith("nccl ")]
    assert {words[1] for words in collectives} == calls
    assert all(int(words[-1]) < 0 for words in collectives), "a collective's stream has the usual priority"
    assert run.result["execution"]["library_settings"]["collective_stream_priority"] == "high"


def test_the_recipe_for_sixteen(gpu):
    run = gpu.train("--config", ROOT / "configs/llama2-70b-16xh100.json", ranks=16)
    assert run.result["workload"]["model"]["layers"] == 80
    # Each of two micro-batches scatters the gradient of each block, the embedding and the head.
    assert run.trace.count("nccl reduce-scatter", "ranks 16") == 2 * 82


def test_convergence_with_checkpoints(gpu):
    job = ["convergence", "--steps", 6, "--parallel", "fsdp", "--checkpoint-dir", "saves", "--save-model", "model"]
    run = gpu(*job, ranks=2)
    assert run.result["checkpoints"]["saves"] and run.traces[1].collectives() == run.trace.collectives()


def test_probe(gpu):
    run = gpu("probe", "--model", "wide", ranks=2)
    assert len(run.result["collectives"]) == 6 and run.traces[1].collectives() == run.trace.collectives()
