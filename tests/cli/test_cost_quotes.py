"""Offers as vendors quote them, results with no config, and the ranking that `cost` prints."""

import re

import pytest
from cost_harness import EXAMPLES, by_name, cost_config, offer, point, price, refusal, result, served
from pytest import approx

# Llama 3.1 8B at 4,096 tokens: 6N + 6LdS, where N is the weights of the GEMMs.
FLOPS_PER_TOKEN = 6 * (32 * 4096 * (2 * 4096 + 2 * 1024 + 3 * 14_336) + 128_256 * 4096) + 6 * 32 * 4096 * 4096


def test_six_quotes_are_ranked_from_one_config(cli):
    done = cli("cost", "--config", EXAMPLES / "quotes.json")
    totals = {name: offer["total_cost"] for name, offer in by_name(cli.read("cost_comparison.json")).items()}

    def device_hours(tflops):
        return 48 * 5e9 * FLOPS_PER_TOKEN / (tflops * 1e12) / 3600

    spot = totals.pop("Fir")
    assert 1.05 < spot / (48 * 23 * 8 * 2.4) < 1.15
    assert totals == approx(
        {
            "Alder": 48 * 22 * 8 * 3.1,
            "Birch": device_hours(0.42 * 989.4) * 23.92 / 8,
            "Cedar": device_hours(0.33 * 1307.4) * 1.99 + 4000,
            "Elm": 48 * 5e9 / 9200 / 3600 * 3.6,
            "Hazel": 8760 * 15.2,
        },
        rel=1e-3,
    )
    lines = done.stdout.splitlines()
    assert [line.split()[1] for line in lines[1:7]] == ["Cedar", "Birch", "Fir", "Elm", "Alder", "Hazel"]
    assert len(lines) < 20 and done.stderr.count("stated, not measured") == 1
    detailed = cli("cost", "--config", EXAMPLES / "quotes.json", "--details").stdout
    assert detailed.startswith(lines[0]) and detailed.count("Break-even price") == 5


def quoted(**fields):
    return {"name": "h100", "devices": 8, "pricing": {"hourly_cost": 2}, **fields}


JOB = {"model": "llama3.1-8b", "seq_len": 4096, "training_tokens": 5e9}


def test_quoted_hours_cover_every_epoch_and_are_held_against_the_peak(cli):
    [priced] = price(cli, JOB | {"num_epochs": 3, "offers": [quoted(hours=60)]})["offers"]
    assert (priced["wall_hours"], priced["total_cost"]) == approx((60, 960))
    assert "above what its peak allows" in price(cli, JOB | {"offers": [quoted(hours=5)]}, exits=1)["reason"]


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        (JOB | {"offers": [quoted(mfu=45)]}, "a fraction above 0"),
        (JOB | {"offers": [quoted(mfu=0.4, name="x")]}, "whose peak is known"),
        (JOB | {"offers": [quoted(mfu=0.4, hours=20)]}, "exactly one of"),
        (JOB | {"offers": [quoted(hours=20, scaling_efficiency=0.9)]}, "already those of all"),
        ({"training_tokens": 1e9, "offers": [quoted(mfu=0.4)]}, "without a model"),
        ({"training_tokens": 1e9, "model": "llama2-7b", "offers": [quoted(mfu=0.4)]}, "seq_len is missing"),
        (cost_config(offer(pricing={"node_hourly_cost": 20})), "node_hourly_cost needs it"),
        (cost_config(offer(pricing={"node_hourly_cost": 20, "hourly_cost": 2})), "give either it or hourly_cost"),
    ],
)
def test_a_quote_that_cannot_be_priced_is_refused(cli, config, phrase):
    assert phrase in refusal(cli, config)


def test_two_results_need_no_config(cli):
    files = cli.write("a.json", result(1)), cli.write("b.json", result(2))
    done = cli("cost", "a.json", "b.json", "--hourly-cost", "4.12,3.89", "--tokens", "2e9")
    totals = {name: offer["total_cost"] for name, offer in by_name(cli.read("cost_comparison.json")).items()}
    assert totals == approx({"a": 2e9 / 2048 / 3600 * 4.12, "b": 2e9 / 4096 / 3600 * 3.89})
    assert re.match(r"Offer .*\n1\. b +\$527\.62 +\$3\.89 an hour .*\n2\. a ", done.stdout)
    twice = cli.json("cost", "a.json", "a.json", "--hourly-cost", "4,3", "--tokens", "2e9")
    assert twice["recommended"] == "a (2)"
    cli.write("b.json", result(2, label="Rack 7"))
    report = cli.json("cost", *files, "--hourly-cost", "2,2", "--tokens", "2e9", "--devices", "10,20")
    assert [(offer["name"], offer["devices"]) for offer in report["offers"]] == [("cpu", 10), ("Rack 7", 20)]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("a.json b.json --tokens 1e9", "--hourly-cost"),
        ("a.json b.json --hourly-cost 1", "--tokens"),
        ("a.json b.json --hourly-cost 1,2,3 --tokens 1e9", "one for each of the 2 results"),
        ("a.json b.json --hourly-cost 1, --tokens 1e9", "each side of a comma"),
        ("a.json s.json --hourly-cost 1 --tokens 1e9", "after --serving"),
        ("a.json --hourly-cost 1 --tokens 1e9 --max-tpot-ms 50", "needs serving results"),
        ("a.json --hourly-cost 1 --tokens 1e9 --output a.json", "a.json"),
        ("a.json --config b.json", "either a config or results"),
        ("--hourly-cost 1", "goes with results"),
    ],
)
def test_options_that_do_not_make_a_job_are_refused(cli, arguments, phrase):
    for name, content in (("a", result(1)), ("b", result(2)), ("s", served(point(100)))):
        cli.write(f"{name}.json", content)
    assert phrase in cli.refusal("cost", *arguments.split())
    assert cli.read("a.json") == result(1)
