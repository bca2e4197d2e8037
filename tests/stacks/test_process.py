"""What `record` does to the process that it runs, and what it makes of a job that goes wrong."""

import csv
import os
import shlex
import signal
import sys

import pytest
from harness import Command
from launchers import await_line
from recording import command, outcomes, record

SECRET = "s3cr3t-value-of-mine"


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("healthy"))
    record(cli, command("loop.py"))
    return cli.folder / "result.json"


def with_start_up(cli, code):
    """An environment in which the job has a sitecustomize of its own."""
    (cli.folder / "site").mkdir()
    cli.write("site/sitecustomize.py", code)
    return {"PYTHONPATH": os.pathsep.join([str(cli.folder / "site"), *filter(None, [os.environ.get("PYTHONPATH")])])}


def test_output_and_exit_code_pass_through_and_secrets_do_not(cli):
    env = with_start_up(cli, "import sys; print('mine', any('accelbench-' in entry for entry in sys.path))")
    job = command("loop.py", "exit=7", "--hub-token", SECRET, f"WANDB_API_KEY={SECRET}", "A sample's text", "[a,b]")
    done = cli("record", "--steps", 99, "--", *job, exits=7, env=env)
    assert done.stdout == "mine False\n" + "".join(f"step {step}\n" for step in range(12))
    text, result = (cli.folder / "record_results.json").read_text(), cli.read("record_results.json")
    assert SECRET not in text + done.stderr and "sample's" not in text and "[a,b]" in result["command"]
    assert (result["status"], len(result["loss_trajectory"])) == ("failed", 12)


@pytest.mark.parametrize("to_group", [False, True])
def test_a_signal_reaches_the_job_once(cli, to_group):
    script = """import signal, sys, time
received = []
signal.signal(signal.SIGTERM, lambda *_: received.append(1))
print("ready", file=sys.stderr, flush=True)
while not received: time.sleep(0.01)
time.sleep(0.5)
sys.exit(10 + len(received))"""
    with cli.start("record", "--", sys.executable, "-c", script, start_new_session=True) as process:
        await_line(process, "ready")
        (os.killpg if to_group else os.kill)(process.pid, signal.SIGTERM)
        assert process.wait() == 11


def test_a_killed_job_keeps_its_steps(cli):
    with cli.start("record", "--", *command("loop.py", "steps=5000")) as process:
        next(line for line in process.stdout if line == "step 9\n")
        process.terminate()
        process.communicate()
    result = cli.read("record_results.json")
    assert (process.returncode, result["status"]) == (128 + signal.SIGTERM, "interrupted")
    assert len(result["loss_trajectory"]) >= 10


def test_a_command_that_trains_nothing_is_an_error(cli):
    cli.write("record_results.json", "earlier")
    assert "trained nothing" in cli.refusal("record", "--", sys.executable, "-c", "print(1)")
    assert "cannot start 'no-such-program'" in cli.refusal("record", "--", "no-such-program")
    assert "needs a command" in cli.refusal("record")
    assert "one of the inputs" in cli.refusal("record", "--output", "train.py", "--", "python", "train.py")
    assert [path.read_text() for path in cli.folder.iterdir()] == ["earlier"]
    assert not (cli.folder / "record_results.json").exists()


def test_a_failure_of_the_recorder_lets_the_job_finish_unchanged(cli, healthy):
    # Only the recorder's sketches ask for this, in the middle of a rehearsal and of the first step.
    env = with_start_up(cli, "import torch; torch.linalg.vector_norm = None")
    result = record(cli, command("loop.py"), env=env)
    assert result["status"] == "failed" and "the recorder failed" in result["status_reason"]
    assert cli.read("log.json") == cli.read(healthy.parent / "log.json")


def test_five_steps_are_timed_and_none_that_evaluates_or_saves(cli):
    job = command("loop.py", "evaluate=3", "save=5")
    result = record(cli, job, "--steps", 9, "--no-audit")
    assert (result["status"], result["audit"], len(result["throughput"]["step_times_s"])) == ("complete", None, 5)
    result = record(cli, job, "--steps", 8, "--no-audit")
    assert result["throughput"] is None and "4 of 8 were timed" in result["warnings"][0]


@pytest.mark.parametrize(
    ("word", "can_look", "module", "direction"),
    [
        ("nan=6", True, "blocks.1.activation", "forward"),
        ("nan=6", False, "blocks.1", "forward"),
        ("nan-gradient=6", True, "blocks.1.up", "backward"),
    ],
)
def test_the_first_nan_is_named(cli, healthy, word, can_look, module, direction):
    env = (
        None
        if can_look
        else with_start_up(
            cli, "import torch, accelbench_recorder.recorder as module; module.is_host = lambda device: False"
        )
    )
    result = record(cli, command("loop.py", word, "clip"), env=env)
    assert result["status"] == "diverged"
    assert result["first_nan"] == {"step": 6, "module": module, "direction": direction, "rank": 0}
    found = cli.json("compare", healthy, "result.json", exits=1)["first_divergence"]
    assert (found["step"], found["operation"]) == (6, module)


def test_other_weights_and_data_are_said_first(cli, healthy):
    record(cli, command("loop.py", "seed=1", "data=1", "lr=0.02"))
    said = cli("compare", healthy, "result.json", exits=2).stdout
    assert (
        "the initial weights differ; the data differ from step 0; the workloads differ in workload.optimiser.lr" in said
    )


def test_the_code_between_modules_is_named_by_its_owner(cli, healthy):
    record(cli, command("loop.py"), env={"WRONG_SCALE": "1"})
    found = cli.json("compare", healthy, "result.json", exits=1)["first_divergence"]
    assert (found["operation"], found["direction"]) == ("blocks.0", "forward")


def test_with_dropout_or_weights_drawn_on_the_device_the_curves_are_judged(cli):
    first = record(cli, command("loop.py", "dropout=0.05", "steps=40"), name="first.json")
    second = record(cli, command("loop.py", "dropout=0.05", "steps=40", "dropout-seed=1"))
    assert first["loss_trajectory"][0] != second["loss_trajectory"][0]
    comparison = cli.json("compare", "first.json", "result.json")
    skipped = {"Fingerprint": "skipped", "First step": "skipped", "Trajectory": "pass"}
    assert outcomes(comparison).items() >= (skipped | {"Modules without dropout": "pass"}).items()
    assert "dropout" in comparison["warnings"][0] and comparison["speed_ratio"] > 0

    # No CPU has a device's generator, so these results are given what two GPUs would record.
    for name, result in [("first.json", first), ("result.json", second)]:
        result["execution"] |= {"dropout": False, "device_init": True}
        result["workload"]["weights"]["digest"] = name
        cli.write(name, result)
    comparison = cli.json("compare", "first.json", "result.json")
    assert outcomes(comparison).items() >= skipped.items() and "on the device" in comparison["warnings"][0]
    cli.write("result.json", second | {"loss_trajectory": [1.2 * loss for loss in second["loss_trajectory"]]})
    cli("compare", "first.json", "result.json", exits=1)


def test_a_suite_records_and_gates_a_job_and_cost_and_report_take_its_result(cli, healthy):
    cli.write("models.json", [{"name": "mine", "workload": "record", "args": shlex.join(["--", *command("loop.py")])}])
    suite = ["run", "--tags", "mine", "--output-dir"]
    cli(*suite, "first")
    [recording] = (cli.folder / "first").glob("mine*_results.json")
    rate = cli.read(recording)["throughput"]["tokens_per_sec"]
    [row] = csv.DictReader((cli.folder / "first/perf.csv").read_text().splitlines()[:2])
    assert float(row["performance"]) == pytest.approx(rate, rel=1e-3)
    failed = cli(*suite, "second", "--baseline", "first/perf.csv", exits=1, env={"WRONG_SCALE": "1"})
    assert "blocks.0" in failed.stdout + failed.stderr

    offer = {"devices": 1, "pricing": {"kind": "on_demand", "hourly_cost": 2}}
    offers = [offer | {"name": path.stem, "result": str(path)} for path in (healthy, recording)]
    job = {"training_tokens": 1e9, "convergence": [str(healthy), str(recording)]}
    config = cli.write("offers.json", job | {"offers": offers})
    cost = cli.json("cost", "--config", config)
    assert cost["convergence"]["verdict"] == "pass"
    assert cost["offers"][1]["total_cost"] == pytest.approx(1e9 / rate / 3600 * 2)
    cli("report", healthy, recording, "--output", "page.html")
    assert "learns the same" in (cli.folder / "page.html").read_text()
