"""A library call that fails gets a fall-back, or a message that names the cause."""

import pytest
from null_runtime import BRIEF

NO_PLAN = {"NULL_CUDA_FAIL": "cudnn-plan"}
NCCL_CAUSE = "Connect to a peer failed"


@pytest.mark.parametrize("command", [["throughput", *BRIEF], ["convergence", "--steps", 3], ["probe"]])
def test_without_a_cudnn_plan_another_back_end_serves(gpu, command):
    run = gpu(*command, env=NO_PLAN)
    [warning] = [text for text in run.result["warnings"] if "cudnn attention failed" in text]
    assert "plan" in warning.lower() and "instead" in warning
    assert not any(line.startswith("cudnn operands") for line in run.trace.lines)


def test_a_back_end_that_fails_in_its_backward_pass_is_not_called_again(gpu):
    run = gpu.train(env={"NULL_CUDA_FAIL": "cudnn operands@1"})
    assert sum(line.startswith("cudnn operands") for line in run.trace.lines) == 2


def test_a_back_end_that_fails_on_one_rank_is_used_on_none(gpu):
    run = gpu.train("--model", "wide", ranks=2, env_of_last=NO_PLAN)
    assert "cudnn attention failed on rank 1" in run.stderr and run.trace.count("cudnn operands") == 0


def test_a_forced_back_end_gets_no_substitute(gpu):
    run = gpu("throughput", "--attention", "cudnn", env=NO_PLAN, exits=3)
    assert "cudnn attention failed" in run.result["status_reason"] and "--attention" in run.stderr
    assert "()" not in run.stdout and "Peak memory" not in run.stdout and "failed" in run.stdout


def test_if_no_back_end_works_every_reason_is_given(gpu):
    reason = gpu("throughput", env={"NULL_CUDA_FAIL": "cudnn-plan,flash,fmha"}, exits=3).result["status_reason"]
    assert all(f"{name} attention failed" in reason for name in ["cudnn", "flash", "efficient"])


def test_doctor_names_what_could_not_run_and_keeps_its_other_verdicts(gpu):
    run = gpu("doctor", env={"NULL_CUDA_FAIL": "cudnn-plan"}, audits=True, exits=1)
    kernels = {kernel["kernel"]: kernel for kernel in run.result["devices"][-1]["kernels"]}
    assert [name for name, kernel in kernels.items() if kernel["failure"]] == ["attention (cudnn)"]
    assert {"attention (flash)", "attention (efficient)", "adamw", "gemm"} <= set(kernels)
    assert not kernels["rms_norm"]["passed"] and "--kernels reference" in run.stdout


def test_a_kernel_of_ours_that_cannot_launch(gpu):
    run = gpu("convergence", env={"NULL_CUDA_FAIL": "cross_entropy_kernel"}, audits=True, exits=3)
    assert "cross_entropy" in run.result["status_reason"] and "--kernels reference" in run.result["status_reason"]


@pytest.mark.parametrize(("ranks", "options"), [(1, "--precision fp8 --graph"), (2, "--parallel fsdp")])
def test_where_nothing_computes_the_audit_fails_cleanly(gpu, ranks, options):
    job = ["throughput", *BRIEF, "--model", "wide", "--seq-len", 256, "--grad-accum", 2, *options.split()]
    result = gpu(*job, ranks=ranks, audits=True, exits=1).result
    assert (result["status"], result["audit"]["verdict"], result["throughput"]) == ("complete", "fail", None)
    assert len(result["audit"]["step_times_s"]) == 4
    assert (gpu.cli.folder / result["audit"]["first_failure"]["reproducer"] / "case.json").exists()


def test_without_gemms_into_fp32_gradients_are_added_with_a_warning(gpu):
    run = gpu.train(env={"NULL_CUDA_FAIL": "blas bytes 2 4"})
    assert run.result["execution"]["library_settings"]["bf16_products"] == "added"
    assert any("rounded to bf16" in warning for warning in run.result["warnings"])


def test_a_gemm_that_fails_in_a_later_step(gpu):
    result = gpu("throughput", env={"NULL_CUDA_FAIL": "blas@1500"}, exits=3).result
    assert "CUBLAS_STATUS_NOT_SUPPORTED" in result["status_reason"]
    assert result["throughput"] is None and result["loss_trajectory"]


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_out_of_memory_at_any_point(gpu, share):
    allocations = sum(line.startswith("malloc") for line in gpu.train().trace.lines)
    run = gpu("throughput", env={"NULL_CUDA_FAIL": f"malloc@{int(share * allocations)}"}, exits=3)
    assert "out of memory" in run.result["status_reason"] and "--recompute" in run.stderr


@pytest.mark.parametrize("failure", ["nccl-init", "nccl all-reduce@9", "nccl-completion@9"])
def test_an_nccl_error_keeps_its_cause_and_names_its_rank(gpu, failure):
    job = ["convergence", "--steps", 20_000, "--timeout", 60]
    run = gpu(*job, ranks=2, env_of_last={"NULL_CUDA_FAIL": failure}, exits=3)
    reasons = [line for line in run.stderr.splitlines() if "error:" in line]
    assert reasons and all(NCCL_CAUSE in line and "rank 1" in line and "NCCL_DEBUG" in line for line in reasons)
    assert "--timeout" not in run.stderr


def test_doctor_reports_an_nccl_error(gpu):
    run = gpu("doctor", env={"NULL_CUDA_FAIL": "nccl-init", "NULL_CUDA_DEVICES": "2"}, exits=1)
    assert NCCL_CAUSE in run.stdout and not run.result["devices"][-1]["collectives_passed"]
