"""How options are read: their values, config files, suggestions and --quiet."""

import pytest

PLAN = ["plan", "--accelerator", "h100", "--model", "tiny"]


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("learning-rate", "lr", None),
        ("learning_rate", "lr", None),
        ("gradient_checkpointing", "recompute", "full"),
        ("per-device-train-batch-size", "batch-size", None),
        ("gradient-accumulation-steps", "grad-accum", None),
        ("max-steps", "steps", None),
        ("warmup-steps", "lr-warmup", None),
        ("lr-scheduler-type", "schedule", None),
        ("max-grad-norm", "clip-grad", None),
        ("bf16", "precision", "bf16"),
        ("model_name_or_path", "model", None),
        ("output-dir", "save-model", None),
        ("precison", "precision", None),
    ],
)
def test_an_unknown_name_gets_a_suggestion(cli, name, option, value):
    typed, keyed = (f"--{option} {value}", f"{option}: {value}") if value else (f"--{option}", option)
    assert f"Did you mean '{typed}'?" in cli.refusal("throughput", f"--{name}=1")
    assert f"Did you mean '{keyed}'?" in cli.refusal("throughput", "--config", cli.write("job.json", {name: 1}))


def test_a_suggestion_is_an_option_of_that_command(cli):
    assert "Did you mean" not in cli.refusal("doctor", "--learning-rate", 1)
    assert "Did you mean 'throughput'?" in cli.refusal("througput")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seq_len": 1}, "job.json: seq_len is '1': it must be a whole number from 2 to 16777216"),
        ({"batch-size": "most"}, "it must be max or a whole number"),
        ({"tune": "yes"}, "it must be true or false"),
        ({"lr": [1, 2]}, "it must be a single value"),
        ({"seq-len": 8, "seq_len": 8}, "in the file twice"),
        ({"data": ""}, "it needs a value"),
        ({"lora-alpha": 8}, "job.json: lora-alpha is '8': it needs --lora-rank"),
        ({"recompute": 3}, "job.json: recompute is '3': it must be none, auto, full, or a number of layers up to 2"),
    ],
)
def test_a_bad_value_is_named_with_its_file(cli, config, message):
    assert message in cli.refusal(*PLAN, "--config", cli.write("job.json", config))


def test_numbers_are_decimal_and_the_last_one_counts(cli):
    for words in [["010"], ["1e1"], ["10.0"], ["bad", "--seq-len", 10]]:
        assert cli.json(*PLAN, "--seq-len", *words)["workload"]["seq_len"] == 10
    assert "--seq-len needs a value" in cli.refusal(*PLAN, "--seq-len")


def test_an_option_overrides_its_rival_in_a_config(cli):
    config = ["--config", cli.write("job.json", {"global-batch": 8})]
    assert cli.json(*PLAN, *config) == cli.json(*PLAN, "--grad-accum", 8)
    assert cli.json(*PLAN, *config, "--grad-accum", 2) == cli.json(*PLAN, "--global-batch", 2)
    assert "--model already names" in cli.refusal(*PLAN, "--model-size", "7b")


def test_quiet_keeps_the_result_and_the_warnings(cli):
    loud, quiet = (cli(*PLAN, "--batch-size", "max", *words) for words in ([], ["--quiet"]))
    assert "--batch-size max is" in loud.stderr and (quiet.stdout, quiet.stderr) == (loud.stdout, "")
    assert "warning" in cli("cost", "--quiet").stderr
    assert "--seq-len" in cli.refusal(*PLAN, "--quiet", "--seq-len", 0)
