"""How `cost` reads its config and files."""

import json
import math

import pytest
from cost_harness import (
    EXAMPLES,
    OWNED,
    RESERVED,
    SPOT,
    offer,
    refusal,
    result,
    study,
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
        (study(), "at least one offer"),
        (study(offer(), migration_cost=1), "not a key of a config with offers"),
        (study(offer(), training_tokens=1), "either it or training_tokens"),
        (study(offer(), offer()), "another offer has that name"),
        (study(offer(), baseline="z"), "must be one of a"),
        (study(offer(result="absent.json")), "absent.json"),
        (study(offer(result="a.json", samples_per_sec_per_accelerator=1)), "exactly one of"),
        (study(offer(accelerator="h10")), "not in the hardware table"),
        (study(offer(scaling_efficiency=90)), "fraction"),
        (study(offer(pricing={"hourly_cost": 1, "discount": 0.3})), "not a key of the kind 'on_demand'"),
        (study(offer(pricing=RESERVED | {"discount": 30})), "offers[0].pricing.discount is 30"),
        (study(offer(pricing=OWNED)), "watts is missing"),
        (study(offer(pricing=OWNED | {"watts": 1, "pue": 0.9})), "1 or more"),
        (study(offer(pricing=SPOT | {"preemptions_per_hour": 1e4})), "between preemptions"),
        (study(offer(extras={"engineer_hours": 5})), "engineer_hourly_cost is missing"),
        (study(offer(extras={"egress_cost_per_gb": 5})), "without egress_gb"),
    ],
)
def test_bad_configs_are_refused_with_the_cause(cli, config, cause):
    assert cause in refusal(cli, config)
    assert not (cli.folder / "cost_comparison.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_beside_their_config(cli, encoding):
    (cli.folder / "inner").mkdir()
    for name, content in [("a.json", result()), ("config.json", study(offer(result="a.json")))]:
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
