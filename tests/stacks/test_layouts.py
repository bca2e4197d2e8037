"""`record` on a plain loop: with PyTorch's own features, and on several ranks under the real torchrun."""

import json
import math
import socket
import sys

import pytest
from harness import Command
from recording import JOBS, assert_as_logged, assert_unchanged, command, outcomes, record, timed_tokens

TOKENS_IN_TEN_STEPS = 10 * 8 * 16


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("alone"))
    record(cli, command("loop.py"))
    return cli.folder / "result.json"


@pytest.mark.parametrize("words", ["bf16 checkpoint=reentrant dropout=0.1 accumulate=2 clip", "compile=inductor clip"])
def test_one_rank(cli, words):
    job = command("loop.py", *words.split())
    result = record(cli, job)
    assert_as_logged(result, cli.read("log.json"))
    assert timed_tokens(result) == TOKENS_IN_TEN_STEPS
    assert_unchanged(cli, job)


def test_fp16_counts_the_steps_that_overflow_and_unscales_the_rest(cli):
    result = record(cli, command("loop.py", "fp16"))
    log = json.loads((cli.folder / "log.json").read_text())
    assert not math.isfinite(log["norms"][0]) and math.isfinite(log["norms"][-1])
    result["grad_norm_trajectory"] = [-1 if norm is None else norm for norm in result["grad_norm_trajectory"]]
    assert_as_logged(result, log | {"norms": [norm if math.isfinite(norm) else -1 for norm in log["norms"]]})


@pytest.mark.parametrize(
    ("words", "ranks", "layout"),
    [
        ("ddp accumulate=2", 2, "ddp"),
        ("fsdp accumulate=2 checkpoint", 2, "fsdp"),
        ("tp", 2, "tp"),
        ("pp", 2, "pp"),
        ("fsdp tp", 4, "fsdp+tp"),
    ],
)
def test_several_ranks_give_the_run_of_one(cli, alone, words, ranks, layout):
    job = command("loop.py", *words.split(), ranks=ranks)
    result = record(cli, job)
    assert_as_logged(result, cli.read("log.json"))
    assert (result["execution"]["parallel"], timed_tokens(result)) == (layout, TOKENS_IN_TEN_STEPS)
    assert result["throughput"]["tokens_per_sec_per_accelerator"] == pytest.approx(
        result["throughput"]["tokens_per_sec"] / ranks
    )
    checks = outcomes(cli.json("compare", "--strict", alone, "result.json"))
    assert (checks["Fingerprint"], checks["First step"]) == ("pass", "pass")
    if layout in ("fsdp", "pp"):
        assert_unchanged(cli, job)


def test_two_nodes_give_one_result_and_steps_ends_them_all(cli, alone):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    nodes = [
        cli.start(
            *["record", "--steps", 8, "--output", f"node{node}.json", "--", *torchrun, f"--master-port={port}"],
            *[f"--node-rank={node}", JOBS / "loop.py", "fsdp", "clip"],
        )
        for node in range(2)
    ]
    outputs = [node.communicate() for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0], outputs
    assert all("step 7" in stdout and "step 8" not in stdout for stdout, _ in outputs)
    assert not (cli.folder / "node1.json").exists()
    result = cli.read("node0.json")
    assert (result["status"], len(result["loss_trajectory"]), len(result["devices"])) == ("complete", 8, 2)
    assert result["grad_norm_trajectory"][0] == pytest.approx(cli.read(alone)["grad_norm_trajectory"][0], abs=1e-5)


@pytest.mark.parametrize(("habit", "timed_steps"), [("two_optimisers_and_a_thaw", 8), ("compiled_by_block", 10)])
def test_less_usual_loops(cli, habit, timed_steps):
    result = record(cli, command("habits.py", habit))
    assert_as_logged(result, cli.read("log.json"))
    assert timed_tokens(result) == timed_steps * 4 * 16


def test_a_step_that_is_compiled_whole_has_its_numbers_and_says_what_is_hidden(cli):
    job = command("habits.py", "compiled_whole")
    result, log = record(cli, job), cli.read("log.json")
    assert result["loss_trajectory"] == pytest.approx(log["losses"], rel=0, abs=1e-5)
    assert result["grad_norm_trajectory"] == pytest.approx(log["norms"], rel=0, abs=1e-5)
    assert (result["status"], result["throughput"]) == ("complete", None) and "compiled whole" in str(result["unseen"])
    assert_unchanged(cli, job)
