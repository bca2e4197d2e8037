"""A year of tuning and serving, against figures that are worked out here."""

import copy

import pytest
from cost_harness import OWNED, SPOT, by_name, cost_config, offer, point, price, refusal, result, served
from pytest import approx


@pytest.fixture
def year(cli):
    """Three runs a month, and 4,000 output tokens/s on average, which doubles at the peak."""
    cli.write("old.json", served(point(3000, 32, 200, 20), point(9000, 256, 900, 70)))
    cli.write("new.json", served(point(2500, 32, 250, 30, devices=4), point(7000, 256, 1500, 90, devices=4)))
    old = {"name": "old", "hours": 50, "devices": 16, "serving": "old.json", "pricing": {"hourly_cost": 4}}
    new = {"name": "new", "hours": 80, "devices": 8, "serving": "new.json", "devices_per_node": 8}
    new |= {"pricing": {"node_hourly_cost": 40}, "extras": {"migration_cost": 90_000, "egress_gb": 1000}}
    new["extras"]["egress_cost_per_gb"] = 0.05
    serving = {"output_tokens_per_month": 4000 * 730 * 3600, "peak_to_mean": 2, "max_tpot_ms": 50}
    return {"training_tokens": 2e9, "runs_per_month": 3, "serving": serving, "offers": [old, new]}


def test_a_year_of_tuning_and_serving(cli, year):
    report = price(cli, year)
    old, new = report["offers"]
    # old: 36 runs of 50 h on 16 devices at $4. A peak of 8,000 tokens/s takes 3 replicas of 8, for 8,760 h.
    assert (old["year"]["tuning"], old["year"]["serving"], old["total_cost"]) == approx((115_200, 840_960, 956_160))
    # new: 36 runs of 80 h on a node at $40, each with $50 of egress. Its 4 replicas of 4 take 2 nodes.
    parts = [new["year"][part] for part in ("tuning", "serving", "one_off")]
    assert [*parts, new["total_cost"]] == approx([117_000, 700_800, 90_000, 907_800])
    assert new["serving"]["deployment"] == approx({"replicas": 4, "billed_devices": 16, "use": 0.4})
    # It saves $79,680 - $68,150 a month.
    assert new["versus_baseline"]["payback_months"] == approx(90_000 / 11_530)
    assert (
        report["recommended"] == "new"
        and "$907,800.00 in the first year, $48,360.00 (5.06%) less than old" in report["reason"]
    )
    # It pays for 36 x 80 x 8 + 16 x 8,760 = 163,200 device-hours.
    assert new["versus_baseline"]["break_even_hourly_cost"] == approx(5 + 48_360 / 163_200)


def test_each_flip_is_where_the_ranking_changes(cli, year):
    flips = {(each["offer"], each["input"]): each for each in price(cli, year)["sensitivity"]}
    assert flips["old", "hourly_cost"]["flips_at"] == approx(907_800 / 956_160 - 1)
    assert flips["new", "migration_cost"]["flips_at"] == approx(48_360 / 90_000)
    # At 2,000 tokens/s a replica, it needs a fifth, and so a third node.
    assert (flips["new", "serving_throughput"]["flips_at"], flips["old", "hourly_cost"]["flips_to"]) == (
        approx(-0.2),
        "old",
    )
    change = flips[None, "output_tokens_per_month"]["flips_at"]
    for beyond, first in ((0.999, "new"), (1.001, "old")):
        changed = copy.deepcopy(year)
        changed["serving"]["output_tokens_per_month"] *= 1 + change * beyond
        assert by_name(price(cli, changed))[first]["rank"] == 1


def test_serving_that_is_not_always_on_pays_for_its_hours(cli, year):
    year["serving"] = {"output_tokens_per_month": 1e9, "always_on": False}
    old, new = price(cli, year)["offers"]
    assert old["year"]["serving"] == approx(12e9 / 9000 / 3600 * 8 * 4)
    assert new["year"]["serving"] == approx(12e9 / 7000 / 3600 * 4 * 5)
    assert new["versus_baseline"]["payback_months"] > 12


def test_a_year_of_one_stream_also_pays_for_its_prompts(cli):
    # A prompt of 1,024 tokens takes 2 s and its 256 output tokens 4 s, so a replica makes 256 tokens in 6 s.
    cli.write("a.json", served(point(64, 1, devices=1, scenario="single_stream", prefill_tokens_per_sec=512)))
    year = cli.json("cost", "a.json", "--hourly-cost", 1, "--output-tokens-per-month", 256 * 730 * 3600)
    assert year["offers"][0]["total_cost"] == approx(6 * 8760) and year["qualifications"] == []
    assert "without the time of its prompt" in cli.json("cost", "a.json", "--hourly-cost", 1)["reason"]


def reserved(months, **terms):
    return {"kind": "reserved", "hourly_cost": 2, "discount": 0.25, "term_months": months, **terms}


OWN = OWNED | {"watts": 1000, "upkeep_per_year": 500}
ALL_YEAR = 10 * 8760 * 1.5


# A run takes ten devices 100 hours.
@pytest.mark.parametrize(
    ("pricing", "runs", "total"),
    [
        (2, 2, 24 * 100 * 10 * 2),
        (reserved(12), 2, ALL_YEAR),
        (reserved(36), 2, ALL_YEAR),
        (reserved(1), 2, ALL_YEAR),
        (reserved(1), 0.25, ALL_YEAR / 4),
        (reserved(12), 8, 2 * ALL_YEAR),
        (reserved(6, minimum_spend=100_000), 2, 200_000),
        (reserved(12, idle_share=0.2), 2, 2400 * 10 * 1.5 / 0.8),
        (OWN, 2, 10 * 5500 + 24_000 * 0.3),
        (OWN | {"idle_share": 0}, 2, 10 * 5500 * 2400 / 8760 + 24_000 * 0.3),
    ],
)
def test_held_devices_are_paid_for_while_they_idle(cli, pricing, runs, total):
    [priced] = price(cli, cost_config(offer(pricing=pricing), hours=100, runs_per_month=runs))["offers"]
    assert (priced["total_cost"], priced["year"]["tuning"], priced["wall_hours"]) == approx((total, total, 100))


def test_a_year_on_spot_is_so_many_jobs(cli):
    config = cost_config(offer(pricing=SPOT), hours=100)
    [job], [year] = (price(cli, config | more)["offers"] for more in ({}, {"runs_per_month": 2}))
    assert year["total_cost"] == approx(24 * job["total_cost"])


@pytest.mark.parametrize(("runs", "months"), [(6, 200_000 / (12_000 - 1800 - 5000 / 12)), (2, None)])
def test_a_purchase_pays_back_from_cash_and_within_its_life(cli, runs, months):
    config = cost_config(offer(), offer("b", OWN), hours=100, runs_per_month=runs)
    assert price(cli, config)["offers"][1]["versus_baseline"]["payback_months"] == approx(months)


def test_spot_replicas_make_up_for_the_time_that_they_are_away(cli):
    # A machine is billed for 2 h and then away for 6 h, so it takes four to do the work of one.
    pricing = SPOT | {"restart_minutes": 0, "reacquire_minutes": 360}
    offers = [{"serving": cli.write("a.json", served(point(100, devices=1))).name, "pricing": pricing}]
    report = price(cli, {"serving": {"output_tokens_per_month": 100 * 730 * 3600}, "offers": offers})
    [priced] = report["offers"]
    assert (priced["serving"]["deployment"]["replicas"], priced["total_cost"]) == (4, approx(8760))
    assert "outages" in report["reason"]


def test_a_year_must_be_whole(cli, year):
    assert "runs_per_month is missing" in refusal(cli, {key: year[key] for key in year if key != "runs_per_month"})
    assert "serving beside tuning needs it" in refusal(cli, year | {"serving": {}})
    del year["offers"][1]["serving"]
    assert "each offer needs a serving result" in refusal(cli, year)


def test_a_year_needs_no_config(cli):
    runs = [cli.write(f"{name}.json", result(rate, label=name)) for name, rate in (("a", 1), ("b", 2))]
    serving = [cli.write(f"{rate}.json", served(point(rate, devices=1))) for rate in (100, 400)]
    options = ["--hourly-cost", "2", "--tokens", 2048 * 36_000, "--runs-per-month", 5]
    report = cli.json("cost", *runs, *options, "--output-tokens-per-month", 300 * 730 * 3600, "--serving", *serving)
    totals = {name: offer["total_cost"] for name, offer in by_name(report).items()}
    assert totals == approx({"a": 60 * 10 * 2 + 3 * 8760 * 2, "b": 30 * 10 * 2 + 8760 * 2})
