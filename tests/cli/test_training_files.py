"""What test_saved_forms.py and test_failed_writes.py try, for the commands that run a model."""

import json

import pytest
from file_harness import (
    ACCENTED,
    FORMS,
    NOT_UTF8,
    closed_pipe,
    contents,
    make_comma_locale,
    read_only,
    size_limit,
    small_disk,
)
from harness import QUICK
from safetensors.numpy import load_file

SHORT = [*QUICK, "--steps", 2, "--threads", 1]
LEARN = ["convergence", *SHORT]
TIME = ["throughput", *SHORT, "--warmup", 2, "--replicates", 1]
WRITERS = {
    "result": [*LEARN, "--output", "out/file"],
    "trace": [*TIME, "--trace", "out/file"],
    "mad-csv": [*TIME, "--mad-csv", "out/file"],
    "data": [*LEARN, "--save-data", "out/file"],
    "model": [*LEARN, "--save-model", "out"],
    "checkpoints": [*LEARN, "--checkpoint-dir", "out"],
    "probe": ["probe", *QUICK, "--output", "out/file"],
}


@pytest.fixture
def out(cli):
    (cli.folder / "out").mkdir()
    return cli.write("out/file", "earlier").parent


def test_a_model_its_tokens_and_its_checkpoint_saved_elsewhere(cli):
    cli(*LEARN, "--save-model", "model", "--save-data", "tokens")
    clean = cli.json(*LEARN, "--model", "model", "--data", "tokens")

    model = (cli.folder / "model").rename(cli.folder / NOT_UTF8)
    shard = (model / "model.safetensors").rename(cli.folder / "shard")
    index = {"weight_map": dict.fromkeys(load_file(shard), f"{ACCENTED}.SAFETENSORS")}
    shard.rename(model / f"{ACCENTED}.SAFETENSORS")
    texts = {
        model / "model.safetensors.index.json": json.dumps(index, indent=1, ensure_ascii=False),
        model / "config.json": (model / "config.json").read_text(),
        cli.folder / f"{NOT_UTF8}.JSONL": (cli.folder / "tokens").read_text(),
    }
    job = [*LEARN, "--model", NOT_UTF8, "--data", f"{NOT_UTF8}.JSONL", "--resume", "--checkpoint-dir"]
    for form in ("bom", "utf-16-le", "utf-16-be"):
        for path, text in texts.items():
            path.write_bytes(FORMS[form](text))
        found = cli.json(*job, model / form, errors="replace")
        assert found["loss_trajectory"] == clean["loss_trajectory"]
        assert found["workload"]["digest"] == clean["workload"]["digest"]
    manifest = next(model.glob("utf-16-be/step-*/manifest.json"))
    manifest.write_bytes(FORMS["utf-16-be"](manifest.read_text()))
    assert cli.json(*job, model / "utf-16-be", errors="replace")["execution"]["resumed_from_step"] == 2


def test_a_decimal_comma_locale(cli):
    def written(env):
        cli(*LEARN, "--lr", 0.0025, "--mad-csv", "mad.csv", "--save-model", "model", env=env)
        return [(cli.folder / name).read_text() for name in ("mad.csv", "model/config.json")]

    assert written(make_comma_locale(cli.folder)) == written({})


@pytest.mark.parametrize("writer", WRITERS)
def test_a_place_that_cannot_be_written_is_found_before_the_work(cli, out, writer):
    message = cli.refusal(*WRITERS[writer], launcher=read_only(cli, "out"))
    assert "Read-only file system" in message and "'out" in message and "step 1/" not in message
    message = cli(*WRITERS[writer], launcher=small_disk(cli, "out", is_full=True), exits=3).stderr
    assert "has only 0 B free" in message and "'out" in message and "step 1/" not in message
    assert {name: data for name, data in contents(out).items() if name != ".lock"} == {"file": b"earlier"}


@pytest.mark.parametrize("option", ["--trace", "--mad-csv", "--save-data"])
def test_another_output_that_fails_does_not_cost_the_measurement(cli, option):
    assert "cannot write '/dev/full': No space left" in cli(*TIME, option, "/dev/full", exits=3).stderr
    assert cli.read("throughput_results.json")["throughput"]["tokens_per_sec"] > 0


def test_weights_that_do_not_fit_leave_the_earlier_ones_and_the_losses(cli, out):
    cli.write("out/model.safetensors", "weights")
    cli(*WRITERS["model"], preexec_fn=size_limit(100_000), exits=3)
    result = cli.read("convergence_results.json")
    assert "'out/model.safetensors': File too large" in result["status_reason"] and len(result["loss_trajectory"]) == 2
    assert contents(out) == {"file": b"earlier", "model.safetensors": b"weights"} and len(list(out.iterdir())) == 2


def test_closed_pipes_do_not_cost_the_measurement(cli):
    with closed_pipe() as pipe:
        assert cli.start(*TIME, stdout=pipe, stderr=pipe).wait() == 3
    assert cli.read("throughput_results.json")["status"] == "complete"


def test_a_closed_stdout_costs_no_file(cli):
    with closed_pipe() as pipe:
        cli(*TIME, "--trace", "trace.json", "--mad-csv", "mad.csv", stdout=pipe, exits=3)
    assert cli.read("trace.json")["traceEvents"] and "tokens_per_sec" in (cli.folder / "mad.csv").read_text()


def test_weights_that_do_not_fit_do_not_cost_the_tokens(cli):
    cli(*WRITERS["model"], "--save-data", "tokens", preexec_fn=size_limit(100_000), exits=3)
    assert (cli.folder / "tokens").exists()
