"""The audit, as a user meets it: what passes, what a failure leaves, and what other commands make of one."""

import json
import os
import runpy
import shlex
import subprocess

import pytest
from executable import accelbench
from fault_table import SIMULATOR
from harness import QUICK
from launchers import finish, run_ranks, start_ranks, write_uneven_tokens

TIMED = ["throughput", *QUICK, "--threads", 1, "--warmup", 1, "--steps", 2]
LEARNING = ["convergence", *QUICK, "--threads", 1, "--steps", 3]
SHAPE = {"model_type": "llama", "vocab_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}


def scores(result):
    return {kernel["name"]: kernel["worst_score"] for kernel in result["audit"]["kernels"]}


def errors_of(folder, capsys):
    """The relative errors that a reproducer prints, by the first word of their lines."""
    runpy.run_path(str(folder / "reproduce.py"))
    lines = capsys.readouterr().out.splitlines()
    return {line.split()[0].rstrip(":"): float(line.split("error ")[1].split(",")[0]) for line in lines}


@pytest.mark.parametrize(
    "options",
    [
        "--precision fp32 --grad-accum 3",
        "--precision bf16-pure --batch-size 2 --grad-accum 2 --recompute full",
        "--precision fp8 --grad-accum 2 --recompute 1",
        "--precision fp8 --kernels reference --lora-rank 4",
        "--kernels reference --kv-heads repeated --attention math",
        "--lora-rank 3 --lora-targets all-linear --grad-accum 2",
    ],
)
def test_a_healthy_run_passes_and_trains_as_without_it(cli, options):
    audited, plain = (cli.json(*LEARNING, *options.split(), *more) for more in ([], ["--no-audit"]))
    assert audited["audit"]["verdict"] == "pass" and plain["audit"] is None
    assert {"gemm", "attention", "adamw", "cross_entropy"} <= set(scores(audited))
    for key in ["loss_trajectory", "grad_norm_trajectory", "eval_loss", "fingerprint", "isolated_fingerprint"]:
        assert audited[key] == plain[key]


def test_every_instruction_set_of_this_cpu_passes(cli):
    refusal = cli.refusal(*LEARNING, env={"ACCELBENCH_CPU_ISA": "none"})
    for name in refusal.split("runs only ")[1].strip().split(", "):
        for precision in ["bf16", "fp32"]:
            job = [*LEARNING, "--precision", precision, "--data", write_uneven_tokens(cli)]
            result = cli.json(*job, env={"ACCELBENCH_CPU_ISA": name})
            assert (result["execution"]["kernel_set"], result["audit"]["verdict"]) == (name, "pass")


@pytest.mark.parametrize(
    ("options", "collectives"),
    [("--parallel ddp", {"all_reduce"}), ("--parallel fsdp --reduce-in bf16", {"reduce_scatter", "all_gather"})],
)
def test_two_ranks_pass_with_their_collectives(cli, options, collectives):
    job = [*LEARNING, "--grad-accum", 2, *options.split()]
    audited, plain = run_ranks(cli, 2, *job), run_ranks(cli, 2, *job, "--no-audit")
    assert audited["audit"]["verdict"] == "pass" and collectives <= set(scores(audited))
    assert audited["loss_trajectory"] == plain["loss_trajectory"]
    assert [device["rank"] for device in audited["devices"]] == [0, 1]


@pytest.mark.parametrize(
    ("effects", "precision", "kernel", "shape"),
    [
        ("32-split-sums", "bf16", "gemm", {"intermediate_size": 4096}),
        ("32-split-sums", "bf16-pure", "gemm", {"intermediate_size": 4096}),
        ("tf32", "fp32", "gemm", {"intermediate_size": 4096, "initializer_range": 0.3}),
        ("fp8-sums", "fp8", "fp8_gemm", {"intermediate_size": 28672, "hidden_size": 16}),
        ("truncated-attention", "bf16", "attention", {"hidden_size": 256, "initializer_range": 0.2}),
        ("prescaled-attention", "bf16", "attention", {"hidden_size": 256, "initializer_range": 0.2}),
        ("flushed-subnormals", "bf16", "gemm", {"initializer_range": 1e-20}),
    ],
)
def test_what_a_sound_gpu_library_does_passes(cli, effects, precision, kernel, shape):
    model = cli.write("config.json", {**SHAPE, "hidden_size": 64, "intermediate_size": 64, **shape})
    job = ["convergence", "--accelerator", "cpu", "--model", model, "--kernels", "reference", "--precision", precision]
    job += ["--seq-len", 16 if precision == "fp8" else 128, "--steps", 1, "--eval-samples", 0, "--threads", 1]
    plain, simulated = (accelbench(*job, program=["env", f"GPU_ROUNDING={name}", SIMULATOR]) for name in ("", effects))
    assert simulated["audit"]["verdict"] == "pass" and scores(simulated)[kernel] < 0.6
    assert simulated["fingerprint"] != plain["fingerprint"]


def test_a_failed_run_finishes_without_a_speed_and_leaves_a_reproducer(cli, capsys):
    done = cli(*TIMED, "--inject-fault", "stale-row@1", "--output", "wrong.json", exits=1)
    assert "FAIL at layer 1, down, forward" in done.stdout and "error: the audit failed at layer 1" in done.stderr
    result = cli.read("wrong.json")
    assert (result["status"], result["throughput"], len(result["loss_trajectory"])) == ("complete", None, 7)
    assert len(result["audit"]["step_times_s"]) == 6
    failure = result["audit"]["first_failure"]
    assert [failure[key] for key in ["layer", "operation", "direction", "kernel"]] == [1, "down", "forward", "gemm"]
    assert failure["index"][0] == 63 and failure["reproducer"] == "wrong.reproducer"
    case = cli.read("wrong.reproducer/case.json")
    assert case["operands"]["a"]["shape"] == [64, 192] and case["environment"]["libtorch"]
    assert "host" not in case["environment"]
    errors = errors_of(cli.folder / "wrong.reproducer", capsys)
    assert errors["recorded"] > 0.1 and errors["PyTorch"] < 0.004


def test_the_reproducer_of_every_result_agrees_with_the_kernel(cli, capsys):
    """The engine's test leaves one of each, with the result that the reference backend gave."""
    tests = [SIMULATOR.with_name("engine_tests"), "--gtest_filter=Audit.NamesOneWrong*"]
    subprocess.run(tests, env={**os.environ, "REPRODUCERS": str(cli.folder)}, check=True, capture_output=True)
    scripts = list(cli.folder.glob("*/reproduce.py"))
    assert len(scripts) > 40
    for script in scripts:
        errors = errors_of(script.parent, capsys)
        failure = json.loads(script.with_name("case.json").read_text())["failure"]
        allowed = (
            0.02
            if failure["kernel"] == "attention"
            else max(2 * errors["only"], 0.004 * ("gemm" in failure["kernel"]), 1e-6)
        )
        assert errors["recorded"] <= allowed and errors.get("PyTorch", 0) <= 0.02, failure


def test_a_reproducer_that_cannot_be_saved_costs_no_result(cli):
    result = cli.json(*LEARNING, "--inject-fault", "no-rope", "--reproducer", cli.write("file", "mine"), exits=1)
    assert result["audit"]["first_failure"]["reproducer"] is None and "was not saved" in result["warnings"][1]
    assert (cli.folder / "file").read_text() == "mine"


def test_all_ranks_fail_with_the_one_that_is_wrong(cli):
    result = run_ranks(cli, 2, *LEARNING, "--parallel", "fsdp", "--inject-fault", "half-lr@1", exits=1)
    assert (result["audit"]["first_failure"]["layer"], result["audit"]["first_failure"]["operation"]) == (1, "adamw")
    assert (cli.folder / "ranks.reproducer/operands.safetensors").exists()
    codes, errors = finish(start_ranks(cli, LEARNING, [*LEARNING, "--no-audit"]))
    assert codes == [2, 2] and "audit" in errors


def test_a_failed_audit_fails_every_comparison(cli):
    for job, options in [(LEARNING, []), (LEARNING, ["--final-loss-only"]), (TIMED, [])]:
        healthy = cli.write("healthy.json", cli.json(*job))
        result = cli.json(*job, "--inject-fault", "flipped-bit@1", exits=1)
        result["execution"]["injected_fault"] = None
        wrong = cli.write("wrong.json", result)
        for files in [(healthy, wrong), (wrong, healthy)]:
            found = cli.json("compare", *files, *options, exits=1)
            assert found["reason"].startswith("Audit: ") and found["first_divergence"]["layer"] == 1
        assert "audit" in cli("report", wrong).stdout
    offers = {
        "training_tokens": 1e9,
        "offers": [{"name": "a", "result": "wrong.json", "pricing": {"kind": "on_demand", "hourly_cost": 1}}],
    }
    assert "the audit failed" in cli.refusal("cost", "--config", cli.write("offers.json", offers))


def test_a_failure_outlives_a_checkpoint(cli):
    job = [*LEARNING, "--inject-fault", "flipped-bit@0", "--checkpoint-dir", "kept", "--resume"]
    cli(*job, exits=1)
    assert cli.json(*job, "--no-audit", exits=1)["audit"]["first_failure"]["operation"] == "down"


def test_a_burn_in_outlasts_its_plan_and_audits_again(cli):
    result = cli.json(*TIMED, "--duration", "0.5s", "--replicates", 1, "--lr-warmup", 0)
    assert result["burn_in"]["duration_s"] >= 0.5 and len(result["loss_trajectory"]) > result["workload"]["steps"]
    audits = result["audit"]["steps"]
    assert audits[0] == 0 and audits[-1] == len(result["loss_trajectory"]) and len(audits) >= 2
    ranks = run_ranks(cli, 2, *TIMED, "--duration", "0.005m")
    assert ranks["burn_in"]["duration_s"] >= 0.3 and ranks["audit"]["verdict"] == "pass"


def test_the_recorded_command_repeats_the_run(cli):
    config = cli.write(
        "job.json", {"seed": 7, "lora-rank": 2, "lora-targets": ["q_proj", "up_proj"], "deterministic": True}
    )
    first = cli.json(*LEARNING, "--config", config, "--label=-it's a; label", "--save-model", "saved")
    config.unlink()
    program, *words = shlex.split(first["command"])
    again = cli.json(*words)
    assert program == "accelbench" and "--save-model" not in words and again["label"] == "-it's a; label"
    assert all(again[key] == first[key] for key in ["workload", "execution", "loss_trajectory", "command"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--inject-fault stale-row@2", "layers are 0 to 1"),
        ("--inject-fault stale-row@", "number of a layer"),
        ("--inject-fault stale-rows@1", "Did you mean 'stale-row'"),
        ("--inject-fault grad-scale@0", "takes no layer"),
        ("--duration 5x", "such as 90s"),
        ("--duration 1 --checkpoint-dir kept", "cannot go with --duration"),
        ("--no-audit --reproducer here", "nothing to reproduce"),
        ("--device 0", "numbers GPUs"),
    ],
)
def test_bad_options_are_refused(cli, options, cause):
    assert cause in cli.refusal(*TIMED, *options.split())


def test_doctor_writes_one_file_for_all_ranks(cli):
    found = run_ranks(cli, 2, "doctor")
    assert found["healthy"] and found["collectives_passed"] and found["ranks"] == 2
    audited = [device["rank"] for device in found["devices"] if device["kernels"]]
    assert audited == [0, 1]
