"""Task scores in `cost` and on the page."""

import pytest
from cost_harness import cost_config, offer, price, refusal
from report_harness import HOSTILE, cost_report, learner, report, timed
from score_harness import BAD, GOOD, REFERENCES, score_file

OFFERS = cost_config(offer("a", 2), offer("b", 1))
FEW = score_file(REFERENCES[:5], REFERENCES[:5])
OTHER_TASK = GOOD | {"generation": {"max_new_tokens": 8}}


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("pair", "exits", "verdict"), [((GOOD, GOOD), 0, "pass"), ((GOOD, BAD), 1, "fail"), ((FEW, FEW), 4, "inconclusive")]
)
def test_cost_treats_scores_as_it_does_convergence(cli, pair, exits, verdict, is_stored):
    files = [cli.write(name, content).name for name, content in zip(["sa", "sb"], pair, strict=True)]
    if is_stored:
        cli("compare", *files, "--output", "stored.json", exits=exits)
        files = ["stored.json"]
    runs = [cli.write(name, learner(name)).name for name in "ab"]
    found = price(cli, OFFERS, "--convergence", *runs, *files, exits=exits)
    assert found["convergence"]["verdict"] == found["convergence"]["scores"] == verdict
    assert found["recommended"] == ("b" if exits == 0 else None)
    alone = price(cli, OFFERS | {"convergence": files}, exits=exits)
    assert alone["convergence"]["verdict"] == ("not_checked" if exits == 0 else verdict)


def test_cost_refuses_scores_that_it_cannot_judge(cli):
    for name, content in {"sa": GOOD, "sb": GOOD, "other": OTHER_TASK}.items():
        cli.write(name, content)
    assert "one model's scores" in refusal(cli, OFFERS, "--convergence", "sa")
    for files in ["sa sb other", "other sa sb"]:
        assert "max_new_tokens" in refusal(cli, OFFERS, "--convergence", *files.split())


def page_of(cli, candidate, *options):
    others = [learner("a"), learner("b"), timed("a", 1000), timed("b", 2000), cost_report()]
    return report(cli, [GOOD | {"label": "first"}, candidate | {"label": "second"}, *others], *options)


def test_scores_that_pass_join_the_verdict(cli):
    page = page_of(cli, GOOD)
    assert "second scores as well as first" in page.evidence and page.verdict.startswith("Choose b:")
    assert ("h1", {"class": "good"}) in page.tags
    assert page.rows["scores"][0][:3] == ["BLEU", *[f"{GOOD['scores']['bleu']:.2f}"] * 2]


def test_scores_that_fail_withhold_the_speed_and_the_offer(cli):
    page = page_of(cli, BAD)
    assert page.verdict == "No offer is recommended: second scores worse than first."
    assert page.evidence == "B learns the same as A; second scores worse than first."
    assert ("h1", {"class": "bad"}) in page.tags


def test_scores_that_do_not_compare_are_no_pass(cli):
    page = page_of(cli, OTHER_TASK)
    assert "cannot be compared" in page.verdict and "No offer is recommended" in page.verdict
    assert "max new tokens (" in page.text["scores"]
    assert "1 score file had no other of the same data" in report(cli, [GOOD, GOOD, OTHER_TASK]).verdict


def test_scores_alone_say_nothing_of_the_training_runs(cli):
    assert report(cli, [GOOD, GOOD]).verdict == "1.json scores as well as 0.json; the training runs were not compared."
    lone = report(cli, [GOOD])
    assert "scores were not compared" in lone.verdict and len(lone.rows["scores"]) == 4
    stored = cli.json("compare", cli.write("a", GOOD), cli.write("b", BAD), exits=1)
    assert report(cli, [stored, cost_report()]).verdict.startswith("No offer is recommended: ")


def test_the_page_quotes_no_sample_unless_asked(cli):
    prompts = [f"secret {row}" for row in range(200)]
    files = [score_file(REFERENCES, outputs, prompts) for outputs in (REFERENCES, [HOSTILE] * 200)]
    stored = cli.json("compare", cli.write("a", files[0]), cli.write("b", files[1]), exits=1)
    text = " ".join(report(cli, [*files, stored]).text.values())
    assert "200 of 200 outputs differ" in text
    assert not any(word in text for word in ["secret", "alert", "amber", "someone"])
    page = report(cli, files, "--show-samples")
    assert page.rows["scores"][-1][-1] == HOSTILE and "script" not in dict(page.tags)
