"""What `cost` will not say, or says only with a qualification."""

import json
import math

import pytest
from cost_harness import (
    REFERENCE,
    cost_config,
    offer,
    price,
    refusal,
    result,
    two_results,
)
from pytest import approx


@pytest.mark.parametrize(
    ("second", "job", "cause"),
    [
        ({"workload": {"seq_len": 64}}, {}, "seq_len (2048 against 64)"),
        ({"model": {"hidden_size": 999}}, {}, "model.hidden_size"),
        ({"workload": {"lora": {"rank": 8}}}, {}, "differ in lora"),
        ({}, {"model": "llama2-70b"}, "the job and"),
        ({}, {"seq_len": 4096}, "seq_len (4096 against 2048)"),
        ({}, {"lora": True}, "is of full fine-tuning"),
        ({"model": {"slice": True, "full_layers": 80}}, {}, "faster than the whole model"),
        ({"status": "interrupted"}, {}, "only a complete run"),
        ({"kind": "convergence"}, {}, "needs a result of `throughput`"),
        ({"execution": {"injected_fault": "no-rope"}}, {}, "injected fault"),
        ({"schema": "accelbench.plan/1"}, {}, "projection is missing"),
    ],
)
def test_results_that_are_not_of_the_job_are_refused(cli, second, job, cause):
    assert cause in refusal(cli, two_results(cli, result(), result(**second), **job))


def test_a_slice_is_priced_only_as_a_slice_and_a_projection_is_labelled(cli):
    sliced = result(model={"slice": True, "full_layers": 80})
    report = price(cli, two_results(cli, sliced, sliced, layers=2))
    assert report["job"]["model"] == "tiny (slice: 2 of 80 layers)" and "slice" in report["reason"]

    plan = result(2, schema="accelbench.plan/1", devices=4, execution=None)
    plan["projection"] = plan.pop("throughput") | {"assumptions": ["layers take equal time"]}
    report = price(cli, two_results(cli, result(), plan, model="tiny"))
    assert [found["throughput"]["source"] for found in report["offers"]] == ["measured", "projected"]
    assert report["offers"][1]["total_cost"] == approx(10_000) and "projected" in report["reason"]
    assert "b: layers take equal time" in report["warnings"]
    assert any("projected on 4 and is priced on 10" in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("fields", "job", "tflops"), [({}, {}, 989), ({"precision": "fp8"}, {}, 1979), ({}, {"lora": True}, 989)]
)
def test_a_stated_rate_above_the_ceiling_is_flagged(cli, fields, job, tflops):
    weights = 32 * (4 * 4096**2 + 3 * 4096 * 11008) + 32_000 * 4096
    ceiling = tflops * 1e12 / (2048 * ((4 if job else 6) * weights + 6 * 32 * 4096 * 2048))
    for factor, verdict in [(0.99, "recommended"), (1.01, "withheld")]:
        claimed = offer("b", accelerator="h100", samples_per_sec_per_accelerator=ceiling * factor, **fields)
        report = price(cli, cost_config(offer(), claimed, model="llama2-7b", **job), exits=int(factor > 1))
        rate = report["offers"][1]["throughput"]
        assert rate["ceiling_samples_per_sec_per_accelerator"] == approx(ceiling)
        assert (report["verdict"], rate["above_ceiling"]) == (verdict, factor > 1)


@pytest.mark.parametrize("lora", [[], ["--lora-rank", 16, "--lora-targets", "all-linear"]])
def test_an_offers_name_and_anothers_result_are_enough_for_a_ceiling(cli, lora):
    plan = cli.json("plan", "--model", "tiny", "--accelerator", "h100", *lora)
    cli.write("a.json", result(workload={"lora": plan["workload"].get("lora")}))
    ceiling = plan["ceiling"]["samples_per_sec_per_accelerator"]
    report = price(
        cli, cost_config(offer(result="a.json"), offer("H100", samples_per_sec_per_accelerator=ceiling * 2)), exits=1
    )
    assert report["offers"][1]["throughput"]["ceiling_samples_per_sec_per_accelerator"] == approx(ceiling)
    assert report["verdict"] == "withheld"


def test_the_scripts_default_rates_are_impossible_for_a_70b_model(cli):
    assert cli("cost", "--model", "llama2-70b", exits=1).stdout.count("ABOVE THE CEILING") == 2


@pytest.mark.parametrize(("factor", "verdict", "exits"), [(1.0001, "pass", 0), (1.2, "fail", 1), (math.nan, "fail", 1)])
def test_convergence_gates_the_advice(cli, factor, verdict, exits):
    run = json.loads(REFERENCE.read_text())
    cli.write("run.json", run | {"loss_trajectory": [loss * factor for loss in run["loss_trajectory"]]})
    cli("compare", REFERENCE, "run.json", "--output", "verdict.json", exits=exits)
    offers = [offer(), offer("b", 1, accelerator="mi300x")]
    for report in (
        price(cli, cost_config(*offers, convergence=[str(REFERENCE), "run.json"]), exits=exits),
        price(cli, cost_config(*offers), "--convergence", "verdict.json", exits=exits),
    ):
        assert (report["convergence"]["verdict"], report["recommended"]) == (verdict, None if exits else "b")
        assert any("none of the convergence runs" in warning for warning in report["warnings"]) == (not exits)


@pytest.mark.parametrize(
    ("accelerator", "precision", "is_checked"),
    [("mi300x", "bf16", True), ("mi300x", "fp8", False), ("b200", "bf16", False)],
)
def test_a_pass_covers_only_its_accelerators_and_precisions(cli, accelerator, precision, is_checked):
    run = json.loads(REFERENCE.read_text())
    run["execution"]["precision"] = "bf16"
    runs = [cli.write(f"{name}.json", run | {"accelerator": name}) for name in ("h100", "mi300x")]
    cli("compare", *runs, "--output", "verdict.json")
    cheaper = result(2, accelerator=accelerator, execution={"ranks": 10, "precision": precision})
    config = two_results(cli, result(accelerator="h100"), cheaper)
    ending = f"; convergence was not checked on {accelerator} in {precision}."
    for files in (runs, ["verdict.json"]):
        report = price(cli, config, "--convergence", *files)
        assert report["reason"].endswith("less than a." if is_checked else ending)
        verdict = cli("report", cli.write("cost.json", report)).stdout.strip()
        assert verdict.endswith("behind the cost passed." if is_checked else ending[3:])
        assert verdict.startswith("Choose b:" if is_checked else "Choose b, if it passes a test of learning:")
    assert cli("report", *runs, cli.write("cost.json", price(cli, config))).stdout.count(ending) == (not is_checked)


@pytest.mark.parametrize(
    ("verdicts", "exits"), [(["pass", "inconclusive", "pass"], 4), (["inconclusive", "fail"] * 2, 1)]
)
def test_the_first_of_the_worst_comparisons_decides(cli, verdicts, exits):
    stored = {"schema": "accelbench.compare/1", "reason": "why"}
    files = [cli.write(f"{i}.json", stored | {"verdict": verdict}).name for i, verdict in enumerate(verdicts)]
    found = price(cli, cost_config(offer()), "--convergence", *files, exits=exits)["convergence"]
    assert (found["verdict"], found["reason"]) == (verdicts[1], "1.json: why")


def test_qualifications_reach_the_verdict_and_the_report(cli):
    sliced = {"model": {"slice": True, "full_layers": 80}}
    config = two_results(cli, result(execution={"ranks": 1}, **sliced), result(2, **sliced), layers=2)
    for report, qualifications in [
        (price(cli, config), ["scaled from 1 to 10 devices", "for a slice of the model only"]),
        (
            price(cli, {"h100_throughput": 1, "mi300x_throughput": 2}),
            ["at stated rates", "with example figures for the keys that were not given"],
        ),
    ]:
        assert report["qualifications"] == qualifications
        assert ", ".join(qualifications) in report["reason"]
        assert ", ".join(qualifications).replace("keys", "inputs") in cli("report", cli.write("c.json", report)).stdout


def test_convergence_files_that_cannot_fail_are_refused(cli):
    cli.write("speed.json", result(loss_trajectory=[1]))
    other = REFERENCE.with_name("convergence-batch-8.json")
    for files, cause in [
        ([REFERENCE], "one convergence run"),
        ([REFERENCE, REFERENCE], "its own reference"),
        ([REFERENCE, "speed.json"], "say nothing of convergence"),
        ([REFERENCE, other], "not comparable"),
    ]:
        assert cause in refusal(cli, {}, "--convergence", *files)
