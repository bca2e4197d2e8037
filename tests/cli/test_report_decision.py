"""The first screen: the recommendation, its lead, how firm it is and what would flip it."""

import pytest
from cost_harness import EXAMPLES, OWNED, cost_config, offer, point, price, result, served, two_results
from report_harness import HOSTILE, LOSSES, learner, report


def top_of(page):
    return " ".join(page.text["top"].split())


def priced(cli, first, second, **fields):
    runs = result(first, accelerator="h100"), result(second, accelerator="mi300x")
    return price(cli, two_results(cli, *runs, **fields))


LEARNERS = [learner("h100"), learner("mi300x")]


def test_a_clear_win(cli):
    page = report(cli, [*LEARNERS, priced(cli, 1, 2)], "--note", HOSTILE + " /shared/q3/quotes")
    assert page.verdict == "Choose b: it costs $10,000 less than a." and ("h1", {"class": "good"}) in page.tags
    top = top_of(page)
    assert "How firm it is Firm" in top and "If the price of a fell 50%, to $1.00 an hour." in top
    assert top.index(HOSTILE + " /shared/q3/quotes") < top.index("Choose b")
    topics = ["train? 500 h", "the same? Pass", "as well? Not tested", "serve? Not tested", "total? $10,000"]
    assert sorted(topics, key=top.index) == topics


def test_the_lead_is_over_the_next_best_offer_and_a_small_one_is_narrow(cli):
    config = cost_config(offer("dear", 4), offer("near", 2), offer("best", 1.95))
    page = report(cli, [*LEARNERS, price(cli, config)])
    assert page.verdict.startswith("best is narrowly the cheapest") and page.verdict.endswith("$500 less than near.")
    top = top_of(page)
    assert "How firm it is Narrow" in top and "$20,500 less" not in top
    assert "best $1.95 an hour · 10 devices, on demand $19,500 near $2.00 an hour" in top
    assert [row[0].split()[0] for row in page.rows["cost"][:3]] == ["best", "near", "dear"]


def test_a_close_call_chooses_nothing(cli):
    page = report(cli, [*LEARNERS, priced(cli, 1, 1.01)])
    assert page.verdict == "Too close to call between b and a." and "within the noise" in top_of(page)
    assert ("li", {"class": "chosen"}) not in page.tags


def test_untested_learning_makes_the_choice_conditional(cli):
    page = report(cli, [priced(cli, 1, 2)])
    assert page.verdict.startswith("Choose b, if it passes a test of learning") and "Provisional" in top_of(page)


def test_a_pass_on_another_model_leaves_the_choice_provisional(cli):
    other = [learner(name, workload={"model": {"name": "org/other"}}) for name in ("h100", "mi300x")]
    assert "Provisional Learning was tested on" in top_of(report(cli, [*other, priced(cli, 1, 2)]))
    files = [cli.write(f"{index}-run.json", run).name for index, run in enumerate(other)]
    assert "Provisional Learning was tested on" in top_of(report(cli, [priced(cli, 1, 2, convergence=files)]))


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        (cost_config(offer(), offer("b", OWNED | {"watts": 500})), "It takes $200,000 to buy"),
        (cost_config(offer(), offer("b", 1), runs_per_month=2), "must overlap, and so need 30 devices at once"),
        (
            cost_config(offer(), offer("b", 1, extras={"migration_cost": 90_000}), runs_per_month=0.5),
            "From the second year on, b costs $60,000 a year less than a.",
        ),
        (cost_config(offer(result="a.json", devices=80), offer("b", 9)), "(80 devices, scaled from 10 devices)"),
    ],
)
def test_what_a_total_leaves_out_is_on_the_first_screen(cli, config, phrase):
    cli.write("a.json", result())
    assert phrase in top_of(report(cli, [price(cli, config)]))


def test_a_reversal_and_lost_requests_are_in_the_verdict(cli):
    first = served(point(1000, 8), point(2000, 64), label="a")
    second = served(point(900, 8), point(3000, 64), point(9000, 256, failed_requests=7), label="b")
    expected = "b serves 1.50× as fast as a at their best loads, though the order is reversed at another"
    assert report(cli, [first, second]).verdict == expected + "; b lost 7 requests."


def test_losses_that_agree_near_zero_are_not_called_far_apart(cli):
    runs = [
        learner(name, loss_trajectory=[loss - 1 + floor for loss in LOSSES]) for name, floor in (("a", 0), ("b", 0.005))
    ]
    assert "Pass The final losses agree within their margin" in top_of(report(cli, runs))


def test_an_impossible_speed_is_named(cli):
    page = report(cli, [cli.json("cost", "--model", "llama2-70b", exits=1)])
    assert page.verdict == "No offer is recommended: the speed given for h100 is more than its hardware can do."


def test_a_year_says_its_payback(cli):
    top = top_of(report(cli, [cli.json("cost", "--config", EXAMPLES / "quotes.json")]))
    assert "less than Birch in the first year" in top and "Moving from Alder pays back after 4.2 months." in top


def test_serving_is_quoted_at_the_point_that_was_priced(cli):
    results = [
        served(point(1000, 8, 90, 10), point(9000, 256, 900, 70), label="a"),
        served(point(4000, 8, 90, 10), label="b"),
    ]
    files = [cli.write(f"{each['label']}.json", each) for each in results]
    costs = cli.json("cost", *files, "--hourly-cost", "3.6", "--max-tpot-ms", "50")
    page = report(cli, [*results, costs])
    assert page.verdict == "Choose b: it costs $6.00 less than a."
    assert "cost? $2.00 A million output tokens on b, against $8.00 on a" in top_of(page)


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        (point(3000, 8, devices=4), "b serves 6.00× as fast as a."),
        (point(1050, 8), "b does not serve measurably faster or slower than a."),
        (point(2000, 8, model=None), "b serves 2.00× as fast as a, if the results share their model."),
        (point(2000, 8, output_len=16), "a serves 1,125 output tokens a second for each device."),
        (point(2000, 16), "a serves 1,125 output tokens a second for each device."),
    ],
)
def test_serving_alone_is_held_like_against_like(cli, second, verdict):
    first = served(point(1000, 8), point(9000, 256), label="a")
    assert report(cli, [first, served(second, label="b")]).verdict == verdict
