"""A full disk, a read-only folder and a closed pipe, for the commands that run no model."""

import shutil

import pytest
from executable import ROOT
from file_harness import closed_pipe, contents, fill, read_only, size_limit, small_disk
from report_harness import learner
from suite_harness import perf_rows, script_entry

COMMANDS = {
    "compare": ["compare", "a.json", "b.json"],
    "cost": ["cost", "--config", ROOT / "configs" / "cost" / "offers.json"],
    "discover": ["discover"],
    "doctor": ["doctor"],
    "plan": ["plan", "--accelerator", "h100"],
    "report": ["report", "a.json", "b.json"],
    "run": ["run"],
    "dry run": ["run", "--dry-run"],
}
# Each output, and something that it holds.
OUTPUTS = [
    *[(name, "--output", '"schema"') for name in COMMANDS if name != "report"],
    ("compare", "--markdown", "| Final loss"),
    ("compare", "--junit", "</testsuites>"),
    ("report", "--output", "</html>"),
    ("report", "--markdown", "# Accelerator report"),
]
each_output = pytest.mark.parametrize(("command", "option", "mark"), OUTPUTS)
EARLIER = {"file": b"earlier"}
LINE = "echo performance: 77.5 rate"


@pytest.fixture(autouse=True)
def inputs(cli):
    for name in "ab":
        cli.write(f"{name}.json", learner(name))
    cli.write("models.json", [script_entry(cli, "m", LINE)])
    (cli.folder / "out").mkdir()
    cli.write("out/file", "earlier")


@each_output
def test_a_read_only_folder_is_refused(cli, command, option, mark):
    message = cli.refusal(*COMMANDS[command], option, "out/file", launcher=read_only(cli, "out"))
    assert "cannot write 'out/file': Read-only file system" in message


@each_output
def test_a_full_disk_is_refused(cli, command, option, mark):
    done = cli(*COMMANDS[command], option, "out/file", launcher=small_disk(cli, "out", is_full=True), exits=3)
    assert "cannot write 'out/file': the disk has only 0 B free" in done.stderr
    assert contents(cli.folder / "out") == EARLIER


@each_output
def test_what_cannot_be_written_is_printed(cli, command, option, mark):
    errors = cli(*COMMANDS[command], option, "/dev/full", exits=3).stderr
    assert "cannot write '/dev/full': No space left on device" in errors and mark in errors
    with closed_pipe() as pipe:
        errors = cli(*COMMANDS[command], option, "-", stdout=pipe, exits=3).stderr
    assert "cannot write to stdout: Broken pipe" in errors and mark in errors


@pytest.mark.parametrize(("command", "option", "mark"), [output for output in OUTPUTS if output[0] != "run"])
def test_a_write_that_stops_midway_leaves_only_the_earlier_file(cli, command, option, mark):
    errors = cli(*COMMANDS[command], option, "out/file", preexec_fn=size_limit(20), exits=3).stderr
    assert "cannot write 'out/file': File too large" in errors and mark in errors
    assert contents(cli.folder / "out") in (EARLIER, {"file.bak1": b"earlier"})


@each_output
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_pipe_costs_no_file(cli, command, option, mark, stream):
    with closed_pipe() as pipe:
        process = cli.start(*COMMANDS[command], option, "out/file", **{stream: pipe})
        errors = process.communicate()[1]
    assert process.returncode == (3 if stream == "stdout" else 0)
    assert stream == "stderr" or "cannot write to stdout: Broken pipe" in errors
    assert mark in (cli.folder / "out" / "file").read_text()


def test_a_suite_does_not_start_where_it_cannot_write(cli):
    assert "Read-only file system" in cli.refusal("run", "--output-dir", "out", launcher=read_only(cli, "out"))
    done = cli("run", "--output-dir", "out", launcher=small_disk(cli, "out", is_full=True), exits=3)
    assert "cannot write 'out/perf.csv'" in done.stderr and "[1/1]" not in done.stderr


def test_rows_that_do_not_fit_are_printed_and_the_table_stays_whole(cli):
    cli("run")
    earlier = (cli.folder / "perf.csv").read_bytes()
    cli.write("models.json", [script_entry(cli, "m", LINE, tags=["x" * 100_000])])
    errors = cli("run", preexec_fn=size_limit(50_000), exits=3).stderr
    assert "perf.csv': File too large" in errors and ",77.5,rate," in errors
    assert (cli.folder / "perf.csv").read_bytes() == earlier and not list(cli.folder.rglob("*.part"))


def test_a_log_that_cannot_be_written_fails_its_run_only(cli):
    cli.write("models.json", [script_entry(cli, "loud", "head -c 1M /dev/zero"), script_entry(cli, "m", LINE)])
    errors = cli("run", preexec_fn=size_limit(50_000), exits=3).stderr
    assert "cannot write the log: File too large" in errors
    assert [row["status"] for row in perf_rows(cli)] == ["FAILURE", "SUCCESS"]


def fill_after_a_figure(cli):
    """Runs a script that fills the disk once its figure is in the log."""
    script = f"{LINE}; until grep -q rate '{cli.folder}/out/m.log'; do sleep 0.01; done; {fill(cli.folder / 'out')}"
    cli.write("models.json", [script_entry(cli, "m", script, timeout=60)])
    return cli("run", "--output-dir", "out", "--output", "summary.json", launcher=small_disk(cli, "out"), exits=3)


def test_a_disk_that_fills_during_a_suite_loses_no_figure(cli):
    errors = fill_after_a_figure(cli).stderr
    assert "'out/perf.csv': No space left on device" in errors and ",77.5,rate," in errors
    assert not list(cli.folder.rglob("*.part"))


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["plan", "--help"]])
def test_help_that_cannot_be_written_is_an_error(cli, words):
    with closed_pipe() as pipe, open("/dev/full", "wb") as full:
        for stdout in (pipe, full):
            assert "cannot write to stdout" in cli(*words, stdout=stdout, exits=3).stderr


@pytest.mark.parametrize(("command", "option"), [("compare", "--junit"), ("report", "--markdown")])
def test_one_output_that_fails_does_not_cost_the_next(cli, command, option):
    cli(*COMMANDS[command], "--output", "/dev/full", option, "next", exits=3)
    assert (cli.folder / "next").exists()


def test_a_disk_that_fills_during_a_suite_does_not_cost_a_summary_elsewhere(cli):
    fill_after_a_figure(cli)
    assert cli.read("summary.json")["runs"][0]["figures"][0]["performance"] == 77.5


def test_a_page_that_does_not_fit_is_named(cli):
    cli("run", "--output-dir", "out", "--tags", "m")
    shutil.move(cli.folder / "out" / "m.log", cli.folder)
    assert "cannot write 'out/perf.html':" in fill_after_a_figure(cli).stderr


def test_a_scripts_table_that_cannot_be_copied_keeps_its_figures(cli):
    script = f"printf 'model,performance,metric\\na,77.5,rate\\n' >r.csv; {fill(cli.folder / 'out')}"
    cli.write("models.json", [script_entry(cli, "m", script, multiple_results="r.csv")])
    errors = cli("run", "--output-dir", "out", launcher=small_disk(cli, "out"), exits=3).stderr
    assert ",77.5,rate," in errors and not (cli.folder / "out" / "m_results.csv").exists()


def test_a_folder_that_became_read_only_is_bad_input_too(cli):
    cli("run", "--output-dir", "out")
    assert "Read-only file system" in cli.refusal("run", "--output-dir", "out", launcher=read_only(cli, "out"))


def test_messages_for_a_closed_stderr_go_into_no_file(cli):
    cli("run", "--live-output", launcher=["sh", "-c", 'exec "$@" <&- 2>&-', "sh"])
    assert (cli.folder / "m.log").read_text() == "performance: 77.5 rate\n"
