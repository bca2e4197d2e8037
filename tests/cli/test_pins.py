"""Training gives the digests and the bits that it gave, and still writes and reads what users have stored."""

import os
import shutil
from pathlib import Path

import pytest
from formats import STORED, lost_keys, stored
from harness import QUICK, Command
from launchers import run_ranks
from pins import CURVES, ONE_ARITHMETIC, RUNS, pinned, train

HAS_AVX2 = {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split())
# The compiler chooses which multiplications it fuses with an addition. CMake says which compiler it used.
IS_PINNED_COMPILER = os.environ.get("ACCELBENCH_COMPILER", "GNU 12.").startswith("GNU 12.")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("pins"))
    return {name: train(cli, name, ONE_ARITHMETIC if HAS_AVX2 else {}) for name in RUNS}


@pytest.mark.parametrize("name", RUNS)
def test_a_workload_and_its_digest_hold(results, name):
    assert results[name]["workload"] == pinned("training.json")[name]["workload"]


@pytest.mark.skipif(not HAS_AVX2, reason="this CPU cannot run avx2")
@pytest.mark.skipif(not IS_PINNED_COMPILER, reason="the pinned bits are those of GCC 12")
@pytest.mark.parametrize("name", RUNS)
def test_training_holds_bit_for_bit(results, name):
    expected = pinned("training.json")[name]
    assert results[name]["fingerprint"] == expected["fingerprint"]
    # These are float64 sums of fp32 values. The last bit of one of those values is over 1e-11 of the sum.
    for key in CURVES:
        assert results[name][key] == pytest.approx(expected[key], rel=1e-14, abs=0)


@pytest.mark.parametrize(("run", "name"), [("tiny", "convergence.json"), ("lora", "lora.json")])
def test_a_convergence_result_keeps_its_keys(results, run, name):
    assert lost_keys(name, results[run]) == []


def test_a_result_of_two_ranks_keeps_its_keys(cli):
    options = ["--steps", 2, "--warmup", 1, "--threads", 1, "--checkpoint-dir", "kept", "--parity-every", 2]
    assert lost_keys("two-ranks.json", run_ranks(cli, 2, "throughput", *QUICK, *options)) == []


def test_a_stored_checkpoint_of_lora_continues(cli):
    shutil.copytree(STORED / "checkpoint", cli.folder, dirs_exist_ok=True)
    result = cli.json("convergence", "--config", "job.json", "--checkpoint-dir", "kept", "--resume")
    whole = stored("checkpoint/result.json")
    assert result["execution"]["resumed_from_step"] == 2 and result["workload"] == whole["workload"]
    assert result["loss_trajectory"] == pytest.approx(whole["loss_trajectory"], rel=0, abs=1e-5)
    assert result["loss_trajectory"][:2] == whole["loss_trajectory"][:2]


def test_a_stored_suite_is_the_baseline_of_a_workload(cli):
    shutil.copytree(STORED, cli.folder, dirs_exist_ok=True)
    found = cli.json("run", "--tags", "learning", "--baseline", "suite/perf.csv")
    [figure] = found["runs"][0]["figures"]
    assert lost_keys("run-workload.json", found) == [] and "learning_results.json" in str(figure)
    assert figure["gate"] == stored("run-workload.json")["runs"][0]["figures"][0]["gate"]
