"""The choices of scripts/run, on mock machines. Nothing here installs or builds."""

import os
import pty
import shutil
import subprocess

import pytest
from executable import ROOT


def libtorch(folder, minor, *libraries):
    version = f"#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR {minor}\n"
    for path in ["include/ATen/ATen.h", "include/torch/headeronly/version.h", "lib/libtorch_cpu.so", *libraries]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(version)
    return str(folder)


def choose(machine, device, installed="", **variables):
    """The preset and LibTorch that the set-up picks where /dev has `device` and Python has `installed`."""
    (machine / "dev").mkdir()
    (machine / "dev" / device).touch()
    script = f"""
        set -euo pipefail
        source scripts/lib/setup.sh
        torch_folder_of() {{ [[ $1 == python* ]] && echo "{installed}" || echo pinned; }}
        ensure_pip_packages() {{ :; }}
        nvidia-smi() {{ echo "${{DRIVER:-580.1}}"; }}
        preset=$(preset_for_machine)
        choose_libtorch "$preset"
        echo "$preset $LIBTORCH"
    """
    env = {"PATH": os.defpath, "DEVICE_ROOT": str(machine), **variables}
    return subprocess.run(["bash", "-c", script], cwd=ROOT, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("device", "library", "preset"), [("null", "cuda", "cpu"), ("nvidiactl", "cuda", "cuda"), ("kfd", "hip", "rocm")]
)
def test_the_installed_pytorch_is_used(tmp_path, device, library, preset):
    installed = libtorch(tmp_path / "my torch", 10, f"lib/libtorch_{library}.so")
    assert choose(tmp_path, device, installed).stdout == f"{preset} {installed}\n"


@pytest.mark.parametrize(
    ("device", "minor", "preset", "flaw"),
    [("null", 9, "cpu", "older than 2.10"), ("nvidiactl", 13, "cuda", "not a CUDA")],
)
def test_one_that_will_not_do_gives_way_to_the_pinned_one(tmp_path, device, minor, preset, flaw):
    done = choose(tmp_path, device, libtorch(tmp_path / "torch", minor))
    assert done.stdout == f"{preset} pinned\n" and flaw in done.stderr


@pytest.mark.parametrize(("device", "advice"), [("kfd", "Install PyTorch for its ROCm"), ("nvidiactl", "too old")])
def test_a_gpu_node_never_falls_back_to_the_cpu(tmp_path, device, advice):
    done = choose(tmp_path, device, libtorch(tmp_path / "torch", 13), DRIVER="535.104")
    assert done.returncode == 2 and advice in done.stderr


def test_a_named_libtorch_is_never_replaced(tmp_path):
    done = choose(tmp_path, "null", ACCELBENCH_LIBTORCH=libtorch(tmp_path / "torch", 9))
    assert done.returncode == 2 and "older than 2.10" in done.stderr


def test_a_second_set_up_waits_for_the_first(tmp_path):
    def start(work):
        script = f'source scripts/lib/setup.sh; ROOT="{tmp_path}"; lock_setup; {work}'
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(["bash", "-c", script], cwd=ROOT, text=True, **pipes)

    with start('echo locked; read -r; echo built >"$ROOT/build"') as first:
        first.stdout.readline()
        with start('cat "$ROOT/build"') as second:
            assert "Waiting" in second.stderr.readline()
            first.communicate("\n")
            assert second.communicate()[0] == "built\n"


@pytest.fixture
def new_machine(tmp_path):
    """Runs a script in a copy of scripts/, where no package is installed. Gives the questions and apt's calls."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    calls = tmp_path / "calls"
    calls.touch()
    (tmp_path / "bin").mkdir()
    noted = f'echo "$*" >>"{calls}"'
    for name, body in {"sudo": noted, "apt-get": noted, "dpkg-query": "exit 1", "cmake": "exit 1"}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    def run(script, typed, terminal_is=("stdin",), **variables):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, typed.encode())
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | dict.fromkeys(terminal_is, terminal)
        env = {"PATH": f"{tmp_path}/bin:{os.defpath}", "ACCELBENCH_PRESET": "analysis", **variables}
        code = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, timeout=60, **streams).returncode
        os.write(terminal, b"<end>")
        screen = b""
        while not screen.endswith(b"<end>"):
            screen += os.read(keyboard, 4096)
        os.close(keyboard)
        os.close(terminal)
        return code, screen.count(b"[y/N]"), calls.read_text()

    return run


@pytest.mark.parametrize("stream", ["stdin", "stderr"])
@pytest.mark.parametrize("typed", ["n\n", "\n", "\x04"])
def test_apt_is_not_called_without_a_yes(new_machine, stream, typed):
    assert new_machine("scripts/run --help", typed, [stream]) == (2, 1, "")


def test_a_visit_to_a_gpu_node_asks_before_its_steps_lose_the_terminal(new_machine):
    assert new_machine("scripts/gpu-check --rehearse", "n\n") == (2, 1, "")


def test_one_yes_serves_a_whole_set_up_and_no_later_one(new_machine):
    script = "source scripts/lib/setup.sh; lock_setup; (ensure_apt_packages first); ensure_apt_packages second"
    code, questions, calls = new_machine(script, "Y\n")
    assert (code, questions) == (0, 1) and "first" in calls and "second" in calls
    assert new_machine(script, "n\n") == (2, 1, calls)


@pytest.mark.parametrize(("terminal_is", "variables"), [([], {}), (["stdin", "stderr"], {"CI": "true"})])
def test_with_nobody_to_ask_the_set_up_goes_on(new_machine, terminal_is, variables):
    _, questions, calls = new_machine("scripts/run --help", "", terminal_is, **variables)
    assert questions == 0 and "libcli11-dev" in calls


@pytest.mark.parametrize(
    ("command", "is_needed"),
    [
        ("convergence --model tiny --data synthetic --eval-data tokens.jsonl", False),
        ("convergence --model here/model --data tokens.npy", False),
        ("convergence --model org/name --python mine", False),
        ("throughput --engine=transformers", True),
        ("plan --model org/name@v1", True),
        ("convergence --data tokens.npy --eval-data chat.jsonl", True),
        ("convergence --config job.json", True),
        ("score --model here", True),
    ],
)
def test_python_is_set_up_only_for_a_command_that_needs_it(cli, command, is_needed):
    (cli.folder / "here").mkdir()
    files = {"tokens.npy": "", "tokens.jsonl": {"input_ids": [1]}, "chat.jsonl": {"text": '"input_ids"'}}
    for name, content in (files | {"job.json": {"steps": 1, "data": "chat.jsonl"}}).items():
        cli.write(name, content)
    script = f"set -euo pipefail; source '{ROOT}/scripts/lib/needs-python.sh'; needs_python {command} || exit 7"
    assert subprocess.run(["bash", "-c", script], cwd=cli.folder).returncode == (0 if is_needed else 7)
