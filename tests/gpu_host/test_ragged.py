"""Rows of different lengths: which attention takes them, and where padding stays."""

import json
import random

import pytest
from null_runtime import BRIEF, GIB

JOB = ["--model", "llama3.1-8b", "--layers", 2, "--seq-len", 1024, "--batch-size", 2]


@pytest.fixture
def rows(gpu):
    draw = random.Random(0)
    made = [[draw.randrange(1000) for _ in range(draw.randint(30, 900))] for _ in range(200)]
    lines = [{"input_ids": ids, "labels": [-100] * (len(ids) // 2) + ids[len(ids) // 2 :]} for ids in made]
    return ["--data", gpu.cli.write("rows.jsonl", "\n".join(map(json.dumps, lines)))]


def train(gpu, rows, *options, ranks=1, env=None):
    run = gpu("throughput", *BRIEF, *JOB, *rows, *options, ranks=ranks, env=env)
    planned = gpu.plan(*JOB, *[word for word in options if word not in ("--pack", "--pad")], ranks=ranks)["memory"]
    for trace in run.traces:
        assert trace.collectives() == run.trace.collectives()
        assert trace.peak_reserved_bytes() <= planned["peak_bytes"] - planned["runtime_bytes"] + GIB / 2
        # A new size may take memory, but a step waits for nothing but the end of the one before.
        assert [line for line in trace.steps[-1] if line.startswith(("wait", "download"))] == ["wait event"]
    return run


@pytest.mark.parametrize(
    ("options", "ranks"),
    [
        ("", 1),
        ("--pack", 1),
        ("--precision fp8 --recompute full", 1),
        ("--lora-rank 16 --kv-heads repeated", 1),
        ("--pack --parallel fsdp", 2),
    ],
)
def test_flash_takes_all_the_sequences_in_one_call(gpu, rows, options, ranks):
    run = train(gpu, rows, *options.split(), ranks=ranks)
    execution = run.result["execution"]
    assert (execution["attention"], execution["ragged_attention"]) == ("cudnn", "flash") and execution["skips_padding"]
    assert run.trace.count("flash_fwd") == (3 if "recompute" in options else 2) and run.trace.count("cudnn") == 0


def test_fp32_takes_one_sequence_at_a_time(gpu, rows):
    execution = train(gpu, rows, "--precision", "fp32", "--pack").result["execution"]
    assert execution["ragged_attention"] == "efficient, one sequence at a time" and execution["skips_padding"]


@pytest.mark.parametrize(
    ("options", "env"), [("--pad", {}), ("--graph", {}), ("--attention cudnn", {}), ("", {"NULL_CUDA_FAIL": "flash"})]
)
def test_padding_stays_where_it_must(gpu, rows, options, env):
    run = train(gpu, rows, *options.split(), env=env)
    assert not run.result["execution"]["skips_padding"] and "this run computes" in run.stderr
    assert run.trace.count("flash_fwd") == 0


def test_packed_samples_are_refused_where_they_would_be_wrong(gpu, rows):
    for options, cause in [(["--graph"], "one layout"), (["--attention", "cudnn"], "keep packed sequences apart")]:
        assert cause in gpu("throughput", *BRIEF, *JOB, *rows, "--pack", *options, exits=2).stderr
