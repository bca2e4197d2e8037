"""`run --baseline`: the gate."""

import pytest
from suite_harness import column, script_entry

HEADER = "model,performance,metric,status\n"


def one_figure(cli, figure):
    cli.write("models.json", [script_entry(cli, "m", f"echo performance: {figure} tokens_per_second")])


def test_the_gate_follows_the_metric(cli):
    cases = [
        ("tokens_per_second", 200, 190, "pass", "-0.05"),
        ("tokens_per_second", 200, 189.9, "regression", "-0.0505"),
        ("tokens_per_second", 200, 400, "pass", "1"),
        ("latency_ms", 200, 100, "pass", "-0.5"),
        ("latency_ms", 200, 220, "regression", "0.1"),
        ("latency_ms", 0, 1, "regression", ""),
        ("final_loss", 2, 1, "regression", "-0.5"),
        ("final_loss", 2, 3, "regression", "0.5"),
        ("reward", -2, -1, "pass", "0.5"),
        ("reward", -2, -3, "regression", "-0.5"),
    ]
    entries, baseline = [], HEADER
    for i, (metric, before, now, _, _) in enumerate(cases):
        entries.append(script_entry(cli, f"m{i}", f"echo performance: {now} {metric}", better={"reward": "higher"}))
        baseline += f"m{i},7,{metric},SUCCESS\nm{i},{before},{metric},SUCCESS\nm{i},9,{metric},FAILURE\n"
    cli.write("models.json", entries)
    runs = cli.json("run", "--baseline", cli.write("base.csv", baseline), exits=1)["runs"]
    gates = [run["figures"][0]["gate"] for run in runs]
    assert list(zip(gates, column(cli, "relative_change"), strict=True)) == [case[3:] for case in cases]


def test_a_resumed_figure_is_judged_too(cli):
    one_figure(cli, 90)
    cli.write("base.csv", "model;performance;metric\r\nm;100,5;tokens_per_second\r\n".encode("utf-16"))
    cli("run", "--baseline", "base.csv", "--max-regression", "11%")
    (run,) = cli.json("run", "--baseline", "base.csv", "--resume", exits=1)["runs"]
    assert run["resumed"] and run["figures"][0]["relative_change"] == pytest.approx(90 / 100.5 - 1)


def test_a_gate_that_could_not_fail_is_refused(cli):
    one_figure(cli, 90)
    cli("run")
    assert "this very run" in cli("run", "--baseline", "./perf.csv", "--resume", exits=4).stdout
    assert "needs a --baseline" in cli.refusal("run", "--max-regression", "0.1")
    (cli.folder / "perf.csv").rename(cli.folder / "base.csv")
    assert "fraction below 1" in cli.refusal("run", "--baseline", "base.csv", "--max-regression", "5")
    for override, cause in (("m:size=2", "args"), ("m:n_gpus=2", "n_gpus")):
        assert f"the baseline's {cause}" in cli("run", "--baseline", "base.csv", "--tags", override, exits=2).stdout
    for row, cause in (("m,,rate,FAILURE", "no successful row"), ('m,"1,234",rate,SUCCESS', "plain number")):
        assert cause in cli.refusal("run", "--baseline", cli.write("base.csv", HEADER + row))
    grouped = cli.write("base.csv", "model;performance;metric\nm;1.234;tokens_per_second\nn;2,5;rate")
    assert "'1.234' is ambiguous" in cli.refusal("run", "--baseline", grouped)
    cli.write("base.csv", HEADER + "other,1,tokens_per_second,SUCCESS")
    assert "NOT COMPARABLE" in cli("run", "--baseline", "base.csv", exits=2).stdout


def test_rows_of_one_name_are_told_apart_and_none_may_vanish(cli):
    cli.write("models.json", [script_entry(cli, "m", "cp ../../given.csv o.csv", multiple_results="o.csv")])

    def run(*rows, exits=0, options=("--baseline", "base.csv")):
        cli.write("given.csv", "\n".join(["model,metric,tp,performance,watts", *(f"a,tok/s,{row}" for row in rows)]))
        return cli.json("run", *options, exits=exits)["runs"][0]

    run("1,1,1", "2,1,1", "8,1,1", options=())
    run("1,100,500", "8,600,700", options=())
    (cli.folder / "perf.csv").rename(cli.folder / "base.csv")
    assert [figure["baseline"] for figure in run("8,600,701", "1,100,501")["figures"]] == [600, 100]
    assert [figure["gate"] for figure in run("1,100,1", "8,500,1", exits=1)["figures"]] == ["pass", "regression"]
    assert run("8,600,700", exits=1)["lost_figures"] == ["m_a (tok/s)"]
