"""`cost`, against figures that are worked out here."""

import json
import math

import pytest
from cost_harness import (
    EXAMPLES,
    OWNED,
    RESERVED,
    SPOT,
    assumed,
    cost_config,
    offer,
    price,
    refusal,
    result,
    two_results,
)
from pytest import approx

# The cost script


@pytest.mark.parametrize("arguments", [[], ["--config", EXAMPLES / "script.json"]])
def test_the_scripts_figures_come_out_exact(cli, arguments):
    assert "$188,807.23, 17.05% of h100" in cli("cost", *arguments).stdout
    report = cli.read("cost_comparison.json")
    assert report["comparison"] == {
        "h100_total": 1107526.88,
        "mi300x_total": 918719.65,
        "savings_usd": 188807.23,
        "savings_pct": 17.05,
        "h100_hours": 33602.15,
        "mi300x_hours": 27593.82,
    }
    keys = ["accelerator_type", "total_hours", "accelerator_cost", "migration_cost", "validation_cost", "total_cost"]
    for name, values in [
        ("h100", ["NVIDIA H100", 33602.15, 1107526.88, 0, 0, 1107526.88]),
        ("mi300x", ["AMD MI300X", 27593.82, 858719.65, 42000, 18000, 918719.65]),
    ]:
        assert report[f"{name}_cost_breakdown"] == dict(zip(keys, values, strict=True))
    defaults = json.loads((EXAMPLES / "script.json").read_text())
    del defaults["description"]
    assert assumed(report) == ({} if arguments else defaults)
    assert report["recommended"] == ("mi300x" if arguments else None)
    assert report["generated_at"].startswith("20")


def test_each_of_the_scripts_keys_counts(cli):
    config = {"h100_hourly_cost": 2.37, "mi300x_hourly_cost": 3.11, "h100_throughput": 7.3, "mi300x_throughput": 6.9}
    config |= {"num_accelerators": 12, "migration_cost": 0, "validation_cost": 77.7}
    report = price(cli, config | {"training_samples": 5e7, "num_epochs": 2.5})
    first, second = (5e7 * 2.5 / rate / 12 / 3600 for rate in (7.3, 6.9))
    h100, mi300x = first * 12 * 2.37, second * 12 * 3.11 + 77.7
    figures = [h100, mi300x, h100 - mi300x, 100 * (h100 - mi300x) / h100, first, second]
    assert list(report["comparison"].values()) == [round(figure, 2) for figure in figures]
    assert report["recommended"] == "h100"


# Pricing


def test_on_demand_with_whole_nodes_and_every_extra(cli):
    extras = {"migration_cost": 1000, "validation_cost": 200, "engineer_hours": 30, "engineer_hourly_cost": 100}
    extras |= {"storage_gb": 500, "storage_cost_per_gb_month": 0.1, "egress_gb": 800, "egress_cost_per_gb": 0.05}
    extras |= {"interconnect_hourly_cost": 3, "queue_wait_hours": 210, "queue_hourly_cost": 4, "contingency": 0.1}
    config = cost_config(offer(devices_per_node=8, scaling_efficiency=0.8, extras=extras), hours=500)
    report = price(cli, config | {"num_epochs": 2, "seq_len": 100})
    [found] = report["offers"]
    assert (found["billed_devices"], found["billed_hours"], found["wall_hours"]) == approx((16, 1250, 1460))
    parts = {"accelerators": 40_000, "power": 0, "migration": 1000, "validation": 200, "engineering": 3000}
    parts |= {"storage": 100, "egress": 40, "interconnect": 3750, "queue": 840, "contingency": 4893}
    assert found["breakdown"] == approx(parts)
    assert found["total_cost"] == approx(53_823)
    assert found["cost_per_million_samples"] == approx(53_823 / 36)
    assert found["cost_per_million_tokens"] == approx(53_823 / 3600)
    assert found["tokens_per_sec_per_dollar_hour"] == approx(800 / 32)
    assert (report["verdict"], report["recommended"]) == ("single_offer", None)


def test_tokens_and_samples_convert_by_the_length(cli):
    offers = [offer("a"), offer("b", tokens_per_sec_per_accelerator=200)]
    assert "give seq_len" in refusal(cli, cost_config(*offers))
    for config in (cost_config(*offers), {"training_tokens": 3.6e9, "offers": offers}):
        report = price(cli, config, "--seq-len", 100)
        assert [found["total_cost"] for found in report["offers"]] == approx([20_000, 10_000])


@pytest.mark.parametrize(
    ("terms", "total", "commitment", "use"),
    [
        ({}, 21_900, 21_900, 0.75),  # 1460 h x 10 devices x $1.50
        ({"minimum_spend": 26_280}, 26_280, 26_280, 0.9),
        ({"idle_share": 0}, 15_000, 21_900, 0.75),
    ],
)
def test_reserved(cli, terms, total, commitment, use):
    report = price(cli, cost_config(offer(pricing=RESERVED | terms)))
    [found] = report["offers"]
    assert found["total_cost"] == approx(total)
    assert (found["reserved"]["commitment"], found["reserved"]["break_even_use"]) == approx((commitment, use))
    assert any("other work must bear" in warning for warning in report["warnings"]) == (total < commitment)


def test_owned_and_when_buying_pays_back(cli):
    owned = OWNED | {"resale_share": 0.2, "upkeep_per_year": 380, "idle_share": 0.5}
    report = price(cli, cost_config(offer("rent", 4), offer("buy", owned, accelerator="h100")))
    found = report["offers"][1]
    assert assumed(report)["offers[1].pricing.watts"] == 700
    # A device costs $4,380 a year, over 4,380 hours in use, and draws 1.05 kW.
    assert (found["breakdown"]["accelerators"], found["breakdown"]["power"]) == approx((10_000, 2100))
    versus = found["versus_baseline"]
    assert versus["payback_hours"] == approx(20_000 / (4 - 0.21 - 380 / 4380))
    assert versus["break_even_purchase_cost"] == approx(((4 - 0.21) * 4380 - 380) * 4 / 0.8)
    assert versus["break_even_hourly_cost"] is None
    # At $1.40 an hour the purchase would be written off, after 17,520 hours of use, before it paid back.
    report = price(cli, cost_config(offer("rent", 1.4), offer("buy", owned, accelerator="h100")))
    assert report["offers"][1]["versus_baseline"]["payback_hours"] is None


def test_spot(cli):
    """The stretches are 1.05 h with a save and 0.5 h without, and a restart with its restore takes 0.5 h."""
    pricing = SPOT | {"restore_seconds": 600, "reacquire_minutes": 45, "checkpoint_interval_minutes": 60}
    [found] = price(cli, cost_config(offer(pricing=pricing), hours=1.5))["offers"]
    setbacks = math.expm1(0.525) + math.expm1(0.25)
    preemptions = setbacks * math.exp(0.25)
    assert found["spot"] == {
        "checkpoint_interval_minutes": 60,
        "best_checkpoint_interval_minutes": approx(24.87, abs=0.01),
        "preemptions": approx(preemptions),
        "saving_hours": approx(0.05),
        "lost_hours": approx(2 * setbacks - 1.55),
        "restart_hours": approx(2 * (preemptions - setbacks)),
        "waiting_hours": approx(0.75 * preemptions),
    }


def test_spot_takes_measured_checkpoint_times(cli):
    saves = [{"step": step, "seconds": seconds, "bytes": 1} for step, seconds in enumerate([100, 110, 330])]
    cli.write("a.json", result(checkpoints={"saves": saves, "restore_seconds": 60}))
    measured = {key: value for key, value in SPOT.items() if key != "checkpoint_seconds"}
    report = price(cli, cost_config(offer("a", measured, result="a.json"), offer("b", SPOT | {"restart_minutes": 21})))
    assert report["offers"][0]["spot"] == approx(report["offers"][1]["spot"])
    assert assumed(report)["offers[0].pricing.checkpoint_seconds"] == 180
    assert "checkpoint_seconds is missing" in refusal(cli, cost_config(offer(pricing=measured)))


# Savings, break-even and sensitivity


def test_break_even_of_an_offer_with_a_cost_up_front(cli):
    newcomer = offer("new", 1.5, samples_per_sec_per_accelerator=2, extras={"migration_cost": 5000})
    report = price(cli, cost_config(offer("dear", 9), newcomer, offer("old"), baseline="old"))
    dear, new, old = report["offers"]
    assert (report["recommended"], dear["rank"], new["rank"], old["rank"]) == ("new", 3, 1, 2)
    # Each hour of the old offer's work costs $20 there and $7.50 here.
    versus = new["versus_baseline"]
    assert (versus["savings_usd"], versus["savings_pct"]) == approx((7500, 37.5))
    assert versus["break_even_volume"] == {"samples": approx(400 * 36_000), "tokens": None, "cheaper": "above"}
    assert (versus["payback_hours"], versus["break_even_hourly_cost"]) == approx((200, 3))
    assert old["versus_baseline"] is dear["versus_baseline"]["break_even_volume"] is None
    assert dear["versus_baseline"]["payback_hours"] is None


def test_a_reserved_offer_is_cheaper_below_its_second_term(cli):
    versus = price(cli, cost_config(offer(), offer("b", RESERVED), hours=1400))["offers"][1]["versus_baseline"]
    assert versus["break_even_volume"] == {"samples": approx(1460 * 36_000), "tokens": None, "cheaper": "below"}


def test_equal_offers_tie_and_never_cross(cli):
    report = price(cli, cost_config(offer("a", 0.7), offer("b", 0.7, devices=3)))
    assert (report["verdict"], report["recommended"]) == ("too_close", None)
    assert report["offers"][1]["versus_baseline"]["break_even_volume"] is None


def test_sensitivity(cli):
    report = price(cli, cost_config(offer(), offer("b", 0.2, extras={"migration_cost": 17_000})))
    assert [tuple(entry.values())[:4] for entry in report["sensitivity"]] == [
        ("a", "throughput", approx(20_000 / 9), True),
        ("a", "hourly_cost", approx(2000), True),
        (None, "training_samples", approx(1800), True),
        ("b", "migration_cost", approx(1700), True),
        ("b", "throughput", approx(2000 / 9), False),
        ("b", "hourly_cost", approx(200), False),
    ]


@pytest.mark.parametrize(("rate", "verdict"), [(1.2, "too_close"), (1.25, "recommended")])
def test_intervals_carry_through_to_dollars(cli, rate, verdict):
    report = price(cli, two_results(cli, result(1, 0.1), result(rate, 0.1)))
    first, second = report["offers"]
    assert first["total_cost_interval"] == approx({"low": 20_000 / 1.1, "high": 20_000 / 0.9})
    assert first["wall_hours_interval"] == approx({"low": 1000 / 1.1, "high": 1000 / 0.9})
    assert second["versus_baseline"]["savings_usd_interval"] == approx(
        {"low": 20_000 / 1.1 - 20_000 / rate / 0.9, "high": 20_000 / 0.9 - 20_000 / rate / 1.1}
    )
    assert (report["verdict"], report["recommended"]) == (verdict, "b" if verdict == "recommended" else None)


def test_offers_on_one_result_err_together(cli):
    cli.write("a.json", result(1, 0.1))
    report = price(cli, cost_config(offer(result="a.json"), offer("b", 1.9, result="./a.json")))
    interval = report["offers"][1]["versus_baseline"]["savings_usd_interval"]
    assert (report["recommended"], interval) == ("b", approx({"low": 1000 / 1.1, "high": 1000 / 0.9}))
