"""When `cost` recommends an offer, and what `report` makes of a stored recommendation."""

import json

import pytest
from cost_harness import REFERENCE, cost_config, offer, price, refusal, result, two_results
from report_harness import cost_report, learner, report

OFFERS = cost_config(offer(), offer("b", 1))
UNEARNED = "the final losses agree, but --strict would not pass these runs"
CHECKS = [{"name": "Final loss", "outcome": "pass"}, {"name": "Fingerprint", "outcome": "warning"}]


def stored(**fields):
    return {"schema": "accelbench.compare/1", "kind": "convergence", "verdict": "pass", "reason": "fine", **fields}


@pytest.mark.parametrize(
    ("comparison", "verdict", "exits"),
    [
        (stored(verdict="fail"), "fail", 1),
        (stored(verdict="inconclusive"), "inconclusive", 4),
        (stored(reason=UNEARNED, checks=CHECKS), "inconclusive", 4),
        (stored(final_loss_only=True), "inconclusive", 4),
        (stored(warnings=["both names lead to one file, so this comparison cannot fail"]), "inconclusive", 4),
        (stored(reason="every check passed; compared only over steps 1 to 6"), "inconclusive", 4),
        (stored(kind="seeds"), "inconclusive", 4),
        (stored(reason="every check passed; compared only over steps 1 to 6", final_loss_only=False), "pass", 0),
        (stored(kind="seeds", final_loss_only=False), "pass", 0),
        (stored(), "pass", 0),
    ],
)
def test_only_an_earned_pass_leaves_a_recommendation(cli, comparison, verdict, exits):
    costs = price(cli, OFFERS, "--convergence", cli.write("verdict.json", comparison), exits=exits)
    assert (costs["convergence"]["verdict"], costs["recommended"]) == (verdict, None if exits else "b")
    ending = {"fail": "failed.", "inconclusive": "was inconclusive.", "pass": "passed."}[verdict]
    for files in ([comparison, cost_report()], [costs]):
        page = report(cli, files)
        assert page.verdict.startswith("No offer is recommended" if exits else "Choose b")
        assert page.evidence.split(" The costs")[0].endswith(ending) or (not exits and "on an unnamed" in page.evidence)


@pytest.mark.parametrize(
    ("candidate", "verdict", "exits"),
    [
        (learner("b", 1.03, range(1, 100)), "pass", 0),
        (learner("b", 2, range(20, 60)), "fail", 1),
        (learner("b", fingerprint=None), "inconclusive", 4),
    ],
)
def test_runs_get_the_verdict_of_a_plain_compare(cli, candidate, verdict, exits):
    runs = [cli.write("a.json", learner("a")), cli.write("b.json", candidate)]
    assert cli.json("compare", *runs, exits=exits)["verdict"] == verdict
    costs = price(cli, OFFERS, "--convergence", *runs, exits=exits)
    assert (costs["convergence"]["verdict"], costs["recommended"]) == (verdict, None if exits else "b")
    page = report(cli, [learner("a"), candidate, cost_report()])
    assert ("No offer is recommended" in page.verdict) == ("No recommendation" in page.text["cost"]) == bool(exits)


def test_final_losses_alone_vouch_for_no_offer(cli):
    page = report(cli, [learner("a"), learner("b", 2, range(20, 60)), cost_report()], "--final-loss-only")
    assert page.verdict == "No offer is recommended: B ends near the loss of A, and nothing else was checked."
    assert "leaves out the checks" in cli.refusal("report", "0.json", "1.json", "--final-loss-only", "--strict")


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"convergence": {"verdict": "inconclusive"}}, "No offer is recommended: a test of learning was"),
        ({"convergence": {"verdict": "pass", "reason": f"v.json: {UNEARNED}"}}, "No offer is recommended"),
        ({"convergence": {"verdict": "pass"}, "warnings": [f"v.json: {UNEARNED}"]}, "No offer is recommended"),
        ({"convergence": {"verdict": "pass", "reason": "fine; compared only over 6"}}, "No offer is recommended"),
        ({"assumed": [{"key": "mi300x_throughput", "value": 15.1}]}, "No offer is recommended"),
        ({"warnings": ["b: it has no interval, so it is taken as exact"]}, "Too close to call"),
    ],
)
def test_a_stored_recommendation_that_was_not_earned_is_withdrawn(cli, fields, verdict):
    page = report(cli, [cost_report(**fields)])
    assert page.verdict.startswith(verdict) and "passed" not in page.verdict + page.evidence
    assert "b is the cheapest" not in page.text["cost"] and page.rows["cost"][0][:2] == ["b", "$6,000"]


def test_a_pass_on_the_page_does_not_hide_a_failure_in_a_file(cli):
    page = report(cli, [learner("a"), learner("b"), stored(verdict="fail"), cost_report()])
    assert page.verdict.startswith("No offer") and page.evidence.endswith("the convergence check in 2.json failed.")
    assert page.rows["learning"][-1] == ["2.json", "Fail", "fine"]


def test_a_link_does_not_make_a_run_its_own_reference(cli):
    (cli.folder / "b.json").hardlink_to(cli.write("a.json", json.loads(REFERENCE.read_text())))
    assert "its own reference" in refusal(cli, OFFERS, "--convergence", "a.json", "b.json")
    assert cli("report", "a.json", "b.json").stdout == "Learning was not compared, because there is no second run.\n"


@pytest.mark.parametrize(
    ("config", "missing"),
    [({}, "h100_throughput and mi300x_throughput"), ({"h100_throughput": 0.5}, "give mi300x_throughput.")],
)
def test_nothing_is_recommended_from_an_example_rate(cli, config, missing):
    costs = price(cli, config)
    assert (costs["verdict"], costs["recommended"]) == ("withheld", None) and missing in costs["reason"]
    assert costs["comparison"]["mi300x_total"] == 918719.65
    assert price(cli, config | {"h100_throughput": 0.5, "mi300x_throughput": 0.4})["recommended"] == "h100"


def with_steps(rate, times):
    """Its stored interval is narrow, as that of three replicates is when they happen to agree."""
    made = result(rate, 0.001)
    made["throughput"]["step_times_s"] = times
    return made


STEADY, DRIFTING = [1, 1.001] * 30, [0.8] * 30 + [1.2] * 30


@pytest.mark.parametrize(
    ("second", "verdict", "phrase"),
    [
        (with_steps(1.05, STEADY), "recommended", "less than a"),
        (with_steps(1.05, DRIFTING), "too_close", "within the noise"),
        (with_steps(2, [1]), "too_close", "the noise of b's rate is unknown"),
        (result(2, spread=0), "too_close", "the noise of b's rate is unknown"),
    ],
)
def test_no_winner_within_the_noise_of_the_steps(cli, second, verdict, phrase):
    costs = price(cli, two_results(cli, with_steps(1, STEADY), second))
    assert costs["verdict"] == verdict and phrase in costs["reason"]


def test_prices_rank_offers_on_one_result_whatever_its_noise(cli):
    cli.write("a.json", with_steps(1, [1]))
    assert price(cli, cost_config(offer(result="a.json"), offer("b", 1, result="a.json")))["recommended"] == "b"


def test_alpha_and_a_models_name_do_not_bear_on_speed(cli):
    first, second = ({"lora": {"rank": 8, "alpha": alpha}} for alpha in (8, 32))
    config = two_results(cli, result(workload=first), result(2, workload=second, model={"name": "copy"}))
    assert price(cli, config)["recommended"] == "b"
