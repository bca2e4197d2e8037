"""A suite that is gated on its own history, and what `report` says of a history."""

import random
import re
from xml.etree import ElementTree

import pytest
from report_harness import learner, timed
from suite_harness import column, script_entry

GATED = ("--baseline", "perf.csv")


@pytest.fixture
def night(cli):
    """Runs a script that gives these figures, and returns its run."""
    cli.write("models.json", [script_entry(cli, "m", "cp ../../given.csv o.csv", multiple_results="o.csv")])

    def run(*figures, options=GATED, exits=0):
        rows = [f"a,tok/s,{size},{figure}" for size, figure in enumerate(figures)]
        cli.write("given.csv", "\n".join(["model,metric,size,performance", *rows]))
        return cli.json("run", *options, exits=exits)["runs"][0]

    return run


def test_a_regressed_run_never_joins_the_history(cli, night):
    night(100, 50, options=())
    night(101, 50)
    for _ in range(3):
        assert [figure["gate"] for figure in night(100, 40, exits=1)["figures"]] == ["pass", "regression"]
    for _ in range(2):
        assert night(100, exits=1)["lost_figures"]
    assert [figure["baseline"] for figure in night(100, 50)["figures"]] == [100.5, 50]
    assert column(cli, "gate") == ["", "", "pass", "pass", *["regression"] * 8, "pass", "pass"]
    assert all(re.fullmatch(r"20..-..-..T..:..:..Z", date) for date in column(cli, "started_at"))


def test_a_slow_slide_fails_and_so_does_a_fall_after_a_gain(night):
    night(100, options=())
    for figure in [98, 96, 94, 93]:
        night(figure)
    assert "the median of 5 runs" in night(91, exits=1)["figures"][0]["note"]
    for figure in [130, 130]:
        night(figure)
    night(100, exits=1)


@pytest.mark.parametrize("columns", ["test_duration,started_at,gate", "Test Duration,Started At,Gate"])
def test_nights_of_equal_duration_are_told_apart(cli, night, columns):
    rows = [
        f"m_a,tok/s,{figure},60,2026-03-0{day}T01:00:00Z,{gate}"
        for day, figure, gate in [(1, 104, ""), (2, 102, "pass"), (3, 98, "pass")]
    ]
    cli.write("past.csv", "\n".join([f"model,metric,performance,{columns}", *rows]))
    assert night(100, options=("--baseline", "past.csv"))["figures"][0]["baseline"] == 102


def test_an_ungated_run_starts_the_history_again(night):
    night(100, options=())
    night(100)
    night(80, options=())
    assert night(79)["figures"][0]["baseline"] == 80


def test_a_resumed_run_is_not_its_own_baseline(night):
    night(100, options=())
    night(97)
    resumed = night(97, options=(*GATED, "--resume"))
    assert resumed["resumed"] and resumed["figures"][0]["baseline"] == 100


def test_junit_has_a_case_for_each_figure(cli, night):
    night(100, 50, 10, options=())
    night(100, 40, options=(*GATED, "--junit", "suite.xml"), exits=1)
    suite = ElementTree.parse(cli.folder / "suite.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("3", "2", "0")
    cli.write("models.json", [script_entry(cli, "<broken>", "exit 7")])
    cli("run", "--junit", "suite.xml", exits=3)
    assert "exited with 7" in ElementTree.parse(cli.folder / "suite.xml").find(".//error").get("message")


def changes(cli, results):
    files = [cli.write(f"{i}.json", result) for i, result in enumerate(results)]
    page = cli("report", *random.Random(0).sample(files, len(files)), "--markdown", "-").stdout
    table = page.partition("When speed or learning changed")[2].strip().partition("\n\n")[0]
    return table.splitlines()[2:]


@pytest.mark.parametrize("seed", range(5))
def test_the_report_names_the_night_on_which_the_speed_changed(cli, seed):
    draw = random.Random(seed)
    noise = [draw.gauss(1, 0.01) for _ in range(28)]
    assert changes(cli, [timed("h100", 1000 * factor, day=day + 1) for day, factor in enumerate(noise)]) == []
    nights = [
        timed(
            "h100",
            (920 if day >= 17 else 1000) * factor,
            day=day,
            environment={"driver": "560" if day >= 17 else "550"},
        )
        for day, factor in enumerate(noise, 1)
    ]
    [row] = changes(cli, nights)
    assert "2026-03-17" in row and "Speed fell by" in row and "driver from 550 to 560" in row


def test_the_report_names_the_nights_on_which_learning_changed(cli):
    def one(day):
        is_wrong = day in (4, 5)
        return learner(
            "h100", 1.2 if is_wrong else 1, day=day, environment={"commit": "b" if is_wrong else "a", "host": f"h{day}"}
        )

    back, first = changes(cli, [one(day) for day in range(1, 8)])
    assert "2026-03-04" in first and "Learning changed" in first and "commit from a to b; another host" in first
    assert "2026-03-06" in back and "as in the first run again" in back
