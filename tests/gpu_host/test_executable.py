"""The CUDA build itself, and what it does where no GPU is to be had."""

import subprocess
from pathlib import Path

from executable import EXECUTABLE
from harness import QUICK
from null_runtime import LIBRARY

NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


def test_it_loads_the_cuda_libtorch_with_nccl():
    assert "libtorch_cuda" in subprocess.run(["ldd", EXECUTABLE], capture_output=True, text=True).stdout
    assert b"ProcessGroupNCCL" in Path(EXECUTABLE).read_bytes()


def test_fp8_is_rounded_by_the_hardware():
    ptx = (LIBRARY.parent / "quantise.ptx").read_text()
    assert "cvt.rn.satfinite.e4m3x2.f32" in ptx and "cvt.rn.satfinite.e5m2x2.f32" in ptx


def test_without_a_gpu_it_trains_on_the_cpu_only_if_asked(gpu):
    cli = gpu.cli
    assert "cuda build" in cli("--version", env=NO_GPU).stdout
    assert cli.json("convergence", *QUICK, "--steps", 3, env=NO_GPU)["status"] == "complete"
    assert "h100" in cli.refusal("throughput", "--accelerator", "h100", env=NO_GPU)
    doctor = cli.start("doctor", env=NO_GPU).communicate()[0]
    assert any(line.split()[:2] == ["GPUs", "none:"] for line in doctor.splitlines())
