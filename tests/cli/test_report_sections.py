"""The page's sections on serving, audits and plans."""

import json

import pytest
from executable import ROOT
from report_harness import everything, learner, report, timed

STORED = ROOT / "tests/formats/271cee9"
KERNELS = [{"name": "gemm", "checks": 1200, "worst_score": 0.4}, {"name": "rope", "checks": 34, "worst_score": 0.62}]
PASSED = {"verdict": "pass", "steps": [0, 50], "kernels": KERNELS}
FAILURE = {"layer": 3, "operation": "down", "kernel": "gemm", "tensor": "y", "score": 250000, "step": 50}


def point(concurrency, output, ms=None, **fields):
    times = {"tpot_ms": {"median": ms}, "ttft_ms": {"median": 10 * ms, "p99": 30 * ms}} if ms else {}
    work = {"scenario": "online", "model": "/home/ann/llama", "input_len": 300, "output_len": 100, "devices": 2}
    rates = {"output_tokens_per_sec": output, "total_tokens_per_sec": 4 * output}
    return work | {"precision": "bf16", "concurrency": concurrency} | rates | times | fields


def served(label, *points):
    return {"schema": "accelbench.serving/1", "label": label, "serving": list(points)}


def count(page, name):
    return [tag for tag, _ in page.tags].count(name)


def test_serving_is_drawn_per_device_with_a_line_for_each_precision(cli):
    fp8 = [point(load, 300 * load, load, precision="fp8") for load in (10, 20)]
    page = report(
        cli, [served("Old", point(20, 3000, 40), point(10, 2000, 20)), served("New", point(10, 1000, 50), *fp8)]
    )
    rows = page.rows["serving"]
    assert rows[0] == ["Old (bf16) 2 devices", "10 at a time", "1,000", "4,000", "200 ms p99 600 ms", "20 ms"]
    assert [(row[0][:9], row[2]) for row in rows[1:]] == [
        ("", "1,500"),
        ("New (bf16", "500"),
        ("New (fp8)", "1,500"),
        ("", "3,000"),
    ]
    # The axis of the time per token runs from 0 to 50 ms, with 2 ms to spare at each end. The other is to 3,000.
    paths = [attributes["d"] for tag, attributes in page.tags if tag == "path"]
    assert len(paths) == 6 and paths[0] == f"M{22 / 0.54:.2f} 66.67L{42 / 0.54:.2f} 50.00"
    assert "ann" not in "".join(page.text.values()) and count(page, "rect") == 0


def test_files_of_one_load_each_make_one_line_unless_a_load_repeats(cli):
    files = [served("Old", point(load, 100 * load, load)) for load in (4, 8)]
    assert count(report(cli, files), "path") == 2
    rows = report(cli, [*files, files[0]]).rows["serving"]
    assert [row[0].split(")")[0] for row in rows] == ["Old (0.json", "", "Old (2.json"]


def test_only_like_stands_beside_like(cli):
    unknown = served("Unknown", point(8, 900, model=None))
    files = [served("Old", point(8, 800)), unknown, served("Other", point(8, 700, model="mistral"))]
    page = report(cli, [*files, served("Long", point(8, 600, output_len=1000), point(9, 500, failed_requests=3))])
    text = page.text["serving"]
    assert text.index("Unknown") < text.index("one point each") < text.index("Other") < text.index("Long")
    assert "the model went unrecorded" in text and count(page, "rect") == 2 and count(page, "path") == 0
    assert page.rows["serving"][-1][-1] == "3 requests failed" and "250" not in text


def test_a_chart_never_mixes_means_with_medians(cli):
    mean = point(8, 800, tpot_ms={"mean": 9})
    page = report(cli, [served("Old", point(4, 400, 5), point(8, 700, 7)), served("New", mean)])
    assert count(page, "path") == 2 and "The charts show 1 of the 2" in page.text["serving"]
    assert page.rows["serving"][-1][-1] == "9 ms mean"


def test_audits(cli):
    failed = PASSED | {"verdict": "fail", "first_failure": FAILURE}
    page = report(cli, [timed("a", 9, audit=PASSED), timed("b", 9), learner("c", audit=failed)])
    checked = "1,234 results of 2 kernels, in 2 steps"
    where = "Step 50, layer 3, down, forward: y of gemm is off by 250,000 times what rounding allows"
    assert page.rows["audits"] == [
        ["C 2.json", "Fail", checked, "", where],
        ["B 1.json", "Not audited", "", "", ""],
        ["A 0.json", "Pass", checked, "62%", ""],
    ]
    assert "audits" not in report(cli, [timed("a", 9)]).text


def test_released_plans(cli):
    page = report(cli, [json.loads((STORED / name).read_text()) for name in ("plan.json", "projection.json")])
    single, projected = page.rows["plans"]
    assert single == ["8 × H100 bf16, fsdp, batch 1", "Fits", "24.3 GiB of 79.6 GiB"]
    assert projected[3:] == ["4,389 1,921 to 29,277", "63.29", "0.1%"]
    assert "every token is real" in page.text["plans"] and "15.9% to 60.9%" in page.text["plans"]
    assert page.verdict.startswith("By the plan, llama2-7b at 2048 tokens fits on 8 × H100")


def test_a_search_has_a_row_for_each_layout_and_a_misfit_no_speed(cli):
    job = ["plan", "--model", "llama3.1-70b", "--accelerator", "h100", "--devices"]
    search, misfit = cli.json(*job, 32, "--search"), cli.json(*job, 8, "--mfu", 0.4)
    rates = [float(row[3].replace(",", "")) for row in report(cli, [search]).rows["plans"]]
    assert rates == pytest.approx([row["projection"]["tokens_per_sec"] for row in search["candidates"]], rel=1e-3)
    page = report(cli, [misfit])
    own, *others = page.rows["plans"]
    assert own[1] == "Does not fit" and len(own) == 3 and len(others) == len(misfit["alternatives"]) > 0
    assert "train differently" in page.text["plans"] and "does not fit" in page.verdict


def test_the_sections_are_in_a_buyers_order(cli):
    more = [timed("a", 9, audit=PASSED), served("Old", point(8, 800)), json.loads((STORED / "plan.json").read_text())]
    order = list(report(cli, everything() + more).text)
    assert order[1:8] == ["cost", "throughput", "learning", "serving", "audits", "plans", "step"]
