"""`compare --fleet`, and a fleet in `report`, on copies of real results."""

import copy
import json
import random
from xml.etree import ElementTree

import pytest
from executable import ROOT
from report_harness import HOSTILE

TIMED = json.loads((ROOT / "tests/formats/271cee9/throughput.json").read_text())
LEARNER = json.loads((ROOT / "tests/formats/271cee9/convergence-bf16.json").read_text())
FAULTY = json.loads((ROOT / "tests/formats/271cee9/convergence-fault.json").read_text())
FAILED_AUDIT = {"verdict": "fail", "first_failure": {"layer": 3, "operation": "down", "kernel": "gemm", "tensor": "y"}}


def node(source, number, speed=1.0):
    result = copy.deepcopy(source)
    result["environment"]["host"] = f"host-{number:02}"
    if rates := result["throughput"]:
        rates["tokens_per_sec_per_accelerator"] *= speed
        rates["samples_per_sec_per_accelerator"] *= speed
    return result


def timed_nodes(count=16, seed=0, noise=0.01):
    draw = random.Random(seed)
    return [node(TIMED, number, draw.gauss(1, noise)) for number in range(count)]


def write(cli, results, prefix="n"):
    return [cli.write(f"{prefix}{number:02}.json", result).name for number, result in enumerate(results)]


def kinds(found):
    return {one["file"]: [reason.partition(":")[0] for reason in one["reasons"]] for one in found["outliers"]}


def troubled(seed=0):
    results = timed_nodes(seed=seed)
    results[3] = node(TIMED, 3, 0.88)
    results[7] |= {"throughput": None, "audit": FAILED_AUDIT}
    results[11]["environment"]["libtorch"] = "2.11.0"
    return results


@pytest.mark.parametrize("seed", range(20))
def test_the_slow_the_faulty_and_the_other_version_are_named_in_any_order(cli, seed):
    files = write(cli, troubled(seed))
    found = cli.json("compare", "--fleet", *files, exits=1)
    assert kinds(found) == {"n03.json": ["slow"], "n07.json": ["numerics"], "n11.json": ["versions"]}
    assert cli.json("compare", "--fleet", *random.Random(seed).sample(files, 16), exits=1) == found
    assert cli.json("compare", "--fleet", *write(cli, timed_nodes(seed=seed)))["outliers"] == []


def test_a_fault_is_found_by_its_numbers_and_a_node_has_one_row(cli):
    learners = [node(LEARNER, number) for number in range(5)]
    learners[0] = node({**FAULTY, "execution": LEARNER["execution"]}, 0)
    learners[2]["loss_trajectory"][20] *= 1 + 1e-7
    found = cli.json("compare", "--fleet", *write(cli, learners, "c"), *write(cli, timed_nodes(5)), exits=1)
    first, second = (one["reasons"] for one in found["outliers"])
    assert kinds(found) == {"c00.json": ["numerics"], "c02.json": ["numerics"]}
    assert "layer 0, rope, forward" in first[0] and "step 20" in second[0] and "bit for bit" in second[0]
    assert [len(one["files"]) for one in found["nodes"]] == [2] * 5


def test_gpus_need_not_agree_bit_for_bit_but_their_first_steps_must(cli):
    results = [{**result, "accelerator": "h100"} for result in timed_nodes(5)]
    results[1]["loss_trajectory"][0] *= 1.0001
    results[2]["grad_norm_trajectory"][0] *= 0.5
    assert kinds(cli.json("compare", "--fleet", *write(cli, results), exits=1)) == {"n02.json": ["numerics"]}


def test_a_node_that_ran_something_else_or_stopped_stands_out(cli):
    results = timed_nodes(8)
    results[0]["execution"]["batch_size"] = 64
    results[1] |= {"status": "failed", "status_reason": "out of memory", "throughput": None}
    results[2]["loss_trajectory"][1] = None
    results[3]["devices"] = [{"vbios": "96.00"}]
    found = kinds(cli.json("compare", "--fleet", *write(cli, results), exits=1))
    assert list(found.values()) == [["job"], ["incomplete"], ["numerics"], ["versions"]]


def test_what_the_files_cannot_settle_is_no_pass(cli):
    noisy = cli.json("compare", "--fleet", *write(cli, timed_nodes(noise=0.06)), exits=4)
    assert noisy["outliers"] == [] and noisy["slowdown_limit"] > 0.15
    halves = timed_nodes(4)
    for result in halves[:2]:
        result["environment"]["driver"] = "new"
    assert "no majority" in cli.json("compare", "--fleet", *write(cli, halves), exits=4)["reason"]
    steady = [*timed_nodes(9, noise=0.002), node(TIMED, 9, 0.97)]
    cli("compare", "--fleet", *write(cli, steady))
    assert list(kinds(cli.json("compare", "--fleet", *write(cli, steady), "--max-slowdown", "2%", exits=1))) == [
        "n09.json"
    ]


def test_files_that_are_no_fleet_are_refused(cli):
    files = write(cli, timed_nodes(4))
    assert "3 or more" in cli.refusal("compare", "--fleet", *files[:2])
    assert "given twice" in cli.refusal("compare", "--fleet", *files, f"./{files[0]}")
    assert "cannot go with --fleet" in cli.refusal("compare", "--final-loss-only", "--fleet", *files)
    assert "not a result of accelbench" in cli.refusal(
        "compare", "--fleet", *files, cli.write("s.json", {"loss_trajectory": [1]})
    )
    assert "log.csv" in cli.refusal("compare", "--fleet", *files, cli.write("log.csv", "step,loss\n1,2\n"))
    unlike = timed_nodes(4)
    for result in unlike[:2]:
        result["workload"]["seq_len"] = 8
    assert "seq_len" in cli.refusal("compare", "--fleet", *write(cli, unlike))
    cli("compare", "--output", "fleet.json", "--fleet", *write(cli, [node(LEARNER, number) for number in range(3)]))
    assert "held against itself" in cli.refusal("cost", "--convergence", "fleet.json")


def test_a_node_whose_file_has_its_whole_numbers_as_floats_ran_the_same_job(cli):
    results = timed_nodes(4)
    results[1]["workload"] = json.loads(json.dumps(results[1]["workload"]), parse_int=float)
    assert cli.json("compare", "--fleet", *write(cli, results))["outliers"] == []


def test_markdown_junit_and_the_report_have_a_row_for_each_node(cli):
    results = troubled()
    results[3]["label"] = HOSTILE
    files = write(cli, results)
    done = cli("compare", "--markdown", "f.md", "--junit", "f.xml", "--output", "f.json", "--fleet", *files, exits=1)
    assert "FAIL: 3 of 16 nodes stand out" in done.stdout
    markdown = (cli.folder / "f.md").read_text()
    assert markdown.count("\n| ") == 17 and "<script>" not in markdown
    cases = ElementTree.parse(cli.folder / "f.xml").findall(".//testcase")
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    assert len(cases) == 16 and failed == [f"{HOSTILE} (n03.json)", "host-07 (n07.json)", "host-11 (n11.json)"]
    for inputs in [files, ["f.json"]]:
        assert cli("report", *inputs).stdout == "3 of 16 nodes stand out.\n"
        page = (cli.folder / "report.html").read_text()
        assert page.count("stands out<") == 3 and "host-07" not in page and "<script>" not in page
        assert page.count('class="tile ') == 1 and "The median is " in page
        assert "| host-07" in cli("report", *inputs, "--hosts", "--markdown", "-").stdout


def test_a_report_takes_runs_for_a_fleet_only_if_they_look_like_one_or_it_is_told(cli):
    nights = [{**result, "started_at": f"2026-03-0{day + 1}T02:00:00Z"} for day, result in enumerate(timed_nodes(4))]
    files = write(cli, nights)
    assert "## Fleet" not in cli("report", *files, "--markdown", "-").stdout
    assert "## Fleet" in cli("report", *files, "--fleet", "--markdown", "-").stdout
    assert "3 or more" in cli.refusal("report", files[0], "--fleet")
