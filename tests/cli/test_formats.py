"""Stored files open whole in every command that reads them, and give the figures that they gave when written."""

import csv
import re
import shutil

import pytest
from formats import STORED, lost_keys, stored
from suite_harness import perf_rows

# Each stored output, with the command that wrote it from the other stored files, and that command's exit code.
OUTPUTS = {
    "compare-convergence.json": ("compare convergence.json convergence-bf16.json --strict", 0),
    "compare-fault.json": ("compare convergence.json convergence-fault.json --strict", 1),
    "compare-lora.json": ("compare lora.json lora-two-ranks.json --threshold 0.01", 0),
    "compare-throughput.json": ("compare throughput.json throughput-fp32.json", 0),
    "compare-profiles.json": ("compare profile.json profile-reference.json", 0),
    "plan.json": ("plan --accelerator h100 --model llama2-7b --devices 8 --claim 3", 0),
    "projection.json": ("plan --slices slice-1.json slice-3.json --devices 2 --bandwidth 10", 0),
    "cost.json": ("cost --config offers.json", 0),
    "cost-projected.json": ("cost --config offers-projected.json", 0),
    "cost-script.json": ("cost --config script-config.json", 0),
    "discover.json": ("discover --models models.json", 0),
}
# The formulas of these figures have been improved since. test_plan_pins.py holds the memory plan.
REVISED = re.compile(r"interval\.|\.memory\.|lora\.json\.worst_grad_norm_gap")
TIMED = ["throughput.json", "throughput-fp32.json", "two-ranks.json", "profile.json", "slice-1.json"]
TRAINED = ["convergence.json", "convergence-bf16.json", "lora.json", "lora-two-ranks.json"]


@pytest.fixture(autouse=True)
def files(cli):
    shutil.copytree(STORED, cli.folder, dirs_exist_ok=True)


def figures(value, path=""):
    """Every number, truth value and verdict in a document, by its path."""
    if isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value)
        return {name: found for key, child in children for name, found in figures(child, f"{path}.{key}").items()}
    is_figure = isinstance(value, int | float) or path.endswith((".verdict", ".recommended", ".operation", ".schema"))
    return {path: value} if is_figure else {}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_command_writes_the_keys_and_figures_that_it_did(cli, name):
    command, exits = OUTPUTS[name]
    found = cli.json(*command.split(), exits=exits)
    assert lost_keys(name, found) == []
    written = figures(found)
    for path, figure in figures(stored(name)).items():
        if REVISED.search(f"{name}{path}"):
            assert path in written
        else:
            assert written.get(path) == (pytest.approx(figure, rel=1e-9) if isinstance(figure, float) else figure), path


@pytest.mark.parametrize("name", TRAINED)
def test_every_check_finds_what_it_needs_in_a_convergence_result(cli, name):
    found = cli.json("compare", "--strict", name, cli.write("copy.json", stored(name)))
    outcomes = {check["name"]: check["outcome"] for check in found["checks"]}
    assert {outcomes[name] for name in ["Fingerprint", "Trajectory", "Gradient norms", "Held-out loss"]} == {"pass"}
    assert found["points"] == len(stored(name)["loss_trajectory"]) and not found["warnings"]


@pytest.mark.parametrize("name", TIMED)
def test_cost_and_report_take_the_speed_of_a_throughput_result(cli, name):
    result = stored(name)
    rate, model = result["throughput"]["tokens_per_sec_per_accelerator"], result["workload"]["model"]
    config = {"training_tokens": 1e9, "offers": [{"name": "a", "result": name, "pricing": {"hourly_cost": 1}}]}
    config |= {"layers": model["layers"]} if model["slice"] else {}
    [offer] = cli.json("cost", "--config", cli.write("config.json", config))["offers"]
    assert offer["throughput"]["tokens_per_sec_per_accelerator"] == pytest.approx(rate, rel=1e-12)
    assert offer["devices"] == result["execution"]["ranks"] and offer["total_cost_interval"]
    assert f"{rate:,.0f}" in cli("report", name, "--markdown", "-").stdout


def test_report_takes_the_verdict_of_convergence_results(cli):
    assert "learns the same" in cli("report", "convergence.json", "convergence-bf16.json", "--markdown", "-").stdout
    page = cli("report", "convergence.json", "convergence-fault.json", "--markdown", "-").stdout
    assert "does not learn the same" in page and "layer 0, rope" in page


@pytest.mark.parametrize("name", ["compare-convergence.json", "compare-fault.json"])
def test_report_shows_a_stored_comparison(cli, name):
    page = cli("report", name, "--markdown", "-").stdout
    assert f"| {stored(name)['verdict']} |" in page.lower() and stored(name)["reason"] in page


@pytest.mark.parametrize("name", ["cost.json", "cost-projected.json", "cost-script.json"])
def test_report_shows_a_stored_cost_report(cli, name):
    page = cli("report", name, "--markdown", "-").stdout
    assert all(f"${offer['total_cost']:,.0f}" in page for offer in stored(name)["offers"])


def test_cost_heeds_a_stored_failure(cli):
    found = cli.json("cost", "--config", "offers.json", "--convergence", "compare-fault.json", exits=1)
    assert (found["convergence"]["verdict"], found["recommended"]) == ("fail", None)


def test_a_stored_table_is_a_baseline_and_takes_more_rows(cli):
    before = perf_rows(cli, "suite/perf.csv")
    shutil.copytree(cli.folder / "suite", cli.folder / "good")
    found = cli.json("run", "--tags", "script", "--output-dir", "suite", "--baseline", "good/perf.csv")
    assert lost_keys("run-script.json", found) == []
    assert found["runs"][0]["figures"][0]["gate"] == stored("run-script.json")["runs"][0]["figures"][0]["gate"]
    after = perf_rows(cli, "suite/perf.csv")
    assert after[:-1] == [row | {"started_at": "", "gate": ""} for row in before]
    assert after[-1]["performance"] == "1250.5"


def test_a_new_table_has_the_stored_columns(cli):
    cli("run", "--tags", "script")
    new, old = (
        next(csv.reader((cli.folder / name).read_text().splitlines())) for name in ["perf.csv", "suite/perf.csv"]
    )
    assert new == [*old, "started_at", "gate"]
