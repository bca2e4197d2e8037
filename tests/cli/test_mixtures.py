"""What a mixture of experts adds to a run and to its verdict."""

import json

import pytest
from executable import ROOT
from harness import QUICK
from launchers import run_ranks

TINY_MOE = json.loads((ROOT / "configs/models/tiny-moe.json").read_text())
JOB = ["convergence", *QUICK, "--model", "tiny-moe", "--seq-len", 512, "--steps", 3, "--no-audit"]


def check_named(comparison, name):
    return next(check for check in comparison["checks"] if check["name"] == name)


@pytest.fixture
def deep(cli):
    """So many picks that bf16 changes some, and sharp enough that the changes spread."""
    config = TINY_MOE | {"num_hidden_layers": 6, "num_local_experts": 16, "initializer_range": 0.1}
    job = [*JOB, "--model", cli.write("config.json", config)]
    cli(*job, "--precision", "fp32", "--output", "fp32.json")
    return job


def test_near_ties_pass_though_they_move_tensors_beyond_the_usual_margins(cli, deep):
    cli(*deep, "--output", "bf16.json")
    found = check_named(cli.json("compare", "fp32.json", "bf16.json"), "Fingerprint")
    assert found["outcome"] == "pass" and "near-ties" in found["detail"]
    for name in ["fp32.json", "bf16.json"]:
        cli.write(name, cli.read(name) | {"isolated_fingerprint": None})
    assert (
        check_named(cli.json("compare", "fp32.json", "bf16.json", exits=4), "Fingerprint")["outcome"] == "inconclusive"
    )


def test_a_wrong_router_is_named_beyond_the_first_near_tie(cli, deep):
    cli(*deep, "--inject-fault", "wrong-expert@4", "--output", "wrong.json")
    place = cli.json("compare", "fp32.json", "wrong.json", exits=1)["first_divergence"]
    assert (place["layer"], place["operation"]) == (4, "routing")
    audited = [word for word in deep if word != "--no-audit"]
    failure = cli.json(*audited, "--inject-fault", "wrong-expert@4", exits=1)["audit"]["first_failure"]
    assert (failure["layer"], failure["operation"], failure["tensor"]) == (4, "routing", "picks")


def test_near_ties_do_not_excuse_a_tensor_of_another_size(cli, deep):
    result = cli.json(*deep)
    stage = result["fingerprint"]["weight_gradient"][2]
    norm, projections = stage["down"].split(" ", 1)
    stage["down"] = f"{float(norm) / 2} {projections}"
    assert (
        cli.json("compare", "fp32.json", cli.write("halved.json", result), exits=1)["first_divergence"]["operation"]
        == "down"
    )


def test_equal_picks_keep_the_usual_margins(cli):
    result = cli.json(*JOB, "--precision", "fp32")
    reference = cli.write("reference.json", result)
    stage = result["fingerprint"]["forward"][2]
    norm, projections = stage["combine"].split(" ", 1)
    stage["combine"] = f"{float(norm) * 1.01} {projections}"
    assert (
        cli.json("compare", reference, cli.write("moved.json", result), exits=1)["first_divergence"]["operation"]
        == "combine"
    )


@pytest.mark.parametrize(("reference", "allowed"), [("convergence-moe", True), ("convergence-batch-8", False)])
def test_only_a_mixtures_single_steps_get_twice_the_margin(cli, reference, allowed):
    path = ROOT / f"configs/reference/{reference}.json"

    def judge(factor, exits, *options):
        result = json.loads(path.read_text())
        result["loss_trajectory"][100] *= factor
        cli("compare", "--strict", path, cli.write("moved.json", result), *options, exits=exits)

    judge(1.03, 0 if allowed else 1)
    judge(1.05, 1)
    judge(1.03, 1, "--loss-margin", 0.02)


def test_near_ties_pass_on_transformers(cli, on_transformers):
    for precision in ["fp32", "bf16"]:
        cli(*JOB, *on_transformers, "--precision", precision, "--output", f"{precision}.json")
    assert check_named(cli.json("compare", "fp32.json", "bf16.json"), "Fingerprint")["outcome"] == "pass"


def test_the_fingerprints_do_not_depend_on_how_the_batch_is_divided(cli):
    model = cli.write("config.json", TINY_MOE | {"output_router_logits": False})
    job = [*JOB, "--model", model, "--seq-len", 40, "--precision", "fp32", "--global-batch", 4]
    cli(*job, "--batch-size", 4, "--output", "whole.json")
    run_ranks(cli, 2, *job, "--parallel", "fsdp", "--recompute", "full", "--kernels", "reference")
    found = cli.json("compare", "whole.json", "ranks.json")
    assert max(found["worst_isolated_fingerprint_share"], found["worst_fingerprint_share"]) < 0.1
    assert "near-ties" not in check_named(found, "Fingerprint")["detail"]


def test_an_auxiliary_loss_makes_the_micro_batch_part_of_the_workload(cli):
    for size in [1, 2]:
        cli(*JOB, "--seq-len", 32, "--global-batch", 2, "--batch-size", size, "--output", f"{size}.json")
    assert "micro_batch (1 against 2)" in cli.refusal("compare", "1.json", "2.json")


def test_balanced_routing_loads_all_experts_alike_and_is_another_workload(cli):
    job = ["throughput", *QUICK, "--model", "tiny-moe", "--steps", 2, "--warmup", 1]
    learned = cli.json(*job)
    assert [layer["layer"] for layer in learned["expert_load"] if layer["quietest"] < 1 < layer["busiest"]] == [0, 1]
    for kernels in ["fused", "reference"]:
        balanced = cli.json(*job, "--routing", "balanced", "--kernels", kernels)
        assert {(layer["busiest"], layer["quietest"]) for layer in balanced["expert_load"]} == {(1, 1)}
    assert "routing" in cli.refusal("compare", cli.write("a.json", learned), cli.write("b.json", balanced))


def test_flops_count_only_the_active_experts(cli):
    result = cli.json("throughput", *QUICK, "--model", "tiny-moe", "--seq-len", 64, "--steps", 2, "--warmup", 1)
    layer = 64 * (64 + 32 + 32) + 64 * 64 + 8 * 64 + 2 * 3 * 64 * 96
    flops = 6 * (2 * layer + 512 * 64) + 6 * 2 * 64 * 64
    rates = result["throughput"]
    assert rates["model_tflops_per_accelerator"] == pytest.approx(flops * rates["tokens_per_sec"] / 1e12)


def test_probe_times_the_experts_and_their_routing(cli):
    printed = cli("probe", "--accelerator", "cpu", "--model", "tiny-moe", "--seq-len", 4096).stdout
    assert "8192 x 64 x 192 in 8 groups" in printed and "dispatch" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("throughput --routing balanced", "tiny has no experts"),
        ("convergence --router-aux-loss-coef 0.1", "tiny has no experts"),
        ("convergence --model tiny-moe --routing balanced", "only for timing"),
        ("convergence --model tiny-moe --precision fp8", "mixture of experts"),
        ("convergence --inject-fault wrong-expert", "needs a mixture"),
        ("convergence --model tiny-moe --lora-rank 2 --lora-targets up", "only together"),
        ("convergence --model tiny-moe --lora-rank 2 --lora-targets gate,up --save-model m", "beside down_proj"),
        ("convergence --lora-rank 2 --lora-targets qkv_proj", "has no qkv_proj"),
    ],
)
def test_refusals(cli, options, cause):
    assert cause in cli.refusal(*options.split(), *QUICK)
