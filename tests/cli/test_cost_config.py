"""How `cost` reads its config and files."""

import json
import math

import pytest
from cost_harness import (
    EXAMPLES,
    OWNED,
    RESERVED,
    SPOT,
    cost_config,
    offer,
    refusal,
    result,
    two_results,
)
from pytest import approx


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "it is empty"),
        ('{"num_epochs": ', "not valid JSON"),
        ("[1]", "expected a JSON object"),
        ('{"num_epochs": 1, "num_epochs": 2}', "twice"),
        ({"h100_hourly_costs": 1}, "Did you mean 'h100_hourly_cost'?"),
        ({"h100_throughput": 0}, "greater than 0"),
        ({"h100_throughput": math.inf}, "finite"),
        ({"h100_throughput": None}, "give it a value"),
        ({"h100_hourly_cost": "4.12"}, "must be a number"),
        ({"migration_cost": -1}, "0 or more"),
        ({"num_accelerators": 2.5}, "whole number"),
        ({"training_samples": 1e308}, "out of range"),
        ({"model": "llama2-70"}, "Did you mean 'llama2-70b'?"),
        (cost_config(), "at least one offer"),
        (cost_config(offer(), migration_cost=1), "not a key of a config with offers"),
        (cost_config(offer(), training_tokens=1), "either it or training_tokens"),
        (cost_config(offer(), offer()), "another offer has that name"),
        (cost_config(offer(), baseline="z"), "must be one of a"),
        (cost_config(offer(result="absent.json")), "absent.json"),
        (cost_config(offer(result="a.json", samples_per_sec_per_accelerator=1)), "exactly one of"),
        (cost_config(offer(accelerator="h10")), "not in the hardware table"),
        (cost_config(offer(scaling_efficiency=90)), "fraction"),
        (cost_config(offer(pricing={"hourly_cost": 1, "discount": 0.3})), "not a key of the kind 'on_demand'"),
        (cost_config(offer(pricing=RESERVED | {"discount": 30})), "offers[0].pricing.discount is 30"),
        (cost_config(offer(pricing=OWNED)), "watts is missing"),
        (cost_config(offer(pricing=OWNED | {"watts": 1, "pue": 0.9})), "1 or more"),
        (cost_config(offer(pricing=SPOT | {"preemptions_per_hour": 1e4})), "between preemptions"),
        (cost_config(offer(extras={"engineer_hours": 5})), "engineer_hourly_cost is missing"),
        (cost_config(offer(extras={"egress_cost_per_gb": 5})), "without egress_gb"),
        (cost_config(offer(extras={"queue_hourly_cost": 5})), "without queue_wait_hours"),
    ],
)
def test_bad_configs_are_refused_with_the_cause(cli, config, cause):
    assert cause in refusal(cli, config)
    assert not (cli.folder / "cost_comparison.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_beside_their_config(cli, encoding):
    (cli.folder / "inner").mkdir()
    for name, content in [("a.json", result()), ("config.json", cost_config(offer(result="a.json")))]:
        cli.write(f"inner/{name}", json.dumps(content, indent=1).replace("\n", "\r\n").encode(encoding))
    assert cli.json("cost", "--config", "inner/config.json")["offers"][0]["total_cost"] == approx(20_000)


def test_the_output_never_replaces_an_input(cli):
    config = two_results(cli, result(), result())
    assert "one of the inputs" in refusal(cli, config, "--output", "b.json")
    assert cli.read("b.json") == result()


def test_the_example_prices_each_kind(cli):
    report = cli.json("cost", "--config", EXAMPLES / "offers.json")
    assert [found["pricing"] for found in report["offers"]] == ["on_demand", "spot", "reserved", "owned"]
    assert report["offers"][0]["total_cost"] == approx(1e12 / 10_000 / 3600 * 4)
