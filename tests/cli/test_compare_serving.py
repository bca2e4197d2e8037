"""`compare` on serving results: like against like, and a gate that a slow or lossy candidate cannot pass."""

import math
import statistics
from xml.etree import ElementTree

import pytest
from formats import STORED
from tool_outputs import inferencex, lines, llama_bench, sglang, vllm_serve, vllm_throughput

GATE = ["--max-slowdown", "10%"]


def pair(cli, reference, candidate):
    return [cli.write("a.json", reference).name, cli.write("b.json", candidate).name]


def compare(cli, reference, candidate, *options, exits=0):
    return cli.json("compare", *pair(cli, reference, candidate), *options, exits=exits)


def test_points_are_paired_by_load_and_compared_for_each_device(cli):
    reference = [inferencex(50, conc=8), inferencex(100, conc=32), inferencex(120, conc=64)]
    other = {"hw": "h200", "tp": 8, "precision": "int4", "model": "other/Lark-7B-AWQ", "median_tpot": 0.04}
    found = compare(cli, reference, [inferencex(80, conc=32, **other), inferencex(75, conc=8, **other)])
    assert (found["kind"], found["verdict"]) == ("serving", "pass")
    ratios = {point["concurrency"]: point["speed_ratio"] for point in found["pairs"]}
    assert ratios == pytest.approx({8: 1.5, 32: 0.8}) and found["speed_ratio"] == pytest.approx(0.8)
    sides = [found["pairs"][0][side] for side in ("reference", "candidate")]
    assert [side["output_tokens_per_sec_per_device"] for side in sides] == [50, 75]
    assert [side["median_tpot_ms"] for side in sides] == pytest.approx([25, 40])
    warnings = " ".join(found["warnings"])
    assert "no counterpart: 64 requests at a time" in warnings and "fp8 and int4" in warnings
    assert "2 of the reference's 3 points" in found["reason"]


@pytest.mark.parametrize(("rate", "exits"), [(1000, 0), (970, 0), (960, 4), (840, 4), (830, 1)])
def test_single_runs_are_each_good_to_five_percent(cli, rate, exits):
    found = compare(cli, sglang(), sglang(rate), *GATE, exits=exits)
    reach = math.exp(math.sqrt(2) * math.log(1.05 / 0.95) / 2)
    assert found["speed_ratio_interval"] == pytest.approx({"low": rate / 1000 / reach, "high": rate / 1000 * reach})


def test_repeats_replace_the_assumed_noise(cli):
    rates = [990, 1000, 1010]
    baseline = [cli.write(f"a{rate}.json", sglang(rate)) for rate in rates]
    candidate = [cli.write(f"b{rate}.json", sglang(0.95 * rate)) for rate in rates]
    found = cli.json("compare", "--baseline", *baseline, "--candidate", *candidate, *GATE)
    # Student's t for 95% and 4 degrees of freedom is 2.7764.
    reach = math.exp(2.7764 * math.sqrt(2 * statistics.variance(map(math.log, rates)) / 3))
    assert found["speed_ratio_interval"] == pytest.approx({"low": 0.95 / reach, "high": 0.95 * reach}, rel=1e-5)
    cli("compare", "--baseline", *baseline, "--candidate", *candidate, "--max-slowdown", "2%", exits=1)


def test_the_worst_point_gives_the_verdict_in_every_form(cli):
    files = pair(cli, *(lines(sglang(), sglang(rate, max_concurrency=64)) for rate in (3000, 1500)))
    table = cli("compare", *files, *GATE, "--markdown", "out.md", "--junit", "out.xml", exits=1).stdout
    [row] = [line for line in table.splitlines() if line.startswith("64 requests")]
    assert all(part in row for part in ["1,500 / 750 ", "0.500x", "120 / 120 ", "FAIL"])
    markdown = (cli.folder / "out.md").read_text()
    assert "\n\n| Reference / candidate |" in markdown and "|---|\n| 8 requests at a time |" in markdown
    [failure] = ElementTree.parse(cli.folder / "out.xml").iter("failure")
    assert "at 64 requests at a time, the candidate is 50% slower" in failure.attrib["message"]


def test_at_a_fixed_request_rate_a_slower_token_fails(cli):
    paced = {"request_rate": 2.0, "max_concurrency": None}
    found = compare(cli, sglang(**paced), sglang(**paced, median_tpot_ms=14.0), *GATE, exits=1)
    assert "by its median TPOT, the candidate is 50% slower" in found["reason"]
    compare(cli, sglang(**paced), sglang(**paced), *GATE)


def test_a_sweep_of_settings_is_paired_by_them(cli):
    def sweep(plain, flash, **changes):
        return [llama_bench(0, 128, plain, **changes), llama_bench(0, 128, flash, flash_attn=True, **changes)]

    found = compare(cli, sweep(100, 200), sweep(110, 190, n_threads=4)[::-1], *GATE)
    assert [point["speed_ratio"] for point in found["pairs"]] == pytest.approx([1.1, 0.95])
    assert found["pairs"][1]["name"].endswith("flash_attn=true")
    assert found["differences"] == [{"field": "n_threads", "reference": "8", "candidate": "4"}]


def test_checkpoints_of_one_model_are_paired_by_name(cli):
    both = lines(sglang(), sglang(2000, server={"model_path": "acme/Lark-7B-FP8"}))
    found = compare(cli, both, both, *GATE)
    assert [point["speed_ratio"] for point in found["pairs"]] == [1, 1] and "FP8" in found["pairs"][1]["name"]


@pytest.mark.parametrize(
    ("candidate", "difference"),
    [
        (sglang(total_output_tokens=10_000), "the output lengths, 100 and 200"),
        (sglang(total_input_tokens=40_000), "the input lengths, 400 and 800"),
        (sglang(server={"model_path": "acme/Lark-70B"}), "the models, Lark-7B and Lark-70B"),
        (sglang(max_concurrency=16), "the loads, 8 requests at a time and 16 requests at a time"),
        (sglang(max_concurrency=None), "the loads, 8 requests at a time and 50 requests at a time"),
        ([llama_bench(0, 100, 90)], "the scenarios, online and single stream"),
        ([llama_bench(400, 0, 90)], "no point of the candidate has a rate of output"),
    ],
)
def test_unlike_points_are_not_comparable(cli, candidate, difference):
    found = compare(cli, sglang(), candidate, exits=2)
    assert found["verdict"] == "not_comparable" and difference in found["reason"]


def test_lost_requests_cannot_pass(cli):
    whole = lines(sglang(), sglang(max_concurrency=64))
    lossy = lines(sglang(), sglang(2000, max_concurrency=64, errors=["", "timeout", "timeout"]))
    found = compare(cli, whole, lossy, exits=1)
    assert "the candidate lost 2 of its requests" in found["reason"] and len(found["pairs"]) == 1
    assert "the reference lost 2" in compare(cli, lossy, whole, exits=4)["reason"]
    fewer = sglang(completed=25, total_input_tokens=10_000, total_output_tokens=2500)
    assert "completed 25 requests and the reference 50" in compare(cli, sglang(), fewer, exits=4)["reason"]


def test_imported_results_compare_and_say_what_they_lack(cli):
    for name, seconds, devices in [("h100", 40, 8), ("mi300x", 20, 4)]:
        facts = ["--accelerator", name, "--devices", devices, "--output-len", 100]
        cli("import", cli.write("raw.json", vllm_throughput(seconds)), *facts, "--output", f"{name}.json")
    found = cli.json("compare", "h100.json", "mi300x.json")
    assert found["speed_ratio"] == 4 and found["candidate"] == ["mi300x.json (mi300x)"]
    assert "not every file gives the model, so it may differ" in found["warnings"]
    assert "given twice" in cli.refusal("compare", "h100.json", "./h100.json")
    other = cli.write("other.json", sglang())
    assert "one accelerator" in cli.refusal("compare", "--baseline", "h100.json", "mi300x.json", "--candidate", other)


@pytest.mark.parametrize("option", ["--strict", "--threshold=1%", "--score-margin=1%", "--column=loss"])
def test_an_option_that_would_do_nothing_is_refused(cli, option):
    assert option.split("=")[0] in cli.refusal("compare", *pair(cli, sglang(), sglang()), option)


def test_serving_is_no_evidence_of_training(cli):
    files = pair(cli, sglang(), lines(sglang(), sglang()))
    cli("import", files[0], "--output", "ours.json")
    cli("compare", *files, "--output", "verdict.json")
    cost = ["cost", "--config", STORED / "script-config.json", "--convergence"]
    assert "serving compares only with serving" in cli.refusal("compare", STORED / "throughput.json", "ours.json")
    assert "speeds say nothing of convergence" in cli.refusal(*cost, "verdict.json")
    for command in [
        [*cost, "ours.json", files[0]],
        [*cost, cli.write("serve.json", vllm_serve()), files[0]],
        ["compare", "--fleet", files[1], files[0], "ours.json"],
        ["plan", "--slices", "ours.json", STORED / "slice-1.json"],
    ]:
        assert "holds serving results, and a training run is needed" in cli.refusal(*command)
    assert "left out verdict.json" in cli("report", "verdict.json", STORED / "throughput.json").stderr
