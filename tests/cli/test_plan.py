"""`plan`, and through it the reading of model configs and options."""

import csv

import pytest

SMALL = {
    "model_type": "llama",
    "vocab_size": 100,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


def plan(cli, *options):
    return cli.json("plan", "--accelerator", "h100", *options)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        ("smollm2-135m", 134_515_008),
        ("llama2-7b", 6_738_415_616),
        ("llama2-13b", 13_015_864_320),
        ("llama2-70b", 68_976_648_192),
        ("llama3.1-8b", 8_030_261_248),
        ("llama3.1-70b", 70_553_706_496),
    ],
)
def test_built_in_models_have_their_published_sizes(cli, model, parameters):
    assert plan(cli, "--model", model)["parameters"] == parameters


def test_public_configs(cli, shared_data):
    folder = shared_data / "configs"
    rows = list(csv.DictReader((folder / "PARAMS.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        assert plan(cli, "--model", folder / row["file"])["parameters"] == int(row["parameters"]), row["file"]
    assert "mamba" in cli.refusal("plan", "--model", folder / "unsupported-mamba.json")
    assert "quantization_config" in plan(cli, "--model", folder / "llama-3.1-405b-fp8.json")["notes"][-1]


def test_flops_and_ceiling(cli):
    found = plan(cli, "--model", cli.write("config.json", SMALL), "--seq-len", 1000)
    products = 6 * (3 * (32 * 64 + 32 * 32 + 3 * 32 * 48) + 32 * 100)
    attention = 12 * 3 * 32 * 1000
    assert found["flops_per_token"]["full"] == products + attention
    assert found["flops_per_token"]["causal"] == pytest.approx(products + attention / 2, rel=1e-3)
    ceiling = 989e12 / 1000 / found["flops_per_token"]["causal"]
    assert found["ceiling"]["samples_per_sec_per_accelerator"] == pytest.approx(ceiling)


def test_the_default_gpu_job_fits_80_gb_and_the_whole_model_does_not(cli):
    usual = plan(cli)
    assert usual["fits"] and 18 * usual["parameters"] <= usual["memory"]["peak_bytes"] < 80e9
    assert not plan(cli, "--model-size", "70B")["fits"]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"model_type": "gemma2"}, "gemma2"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"attention_dropout": 0.1}, "attention_dropout"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"quantization_config": {}}, "quantization_config"),
    ],
)
def test_other_mathematics_is_counted_with_a_note(cli, change, name):
    found = plan(cli, "--model", cli.write("config.json", {**SMALL, **change}))
    assert found["needs_other_stack"] and name in found["notes"][-1]


@pytest.mark.parametrize(("name", "value"), [("num_key_value_heads", 3), ("hidden_size", "wide")])
def test_an_impossible_model_is_refused_by_name(cli, name, value):
    assert name in cli.refusal("plan", "--model", cli.write("config.json", {**SMALL, name: value}))


def test_the_hardware_table_can_be_extended(cli):
    assert "--hardware" in cli.refusal("plan", "--accelerator", "x1")
    table = cli.write("hardware.json", {"accelerators": [{"name": "X1", "memory_gib": 16}]})
    found = cli.json("plan", "--accelerator", "x1", "--hardware", table)
    assert not found["fits"] and found["ceiling"]["samples_per_sec_per_accelerator"] is None


def test_the_command_line_wins_over_a_config(cli):
    config = cli.write("job.json", '{"model": "llama2-7b", "seq_len": 128}'.encode("utf-16"))
    assert plan(cli, "--config", config) == plan(cli, "--model", "llama2-7b", "--seq-len", 128)
    assert plan(cli, "--config", config, "--model-size", "13B") == plan(cli, "--model", "llama2-13b", "--seq-len", 128)
    assert "Did you mean 'seq-len'" in cli.refusal("plan", "--config", cli.write("typo.json", {"seq-lem": 128}))


@pytest.mark.parametrize(
    "options", [["--seq-len", 0], ["--lr", "nan"], ["--precision", "fp16"], ["--global-batch", 3, "--batch-size", 2]]
)
def test_bad_options_are_named(cli, options):
    assert options[0] in cli.refusal("plan", *options)
