"""That the null runtime, and the checks of its trace, can fail."""

import os
import signal
import subprocess

import pytest
from null_runtime import END_OF_STEP, PRELOADED, Trace


def misuse(*mistake):
    command = [os.environ["CUDA_MISUSE"], *mistake]
    return subprocess.run(command, env=os.environ | PRELOADED, capture_output=True, text=True)


def test_a_sound_program_passes():
    done = misuse()
    assert (done.returncode, done.stderr) == (0, "")


def test_a_host_read_of_device_memory_crashes():
    assert misuse("host-read").returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ("wait-in-capture", "not allowed during a capture"),
        ("empty-grid", "beyond sm_90's limits"),
        ("overrun", "not on the device"),
        ("host-pointer", "an address on the host"),
        ("other-stream", "outside the capture"),
    ],
)
def test_an_illegal_call_is_a_fault(mistake, complaint):
    stderr = misuse(mistake).stderr
    assert "[null] FAULT" in stderr and complaint in stderr


@pytest.mark.parametrize(
    "call", ["wait stream", "wait device", "wait event", "download 4", "pageable-upload 8", "malloc 512", "cudnn-plan"]
)
def test_a_steady_step_may_make_no_further_call(gpu, call):
    lines = gpu.train("--model", "tiny").trace.lines
    lines.insert(len(lines) - 1 - lines[::-1].index(END_OF_STEP), call)
    with pytest.raises(AssertionError):
        Trace("\n".join(lines)).require_steady_steps()
