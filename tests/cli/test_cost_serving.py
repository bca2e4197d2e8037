"""The price of serving, at the best point that meets a latency limit."""

import pytest
from cost_harness import OWNED, RESERVED, SPOT, assumed, by_name, point, price, refusal, served
from pytest import approx

# The first is faster flat out, and the second while it must answer quickly.
FIRST = served(point(800, 8, 90, 10), point(2000, 32, 300, 16), point(8000, 256, 2500, 32), accelerator="h100")
SECOND = served(point(1000, 8, 120, 8), point(4000, 64, 450, 16), point(5000, 256, 3000, 51), accelerator="mi300x")


def serving_config(cli, *results, pricing=None, fields=None, **serving):
    offers = [
        {
            "serving": cli.write(f"{index}.json", result).name,
            "pricing": pricing or {"hourly_cost": 3.6},
            **(fields or {}),
        }
        for index, result in enumerate(results)
    ]
    return {"serving": serving, "offers": offers}


def per_million(report):
    return {name: offer["serving"]["cost_per_million_output_tokens"] for name, offer in by_name(report).items()}


# Eight devices at $3.60 an hour cost $0.008 a second, so a million tokens cost $8,000 over the rate.
@pytest.mark.parametrize(
    ("limit", "dollars", "winner"),
    [
        ({}, {"h100": 1, "mi300x": 1.6}, "h100"),
        ({"max_ttft_ms": 500}, {"h100": 4, "mi300x": 2}, "mi300x"),
        ({"max_ttft_ms": 300}, {"h100": 4, "mi300x": 8}, "h100"),
        ({"max_ttft_ms": 299.9}, {"h100": 10, "mi300x": 8}, "mi300x"),
        ({"max_tpot_ms": 50}, {"h100": 1, "mi300x": 2}, "h100"),
        ({"max_ttft_ms": 500, "max_tpot_ms": 12}, {"h100": 10, "mi300x": 8}, "mi300x"),
        ({"max_ttft_ms": 1000, "statistic": "p99"}, {"h100": 4, "mi300x": 8}, "h100"),
        ({"max_ttft_ms": 100}, {"h100": 10}, "h100"),
    ],
)
def test_each_offer_is_priced_at_its_best_point_within_the_limit(cli, limit, dollars, winner):
    report = price(cli, serving_config(cli, FIRST, SECOND, **limit))
    assert per_million(report) == approx(dollars) and report["recommended"] == winner
    assert {name: offer["total_cost"] for name, offer in by_name(report).items()} == approx(dollars)
    assert [offer["name"] for offer in report["excluded"]] == sorted({"h100", "mi300x"} - set(dollars))


@pytest.mark.parametrize(("limit", "flip", "winner"), [(470, 450, "h100"), (430, 450, "mi300x"), (110, 120, "mi300x")])
def test_the_limit_itself_can_flip_the_ranking(cli, limit, flip, winner):
    report = price(cli, serving_config(cli, FIRST, SECOND, max_ttft_ms=limit))
    [found] = [each for each in report["sensitivity"] if each["input"] == "max_ttft_ms"]
    assert (found["flips_at"], found["flips_to"], found["changes_cheapest"]) == (approx(flip / limit - 1), winner, True)


def test_an_offer_that_misses_the_limit_is_shown_with_its_best_latency(cli):
    config = serving_config(cli, SECOND, FIRST, max_ttft_ms=100)
    text = cli("cost", "--config", cli.write("config.json", config)).stdout
    assert "misses the latency limit: at best 120 ms to the first token" in text and "the only offer that" in text
    assert "does not meet the latency limit" in refusal(cli, config | {"baseline": "mi300x"})
    config["serving"]["max_ttft_ms"] = 50
    assert "no offer meets the limit of a median of 50 ms to the first token" in refusal(cli, config)


def test_the_best_point_is_the_best_for_each_device_and_lost_no_request(cli):
    points = point(8000), point(3000, devices=2), point(9000, devices=1, failed_requests=1)
    [offer] = price(cli, serving_config(cli, served(*points)))["offers"]
    assert (offer["devices"], offer["total_cost"]) == (2, approx(2 * 3.6 / 3600 / 3000 * 1e6))


@pytest.mark.parametrize(
    ("pricing", "fields", "hourly"),
    [
        (RESERVED, {}, 1.5),
        (OWNED | {"watts": 1000}, {}, 5000 / 8760 + 0.3),
        # Up for 2 h on average, then a restart of 20 min that takes 2 (e^(1/6) - 1) h with its own preemptions.
        (SPOT, {}, (2 + 0.362721) / 2),
        ({"node_hourly_cost": 24}, {"devices_per_node": 12}, 3),
    ],
)
def test_each_kind_of_price_gives_a_price_for_tokens(cli, pricing, fields, hourly):
    report = price(cli, serving_config(cli, FIRST, pricing=pricing, fields=fields))
    assert per_million(report) == {"h100": approx(hourly / (1000 * 0.0036))}


@pytest.mark.parametrize(
    ("other", "phrase"),
    [
        (point(9000, output_len=128), "the output lengths, 256 and 128"),
        (point(9000, model="chat-8b"), "the models, chat-70b and chat-8b"),
        (point(9000, scenario="offline"), "the scenarios, online and offline"),
        (point(9000, failed_requests=2), "lost no request"),
    ],
)
def test_only_like_is_ranked_against_like(cli, other, phrase):
    assert phrase in refusal(cli, serving_config(cli, FIRST, served(other)))


def test_no_offer_wins_by_a_load_that_its_rival_was_never_given(cli):
    light = served(point(1000, 8), label="light")
    report = price(cli, serving_config(cli, FIRST, light), exits=4)
    assert report["recommended"] is None and "light was tried only up to 8 requests at a time" in report["reason"]
    assert "tried only up to" in cli("report", cli.write("cost.json", report)).stdout
    saturated = served(point(1000, 8), point(900, 16))
    assert price(cli, serving_config(cli, FIRST, saturated))["recommended"] == "h100"
    assert price(cli, serving_config(cli, FIRST, served(point(20_000, 8), label="light")))["recommended"] == "light"


def test_one_workload_is_chosen_among_several(cli):
    both = served(point(1000), point(4000, output_len=2048), point(500, depth=4096))
    assert "Choose one" in refusal(cli, serving_config(cli, both, both))
    assert per_million(price(cli, serving_config(cli, both, output_len=2048))) == {"0": approx(2)}
    assert per_million(price(cli, serving_config(cli, both, FIRST))) == approx({"0": 8, "h100": 1})
    shallow = price(cli, serving_config(cli, both, output_len=256))
    assert per_million(shallow) == {"0": approx(8)} and assumed(shallow)["serving.depth"] == 0
    assert "lacks the latencies" in refusal(cli, serving_config(cli, both, max_tpot_ms=50))


def test_a_sweep_of_few_random_lengths_is_one_workload(cli):
    def sweep(requests, length):
        return served(point(1000, 8, output_len=length, completed_requests=requests), point(4000, 64, output_len=506.6))

    assert per_million(price(cli, serving_config(cli, sweep(300, 540.5)))) == {"0": approx(2)}
    for unlike in (sweep(3000, 540.5), sweep(300, 540)):
        assert "several workloads" in refusal(cli, serving_config(cli, unlike))


def test_namesakes_go_by_their_files_and_not_their_paths(cli):
    for folder in "ab":
        (cli.folder / folder).mkdir()
    files = [cli.write(f"{folder}/serve.json", FIRST) for folder in "ab"]
    assert list(by_name(cli.json("cost", *files, "--hourly-cost", "1,2"))) == ["a/serve", "b/serve"]


def test_a_small_lead_from_single_runs_is_too_close_and_unknown_facts_are_said(cli):
    report = price(cli, serving_config(cli, served(point(1000)), served(point(1050, model=None))))
    assert (
        report["verdict"] == "too_close" and "assuming that the serving results share their model" in report["reason"]
    )


def test_an_offer_cannot_serve_on_another_accelerator(cli):
    assert "is of 'mi300x'" in refusal(cli, serving_config(cli, SECOND, fields={"name": "h100"}))


def test_serving_results_need_no_config(cli):
    files = cli.write("a.json", FIRST), cli.write("b.json", SECOND | {"label": "Cloud B"})
    report = cli.json("cost", *files, "--hourly-cost", "3.6,1.8", "--max-ttft-ms", "500", "--tokens", "3e9")
    assert {name: offer["total_cost"] for name, offer in by_name(report).items()} == approx(
        {"h100": 12_000, "Cloud B": 3000}
    )
