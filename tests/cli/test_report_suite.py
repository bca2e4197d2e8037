"""perf.html, and a perf.csv given to `report`."""

import json
import os
import shutil

from executable import ROOT
from report_harness import Page, timed
from suite_harness import perf_rows, script_entry

STORED = ROOT / "tests/formats/271cee9/suite"
HEADER = "model,performance,metric,status,gate,test_duration,relative_change\n"


def suite_page(cli):
    return Page((cli.folder / "perf.html").read_text())


def test_rows_are_rounded_priced_and_judged(cli):
    entries = [script_entry(cli, "m", "echo performance: $(cat ../../rate) tokens_per_second")]
    cli.write(
        "models.json", [*entries, script_entry(cli, "own", "echo performance: 3 seq_len_x --y", args="--batch_size 2")]
    )
    cli.write("rate", "14090.032460089771")
    cli("run", "--hourly-cost", 2)
    page = suite_page(cli)
    assert page.verdict == "The suite's 2 runs succeeded." and list(page.text)[1] == "suite"
    first, own = page.rows["suite"]
    assert first[0].startswith("m 1 device, ") and first[1:] == ["Success", "14,090", "tokens/s", "7,045 at $2.00"]
    assert own[0].startswith("own --batch_size 2 · ") and own[3].startswith("seq_len_x")
    cli.write("rate", "7045")
    cli("run", "--baseline", "perf.csv", exits=1)
    page = suite_page(cli)
    assert page.verdict == "Of the suite's 2 runs, 1 regressed." and ("h1", {"class": "bad"}) in page.tags
    assert page.rows["suite"][0][2:6] == ["7,045", "tokens/s", "-50.0%", "Regression"] and len(page.rows["suite"]) == 4
    assert Page(cli("report", "perf.csv", "--output", "-").stdout).rows["suite"] == page.rows["suite"]


def test_a_failure_stands_until_its_own_entry_succeeds(cli):
    table = "test -e ../../mended && printf 'model,performance,metric\\na,1,rate\\nb,2,rate\\n' >r.csv"
    entries = [
        script_entry(cli, "m", table, multiple_results="r.csv"),
        script_entry(cli, "m_big", "echo performance: 1 x"),
    ]
    cli.write("models.json", entries)
    cli("run", exits=3)
    assert suite_page(cli).verdict == "Of the suite's 2 runs, 1 failed."
    cli.write("mended", "")
    cli("run", "--resume")
    assert suite_page(cli).verdict == "The suite's 2 runs succeeded."


def test_thousands_of_rows_show_as_the_newest_and_a_history(cli):
    rows = [f"m{index % 3},{1000 + index},rate,SUCCESS,pass,{index},0.01\n" for index in range(3000)]
    page = Page(cli("report", cli.write("perf.csv", HEADER + "".join(rows)), "--output", "-").stdout)
    assert [row[2] for row in page.rows["suite"][:4]] == ["3,997", "3,998", "3,999", "3,996"]
    assert len(page.rows["suite"]) == 203 and "newest 200 of 2,997 earlier runs" in page.text["suite"]
    assert [tag for tag, _ in page.tags].count("path") == 3
    assert page.verdict == "The suite's 3 runs succeeded, with no regression."


def test_results_beside_the_table_are_shown_but_never_compared(cli):
    shutil.copytree(STORED, cli.folder, dirs_exist_ok=True)
    private = {"environment": {"host": "node-9", "variables": {"NCCL_COMM_ID": "node-9:1"}}}
    beside = {
        "slow": (1000, timed("a", 1000, warnings=["node-9 read /home/ann/a.npy with token=HIDDEN"], **private)),
        "fast": (2000, timed("b", 2000)),
        "stale": (3000, timed("c", 4444)),
        "cut": (1, json.dumps(timed("d", 1))[:-9]),
        "foreign": (1, [1, 2]),
    }
    table = HEADER + "learning,2.803171922290136,final_loss,SUCCESS,,1,\n"
    for name, (figure, content) in beside.items():
        cli.write(f"{name}_results.json", content)
        table += f"{name},{figure},tokens_per_sec_per_accelerator,SUCCESS,,1,\n"
    cli.write("perf.csv", table + "pipe,1,x,SUCCESS,,1,\n")
    os.mkfifo(cli.folder / "pipe_results.json")
    for name in (*beside, "learning", "pipe"):
        cli.write(f"{name}.log", "")
    cli.write("models.json", [script_entry(cli, "m", "echo performance: 1 rate")])
    assert cli("run").stderr.count("perf.html leaves out a result") == 2
    page, html = suite_page(cli), (cli.folder / "perf.html").read_text()
    assert page.verdict == "The suite's 8 runs succeeded." and len(page.rows["suite"]) == len(perf_rows(cli)) == 8
    assert [row[0].split()[0] for row in page.rows["throughput"]] == ["slow", "fast"]
    assert "Training loss" in page.text["learning"] and "a host read a.npy" in page.text["warnings"]
    assert [word for word in ("×", "reference", "4,444", "27,652", "node-9", "/ann", "HIDDEN") if word in html] == []


def test_one_machines_success_does_not_hide_anothers_failure_that_day(cli):
    def verdict(second_day):
        rows = f"m,,,FAILURE,a,2026-03-01T01:00:00Z,5\nm,7,rate,SUCCESS,b,2026-03-0{second_day}T02:00:00Z,5\n"
        cli.write("perf.csv", "model,performance,metric,status,machine_name,started_at,test_duration\n" + rows)
        return cli("report", "perf.csv").stdout

    assert (verdict(1), verdict(2)) == ("Of the suite's 2 runs, 1 failed.\n", "The suite's 1 run succeeded.\n")


def test_our_own_options_are_in_words(cli):
    header = "model,performance,metric,status,args\n"
    cli.write("perf.csv", header + "m,7,tokens_per_sec_per_accelerator,SUCCESS,--batch-size 2 --model=a-b --tune\n")
    assert "batch size 2, model a-b, tune" in Page(cli("report", "perf.csv", "--output", "-").stdout).text["suite"]
