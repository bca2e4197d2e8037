"""`run --resume`: which figures of scripts still stand."""

import os

import pytest
from suite_harness import column, script_entry

GOOD = "echo performance: 12.5 tokens_per_second"


def resumed(cli):
    return [run["resumed"] for run in cli.json("run", "--resume")["runs"]]


def test_resume_repeats_only_what_failed_or_changed(cli):
    entries = [script_entry(cli, "a", GOOD), script_entry(cli, "b", f"test -e ../../mended && {GOOD}")]
    cli.write("models.json", entries)
    cli("run", exits=3)
    cli.write("mended", "")
    assert resumed(cli) == [True, False]
    cli.write(entries[0]["scripts"] + "/run.sh", f"true; {GOOD}")
    cli("run", "--resume")
    assert column(cli, "model") == ["a", "b", "b", "a"]


@pytest.mark.parametrize(
    ("file", "body", "keys"),
    [
        ("rate", "cat $2", {"args": "--config ../../rate"}),
        ("rate", "cat ${1#*=}", {"args": "--config=../../rate"}),
        ("data/rate", "cat $DATA/*", {"env_vars": {"DATA": "../../data"}}),
        ("rate", "cat $(dirname $0)/../../rate", {}),
        ("rate", "bash ../../helper.sh", {}),
        ("scripts/s0/m.cfg", "cat $MAD_MODEL_NAME.cfg", {}),
    ],
)
def test_a_changed_input_is_measured_again(cli, file, body, keys):
    (cli.folder / "data").mkdir()
    cli.write("helper.sh", "cat ../../rate")
    cli.write("models.json", [script_entry(cli, "m", f"echo performance: $({body}) rate", **keys)])
    before = cli.write(file, "100").stat()
    cli("run")
    assert resumed(cli) == [True]
    os.utime(cli.write(file, "200"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"{file} has changed" in cli("run", "--resume").stderr
    assert column(cli, "performance") == ["100", "200"]


def test_outputs_and_other_entries_are_no_inputs(cli):
    writer = script_entry(cli, "writer", f"echo $2 >> notes.txt; {GOOD}", sweep={"n": [1, 2, 3]})
    beside = [{"name": name, "scripts": cli.write(f"{name}.sh", GOOD).name} for name in "ab"]
    cli.write("models.json", [writer, *beside])
    cli("run")
    cli.write("b.sh", f"true; {GOOD}")
    cli.write("models.json", [writer, *beside, script_entry(cli, "new", GOOD)])
    assert resumed(cli) == [True] * 4 + [False] * 2


def test_a_kept_figure_does_not_pass_against_its_own_row(cli):
    cli.write("models.json", [script_entry(cli, "m", GOOD)])
    cli("run")
    cli.write("base.csv", (cli.folder / "perf.csv").read_text())
    assert "this very run" in cli("run", "--resume", "--baseline", "base.csv", exits=4).stdout
    cli("run", "--baseline", "base.csv")
