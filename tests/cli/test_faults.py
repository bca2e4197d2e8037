"""The verdict on real runs: a short form of the fault table, and the fingerprint."""

import json
import subprocess
import sys

import pytest
from executable import ROOT, accelbench
from fault_table import SIMULATOR
from harness import QUICK
from launchers import run_ranks


def test_each_fault_fails_and_no_healthy_run_does(cli):
    model = json.loads((ROOT / "configs/models/tiny.json").read_text()) | {"intermediate_size": 768}
    job = ["--accelerator", "cpu", "--model", cli.write("config.json", model), "--seq-len", "128", "--steps", "20"]
    command = [sys.executable, ROOT / "scripts/fault_table.py", "--seeds", "1", "--simulate", "--layer", "1", *job]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("|1/1|layer 1, ") >= 12 and "|simulated GPU pairs|0/5|" in done.stdout


@pytest.mark.parametrize(
    ("effect", "precision"), [("tf32", "fp32"), ("split-sums", "bf16"), ("bf16-attention", "bf16")]
)
def test_the_simulated_rounding_changes_the_numbers(cli, effect, precision):
    job = ["convergence", *QUICK, "--steps", 1, "--kernels", "reference", "--precision", precision]
    exact, rounded = (accelbench(*job, program=["env", f"GPU_ROUNDING={name}", SIMULATOR]) for name in ("", effect))
    assert 0 < abs(rounded["grad_norm_trajectory"][0] / exact["grad_norm_trajectory"][0] - 1) < 0.02


def test_the_verdict_comes_from_the_numbers_alone(cli):
    job = ["convergence", *QUICK, "--steps", 40]
    healthy = cli.json(*job)
    done = cli(*job, "--inject-fault", "no-rope", "--no-audit", "--output", "faulty.json")
    assert "FAULT INJECTED" in done.stderr
    faulty = cli.read("faulty.json")
    assert (faulty["execution"]["injected_fault"], healthy["execution"]["injected_fault"]) == ("no-rope", None)
    files = [
        cli.write("healthy.json", healthy),
        cli.write("labelled.json", {**healthy, "execution": faulty["execution"]}),
        cli.write("unlabelled.json", {**faulty, "execution": healthy["execution"]}),
    ]
    cli("compare", "--strict", files[0], files[1])
    assert "layer 0, rope, forward" in cli("compare", files[0], files[2], exits=1).stdout


def test_the_fingerprint_of_80_layers_is_small(cli):
    shape = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 32, "head_dim": 16, "num_hidden_layers": 80}
    config = {"model_type": "qwen3", "num_attention_heads": 2, "num_key_value_heads": 1, **shape}
    cli("convergence", *QUICK, "--steps", 2, "--model", cli.write("config.json", config))
    text = (cli.folder / "convergence_results.json").read_text()
    for kind in ["fingerprint", "isolated_fingerprint"]:
        for direction in ["forward", "backward", "weight_gradient", "update"]:
            assert {entry["layer"] for entry in json.loads(text)[kind][direction]} == {None, *range(80)}
    isolated = len(text) - text.index('"isolated_fingerprint"')
    assert len(text) - isolated < 200_000 and isolated < 400_000


def test_the_isolated_fingerprint_does_not_depend_on_how_the_batch_is_divided(cli):
    job = ["convergence", *QUICK, "--steps", 2, "--precision", "fp32", "--global-batch", 4]
    cli(*job, "--output", "whole.json")
    cli(*job, "--batch-size", 2, "--recompute", "full", "--kernels", "reference", "--output", "halves.json")
    run_ranks(cli, 2, *job, "--parallel", "fsdp")
    for other in ["halves.json", "ranks.json"]:
        assert cli.json("compare", "whole.json", other)["worst_isolated_fingerprint_share"] < 0.1


def test_a_fault_moves_no_other_isolated_sketch(cli):
    job = ["convergence", *QUICK, "--steps", 1, "--no-audit"]
    healthy, faulty = (cli.json(*job, "--inject-fault", fault) for fault in ["none", "dropped-terms@0"])

    def moved(kind):
        stages = [
            (way, a, b)
            for way in list(healthy[kind])[1:]
            for a, b in zip(healthy[kind][way], faulty[kind][way], strict=True)
        ]
        return [(way, a["layer"], name) for way, a, b in stages for name in a if a[name] != b[name]]

    assert moved("isolated_fingerprint") == [("forward", 0, "down")]
    assert len(moved("fingerprint")) > 40


@pytest.mark.parametrize("kernels", ["fused", "reference"])
def test_fp8_learns_as_bf16_does(cli, kernels):
    job = ["convergence", *QUICK, "--steps", 60, "--kernels", kernels]
    cli(*job, "--output", "bf16.json")
    cli(*job, "--precision", "fp8", "--output", "fp8.json")
    found = cli.json("compare", "bf16.json", "fp8.json")
    assert found["final_loss_gap"] > 0
    assert {check["name"]: check["outcome"] for check in found["checks"]}["Learning"] == "pass"
