"""What `compare` refuses, and the forms of its output."""

import json
from xml.etree import ElementTree

import pytest
from compare_harness import LOSSES, compare, result, scaled, speed


@pytest.mark.parametrize(
    ("reference", "candidate", "field"),
    [
        (result(), result(seed=1), "workload.seed"),
        (result(), speed([1, 2, 3]), "kind"),
        (speed([1, 2]), speed([1, 2], status="interrupted"), "status"),
        (speed([1, 2]), speed([1, 2], workload={**result()["workload"], "seq_len": 64}), "workload.seq_len"),
        (speed([1, 2]), speed([2, 3], execution={"injected_fault": "zero-attention"}), "injected fault has no speed"),
    ],
)
def test_a_refusal_names_the_cause(cli, reference, candidate, field):
    found = compare(cli, reference, candidate, exits=2)
    assert found["verdict"] == "not_comparable" and field in found["reason"] and "speed_ratio" not in found


def test_one_file_given_twice_is_refused_once(cli):
    compare(cli, result(), result())
    (cli.folder / "link.json").symlink_to("a.json")
    sets = ["--baseline", "a.json", "b.json", "--candidate", "a.json", "b.json"]
    for files in (["a.json", "./a.json"], ["--strict", "a.json", "link.json"], sets):
        found = cli.json("compare", *files, exits=2)
        assert "given twice" in found["reason"] and not found["checks"] and not found["warnings"]


def test_one_table_holds_two_runs_only_in_two_columns(cli):
    cli.write("t.csv", "step,a_loss,b_loss\n" + "".join(f"{i + 1},{x},{x}\n" for i, x in enumerate(LOSSES)))
    cli("compare", "t.csv", "t.csv", "--column", "a_loss", "--column", "b_loss")
    assert "given twice" in cli.refusal("compare", "t.csv", "./t.csv", "--column", "a_loss")


@pytest.mark.parametrize(
    ("run", "options"),
    [
        (result(), ["--max-slowdown", "5%"]),
        (result(), ["--margin", "1%"]),
        (result(), ["--strict", "--final-loss-only"]),
        (speed([1, 2]), ["--strict"]),
        (speed([1, 2]), ["--threshold", "1%"]),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, run, options):
    assert options[0] in cli.refusal("compare", cli.write("a.json", run), cli.write("b.json", run), *options)


def test_reports_keep_the_users_text_as_text(cli):
    hostile = '<b>&"|x\x1b[31m'
    other = result(scaled(LOSSES, 1.2), accelerator=hostile, environment={"driver": hostile})
    files = [cli.write("a.json", result()), cli.write("b.json", other)]
    table = cli("compare", *files, "--markdown", "r.md", "--junit", "r.xml", "--output", "r.json", exits=1).stdout
    assert "environment.driver" in table and "\x1b" not in table and "r reference, c candidate" in table
    assert cli.read("r.json")["differences"] == [
        {"field": "environment.driver", "reference": "1", "candidate": hostile}
    ]
    assert "<b>" not in (cli.folder / "r.md").read_text()
    suite = ElementTree.parse(cli.folder / "r.xml").find("testsuite")
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == [
        "First step",
        "Final loss",
        "Trajectory",
    ]
    assert suite.get("failures") == "3"


def test_an_output_never_replaces_an_input(cli):
    compare(cli, result(), result())
    assert "one of the inputs" in cli.refusal("compare", "a.json", "b.json", "--output", "./b.json")
    assert cli.read("b.json") == result()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(result())[:-30], "not valid JSON"),
        (result(schema="accelbench.result/9"), "schema"),
        (result(losses=["a"]), "loss_trajectory"),
    ],
)
def test_damaged_files_are_refused_by_cause(cli, content, cause):
    assert cause in cli.refusal("compare", cli.write("a.json", result()), cli.write("b.json", content))
