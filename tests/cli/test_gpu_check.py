"""How scripts/gpu-check runs its steps, with a stand-in for the program. CI also rehearses the real steps."""

import os
import signal
import subprocess
import tarfile

import pytest
from executable import ROOT
from launchers import await_condition
from pages import write_program

# It notes its commands, sees one GPU, hangs in the command named HANGS, and fails in the one named FAILS.
PROGRAM = """echo "$*" >>calls.txt
[[ $1 == "${HANGS:-}" ]] && exec sleep 600
echo '"pci_address": "0000:18:00.0"' >"${!#}"
[[ $1 != "${FAILS:-}" ]]"""


@pytest.fixture
def start(tmp_path):
    write_program(tmp_path / "program", PROGRAM)
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidiactl").touch()

    def started(*arguments, **variables):
        env = {name: value for name, value in os.environ.items() if name != "ACCELBENCH_PRESET"}
        env |= {"DEVICE_ROOT": str(tmp_path), "ACCELBENCH": str(tmp_path / "program"), **variables}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [ROOT / "scripts/gpu-check", "--out", "out", *arguments], cwd=tmp_path, env=env, **pipes
        )

    return started


def finish(process):
    output = process.communicate(timeout=120)[0]
    return process.returncode, output


def archived(folder, name):
    with tarfile.open(folder / "out.tar.gz") as archive:
        return archive.extractfile(f"out/{name}").read().decode()


def verdicts(folder):
    lines = archived(folder, "summary.txt").splitlines()
    return {step.rstrip(":"): verdict for step, verdict, *_ in map(str.split, lines)}


def test_it_cannot_pass_without_a_gpu(start, tmp_path):
    code, output = finish(start("doctor", DEVICE_ROOT=str(tmp_path / "nowhere")))
    assert code == 2 and "no GPU" in output


def test_ranks_are_skipped_on_one_gpu(start, tmp_path):
    assert finish(start("doctor", "ranks"))[0] == 0
    assert verdicts(tmp_path) == {"doctor": "passed", "ranks": "skipped"}


def test_a_failed_comparison_costs_no_other_run(start, tmp_path):
    assert finish(start("convergence", "probe", FAILS="compare"))[0] == 1
    assert verdicts(tmp_path) == {"convergence": "FAILED", "probe": "passed"}
    assert archived(tmp_path, "convergence-wide-repeated.json") and archived(tmp_path, "convergence-fp8.json")
    assert "--accelerator cpu" not in (tmp_path / "calls.txt").read_text()


def test_a_step_that_hangs_ends_at_the_deadline(start, tmp_path):
    assert finish(start("--deadline", "20", "doctor", "throughput", "probe", HANGS="throughput"))[0] == 1
    assert verdicts(tmp_path) == {"doctor": "passed", "throughput": "FAILED", "probe": "NOT"}
    assert "out of time" in archived(tmp_path, "summary.txt")


def test_the_archive_is_whole_after_each_step_and_after_a_signal(start, tmp_path):
    process = start("doctor", "throughput", HANGS="throughput")
    calls = tmp_path / "calls.txt"
    await_condition(lambda: calls.exists() and "throughput" in calls.read_text(), pause=0.05)
    assert verdicts(tmp_path) == {"doctor": "passed"}
    process.send_signal(signal.SIGTERM)
    assert finish(process)[0] == 130 and "throughput: FAILED (interrupted)" in archived(tmp_path, "summary.txt")


def test_programs_for_another_libtorch_are_refused(start, tmp_path):
    torch = tmp_path / "torch"
    for name in [
        "include/ATen/ATen.h",
        "include/torch/headeronly/version.h",
        "lib/libtorch_cpu.so",
        "lib/libtorch_cuda.so",
    ]:
        (torch / name).parent.mkdir(parents=True, exist_ok=True)
        (torch / name).touch()
    (torch / "include/torch/headeronly/version.h").write_text(
        '#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 11\n#define TORCH_VERSION \\\n  "2.11.0"\n'
    )
    (tmp_path / "libtorch-version").write_text("cuda 2.13.0\n")
    code, output = finish(start("--programs", ".", "doctor", ACCELBENCH_LIBTORCH=str(torch)))
    assert code == 2 and "cuda 2.13.0" in output and "cuda 2.11.0" in output
