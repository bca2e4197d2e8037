"""What `report` says, on made-up files whose right answer is known."""

import json
import math
import re

import pytest
from executable import ROOT
from report_harness import cost_report, everything, learner, report, timed

REFERENCE = ROOT / "configs" / "reference" / "convergence.json"


@pytest.mark.parametrize(
    ("candidate", "options", "claim"),
    [
        (learner("b", 1.01), [], "learns the same as A"),
        (learner("b", 1.06), [], "does not learn the same as A"),
        (learner("b", 1.01), ["--threshold", "0.5%"], "does not learn the same as A"),
        (learner("b", 1.1, [40]), [], "learns the same as A"),
        (learner("b", 2, range(20, 60)), [], "does not learn the same as A"),
        (learner("b", 2, range(20, 60)), ["--steps", "20"], "learns the same as A"),
        (learner("b", 1.1, [40]), ["--strict"], "does not learn the same as A"),
        (learner("b", 1.1, [40]), ["--strict", "--loss-margin", "20%"], "learns the same as A"),
        (learner("b", 1.2, [99]), ["--window", "1"], "does not learn the same as A"),
        (learner("b", math.nan, [7]), [], "does not learn the same as A"),
        (learner("b", workload={"digest": "other"}), [], "cannot be compared with A"),
        (learner("b", status="interrupted"), [], "was not shown to learn the same as A"),
    ],
)
def test_the_verdict_is_that_of_compare(cli, candidate, options, claim):
    page = report(cli, [learner("a"), candidate], *options)
    assert page.verdict == f"B {claim}."
    compared = json.loads(cli.start("compare", "0.json", "1.json", *options, "--output", "-").communicate()[0])

    def plain(text):
        return text.replace("workload.digest", "digest").split(". Run it to the end")[0]

    assert plain(compared["reason"]) in page.text["learning"]
    assert [[name, outcome.lower(), detail] for name, outcome, detail in page.rows["learning"]] == [
        list(map(plain, check.values())) for check in compared["checks"]
    ]
    if compared["first_divergence"]:
        assert f"First divergence: step {compared['first_divergence']['step']}," in page.text["top"]


SLICE = {"model": {"name": "big", "layers": 4, "slice": True, "full_layers": 80}}
UNTESTED = "; learning was not tested."


@pytest.mark.parametrize(
    ("contents", "verdict"),
    [
        ([timed("a", 1000)], "A trains at 1,000 tokens/s per accelerator" + UNTESTED),
        ([timed("a", 1000), timed("b", 1250)], "B trains 1.25× as fast as A" + UNTESTED),
        ([timed("a", 1000), timed("b", 1050, 0.2)], "B is not measurably faster or slower than A" + UNTESTED),
        (
            [timed("a", 1000), timed("b", 2000, execution={"precision": "fp8"})],
            "B (fp8) trains 2.00× as fast as A (bf16)" + UNTESTED,
        ),
        (
            [timed("a", 1000), timed("b", 1250), learner("a"), learner("b"), cost_report()],
            "Choose b: it costs $2,000 less than a. B learns the same as A and trains 1.25× as fast.",
        ),
        (
            [timed("a", 1000), timed("c", 1250), learner("a"), learner("b")],
            "B learns the same as A; C trains 1.25× as fast as A.",
        ),
        (
            [timed("a", 1000), timed("b", 1250), learner("a"), learner("b", 2), cost_report()],
            "No offer is recommended: B does not learn the same as A.",
        ),
        (
            [timed("a", 1000), timed("b", 3000), timed("b", 1100, day=2), timed("c", 1200)],
            "C trains 1.20× as fast as A" + UNTESTED,
        ),
        (
            [timed("a", 500), timed("a", 1000, execution={"batch_size": 4}), timed("b", 800)],
            "B (batch 1) trains 0.80× as fast as A (batch 4)" + UNTESTED,
        ),
        ([timed("a", 1000), timed("a", 900, day=2)], "A (1.json) trains 0.90× as fast as A (0.json)" + UNTESTED),
        ([cost_report(verdict="too_close")], "Too close to call between b and a. Learning was not tested."),
        ([learner("a"), learner("b"), learner("c", 2)], "1 of 2 convergence comparisons fails."),
        ([learner("a")], "Learning was not compared, because there is no second run."),
        ([learner("a", math.nan, [7])], "A diverged."),
        ([timed("a", 1000, status="interrupted")], "No throughput run finished" + UNTESTED),
        (
            [timed("a", rate, day=day) for day, rate in [(3, 900), (1, 1000), (2, 2000)]],
            "A, in its newest run, trains 0.90× as fast as on 2026-03-01" + UNTESTED,
        ),
    ],
)
def test_the_sentence_says_no_more_than_the_files(cli, contents, verdict):
    page = report(cli, contents)
    assert f"{page.verdict} {page.evidence}".strip() == verdict


@pytest.mark.parametrize("workload", [{"seq_len": 64}, {"lora": {"rank": 8}}, {"unknown_key": 1}, SLICE])
def test_different_workloads_get_no_ratio(cli, workload):
    page = report(cli, [timed("a", 1000), timed("b", 2000, workload=workload)])
    assert "×" not in "".join(page.text.values()) and "one of 2 workloads" in page.text["top"]


def test_the_top_of_the_page_gives_the_caveats(cli):
    stated = cost_report()
    stated["offers"][1]["throughput"]["source"] = "stated"
    faulty = learner("b", execution={"injected_fault": "no-rope"})
    stated["assumed"] = [{"key": "h100_hourly_cost", "value": 4}, {"key": "offers[1].extras.contingency", "value": 0}]
    page = report(cli, [timed("a", 9, workload=SLICE), learner("a"), faulty, stated])
    assert page.evidence.endswith("at speeds that were not measured.") and "Provisional" in page.text["top"]
    for caveat in ("sliced to 4 of 80 layers", "with the injected fault", "speed of b is stated", "price is a default"):
        assert caveat in page.text["top"]
    assert page.rows["cost"][-1] == ["H100 hourly cost", "4"]


def test_a_pass_vouches_only_for_its_precision(cli):
    fp8 = {"execution": {"precision": "fp8"}}
    checked, unchecked = [timed("a", 1000), timed("b", 700)], [timed("a", 1200, **fp8), timed("b", 2000, **fp8)]
    learners, opening = [learner("a"), learner("b")], "B learns the same as A and trains "
    page = report(cli, learners + checked + unchecked)
    assert page.verdict == opening + "0.70× as fast." and "leaves out runs in fp8" in page.text["top"]
    caveat = ", using fp8, in which learning was not checked"
    assert report(cli, learners + unchecked).verdict == f"{opening}1.67× as fast{caveat}."
    assert report(cli, learners + unchecked[1:]).verdict.endswith(caveat + ".")
    behind_cost = {"verdict": "pass", "platforms": [{"accelerator": name, "precision": "bf16"} for name in "ab"]}
    assert caveat in report(cli, [*unchecked, cost_report(convergence=behind_cost)]).evidence


@pytest.mark.parametrize(
    ("key", "values", "name"),
    [
        ("shard_size", [2, 4, 8], "hsdp in groups of 4"),
        ("reduce_in", ["fp32", "fp32", "bf16"], "hsdp reducing in bf16"),
        ("kv_heads", ["grouped", "grouped", "repeated"], "repeated K/V heads"),
    ],
)
def test_a_sweep_is_not_a_trend(cli, key, values, name):
    setups = [{"ranks": 16, "parallel": "hsdp", key: value} for value in values]
    page = report(cli, [timed("a", 1000 - 100 * day, day=day, execution=each) for day, each in enumerate(setups, 1)])
    assert "trends" not in page.rows and name in page.text["throughput"]


def test_scaling_on_a_cpu_keeps_the_threads_of_a_rank(cli):
    def cpu(rate, ranks, threads):
        return timed("cpu", rate, execution={"ranks": ranks, "threads": threads})

    assert "scaling" not in report(cli, [cpu(1800, 1, 2), cpu(900, 2, 1)]).rows
    page = report(cli, [cpu(1800, 1, 2), cpu(1000, 1, 1), cpu(900, 2, 1)])
    assert [row[-1].split()[0] for row in page.rows["scaling"]] == ["reference", "90.0%"]
    assert "1 thread a rank" in page.text["scaling"]


def test_a_failure_withdraws_the_recommendation(cli):
    page = report(cli, [learner("a"), learner("b", 2), cost_report()])
    assert "Choose" not in page.text["top"] and ("li", {"class": "chosen"}) not in page.tags


def test_the_real_output_of_cost(cli):
    costs = cli.json("cost", "--config", ROOT / "configs" / "cost" / "offers.json")
    page = report(cli, [costs])
    assert page.verdict.startswith(f"Choose {costs['recommended']}, if") and "$14,009 less than owned" in page.verdict
    totals = [row[1] for row in page.rows["cost"][: len(costs["offers"])]]
    assert totals == [f"${total:,.0f}" for total in sorted(offer["total_cost"] for offer in costs["offers"])]


def test_each_workload_has_its_own_reference(cli):
    other = {"digest": "other"}
    contents = [learner("a"), learner("b", 2, workload=other), learner("c", 2, workload=other), learner("d")]
    assert [row[:3] for row in report(cli, contents).rows["learning"][:2]] == [["D", "A", "Pass"], ["C", "B", "Pass"]]


def test_the_shipped_reference_and_a_log(cli):
    real = json.loads(REFERENCE.read_text())
    assert "learns the same as" in report(cli, [real, real], "--strict").verdict
    table = "step,loss\n" + "".join(f"{step},{loss}\n" for step, loss in enumerate(real["loss_trajectory"]))
    page = report(cli, [real, table])
    assert "matches the losses of CPU" in page.verdict and "could not verify" in page.text["top"]


def test_only_what_the_files_hold_is_shown(cli):
    page = report(cli, [timed("a", 1000)])
    assert list(page.rows) == ["throughput", "environments", "files"]
    assert "MFU" not in page.text["throughput"]


def test_the_figures_of_every_section(cli):
    rows = report(cli, everything()).rows
    name = "A (2048 tokens, batch 1)"
    first = ["A (batch 1) 0.json", "1,000 969.3 to 1,032", "reference", "0.4883", "40.0% 38.8% to 41.3%"]
    assert rows["throughput"][0] == first
    assert rows["step"][0] == [name, "250 ms p99 500 ms", "30.0%", "50.0%", "4.0%", "1.0%", "15.0%"]
    assert rows["step"][-1] == ["Rank 1", "b", "300 ms", "50.0% slower"]
    assert rows["memory"][0] == [name, "3.0 GiB", "1.0 GiB", "25.0% of 12.0 GiB"]
    assert rows["memory"][1][1:] == ["2 s 3 saves", "1.0 MiB", "4 s"]
    assert rows["power"] == [[name, "2.5", "400 W limit 700 W"]]
    assert rows["scaling"][1][1:3] == ["2", "1,600"] and rows["scaling"][1][3].startswith("80.0% ")
    assert [row[1].split()[0] for row in rows["sweeps"]] == ["1,000", "1,300", "1,000", "700"]
    assert ["b", "$2,000", "above 50 million tokens", "never"] in rows["cost"]
    assert rows["trends"][-1][1:3] == ["2026-03-03 09:00", "driver from b to 2"]
    assert rows["trends"][-1][3].startswith("0.80× ")
    assert ["Driver", "1", "1", "b", "2"] in rows["environments"] and ["LibTorch", "2.13"] in rows["environments"]


def test_many_repeats_show_as_the_newest_and_a_trend(cli):
    page = report(cli, [timed("a", 1000 + day, day=day) for day in range(20, 0, -1)])
    assert [row[1].split()[0] for row in page.rows["throughput"]] == ["1,020"]
    assert page.rows["trends"][0][1] == "20" and len(page.rows["files"]) == 20
    assert "only the newest" in page.text["environments"]


def curves(page):
    paths = [attributes["d"] for tag, attributes in page.tags if tag == "path"]
    return [[(float(x), float(y)) for x, y in re.findall(r"[ML]([\d.]+) ([\d.]+)", path)] for path in paths]


def test_a_long_curve_is_thinned_but_keeps_its_spike(cli):
    flat = [2.0] * 20001
    spiked = [4.0 if step == 15000 else 2.0 for step in range(20001)]
    page = report(cli, [learner("a", loss_trajectory=flat), learner("b", loss_trajectory=spiked)])
    _, candidate, gap = curves(page)
    assert len(candidate) < 1000
    for curve in (candidate, gap):
        assert [point for point in curve if point[1] < 100] == [(pytest.approx(75, abs=0.3), 0)]
