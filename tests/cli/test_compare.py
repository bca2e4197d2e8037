"""`compare` on result files, written here so that the right answer is known."""

import json
import math
import statistics
from xml.etree import ElementTree

import pytest

LOSSES = [1 + 5 * math.exp(-step / 15) for step in range(100)]


def result(losses=LOSSES, norms=None, seed=42, **fields):
    return {
        "schema": "accelbench.result/1",
        "kind": "convergence",
        "status": "complete",
        "accelerator": "cpu",
        "workload": {"model": {"name": "tiny", "layers": 2}, "seq_len": 2048, "seed": seed, "digest": f"of {seed}"},
        "execution": {"precision": "bf16"},
        "environment": {"driver": "1"},
        "loss_trajectory": losses,
        "grad_norm_trajectory": norms or [1.0] * len(losses),
        **fields,
    }


def script_file(losses):
    return {
        "accelerator": "h100",
        "final_loss": losses[-1],
        "mean_loss": sum(losses) / len(losses),
        "loss_trajectory": losses,
    }


def speed(rates, **fields):
    median = statistics.median(rates)
    rates = {
        "tokens_per_sec_per_accelerator": median,
        "samples_per_sec_per_accelerator": median / 2048,
        "replicates": {"tokens_per_sec_per_accelerator": rates},
    }
    return result(kind="throughput", throughput=rates, **fields)


def scaled(values, factor, steps=range(1000)):
    return [value * factor if step in steps else value for step, value in enumerate(values)]


def compare(cli, reference, candidate, *options, exits=0):
    return cli.json("compare", cli.write("a.json", reference), cli.write("b.json", candidate), *options, exits=exits)


def outcomes(comparison):
    return {check["name"]: check["outcome"] for check in comparison["checks"]}


@pytest.mark.parametrize("write", [result, script_file])
@pytest.mark.parametrize(("factor", "exits"), [(1.049, 0), (0.951, 0), (1.051, 1), (0.949, 1)])
def test_the_five_percent_rule(cli, write, factor, exits):
    found = compare(cli, write(LOSSES), write(scaled(LOSSES, factor)), exits=exits)
    assert found["verdict"] == ["pass", "fail"][exits]
    assert found["final_loss_gap"] == pytest.approx(abs(factor - 1))


def test_threshold_and_window(cli):
    late = script_file(scaled([2.0] * 100, 1.2, [99]))
    assert compare(cli, script_file([2.0] * 100), late)["final_loss_gap"] == pytest.approx(0.02)
    cli("compare", "a.json", "b.json", "--window", 2, exits=1)
    cli("compare", "a.json", "b.json", "--threshold", "1%", exits=1)
    assert "threshold" in cli.refusal("compare", "a.json", "b.json", "--threshold", "nan")


@pytest.mark.parametrize("bad", [math.nan, math.inf, None])
def test_a_value_that_is_not_finite_fails_anywhere(cli, bad):
    broken = {"loss_trajectory": [*LOSSES[:7], bad, *LOSSES[8:]]}
    assert compare(cli, script_file(LOSSES), broken, exits=1)["first_divergence"]["step"] == 7
    cli("compare", "b.json", "a.json", exits=1)
    cli("compare", "b.json", "b.json", exits=1)


def test_divergence_fails_whatever_the_length(cli):
    assert compare(cli, result(), result(LOSSES[:20], status="diverged"), exits=1)["verdict"] == "fail"


@pytest.mark.parametrize(
    ("reference", "candidate", "field"),
    [
        (result(), result(seed=1), "workload.seed"),
        (script_file(LOSSES), script_file(LOSSES[:50]), "loss_trajectory"),
        (result(), result(status="interrupted"), "status"),
        (result(), speed([1, 2, 3]), "kind"),
        (speed([1, 2]), speed([1, 2], workload={**result()["workload"], "seq_len": 64}), "workload.seq_len"),
    ],
)
def test_a_refusal_names_the_field(cli, reference, candidate, field):
    found = compare(cli, reference, candidate, exits=2)
    assert found["verdict"] == "not_comparable" and field in found["reason"]


@pytest.mark.parametrize(
    ("candidate", "check", "divergence"),
    [
        (result(scaled(LOSSES, 1.1, [40])), "Trajectory", (40, "loss")),
        (result(norms=scaled([1.0] * 100, 1.5, range(60, 100))), "Gradient norms", (60, "grad_norm")),
    ],
)
def test_strict_findings_are_warnings_otherwise(cli, candidate, check, divergence):
    assert outcomes(compare(cli, result(), candidate))[check] == "warning"
    found = compare(cli, result(), candidate, "--strict", exits=1)
    assert outcomes(found)[check] == "fail"
    assert (found["first_divergence"]["step"], found["first_divergence"]["quantity"]) == divergence
    compare(cli, result(), candidate, "--strict", "--loss-margin", "20%", "--grad-margin", "60%")


def test_a_reference_that_did_not_learn_is_inconclusive(cli):
    flat = result([6 - step / 1000 for step in range(100)])
    assert compare(cli, flat, flat, "--strict", exits=4)["verdict"] == "inconclusive"
    assert outcomes(compare(cli, flat, flat))["Learning"] == "warning"


def test_speed_ratio_and_its_gate(cli):
    slower = speed([89, 90, 92], execution={"precision": "fp32"})
    found = compare(cli, speed([99, 100, 101]), slower)
    assert found["speed_ratio"] == pytest.approx(0.9)
    assert found["speed_ratio_interval"]["low"] < 0.9 < found["speed_ratio_interval"]["high"] < 1
    assert "precision" in found["checks"][1]["detail"]
    cli("compare", "a.json", "b.json", "--max-slowdown", "5%", exits=1)
    cli("compare", "a.json", "b.json", "--max-slowdown", "0.1")


def test_tuning_on_one_side_only_is_a_warning(cli):
    plain, tuned = speed([99, 100, 101]), speed([99, 100, 101], execution={"tune": True})
    by_variable = plain | {"environment": {"variables": {"PYTORCH_TUNABLEOP_ENABLED": "1"}}}
    for first, second, warns in [(plain, tuned, True), (by_variable, plain, True), (tuned, by_variable, False)]:
        assert any("--tune" in warning for warning in compare(cli, first, second)["warnings"]) == warns


def test_a_gate_that_would_do_nothing_is_refused(cli):
    compare(cli, result(), result())
    assert "max-slowdown" in cli.refusal("compare", "a.json", "b.json", "--max-slowdown", "5%")


def compare_sets(cli, baseline, candidate, *options, exits=0, first_seeds=(0, 100)):
    """Each run is one value: its loss at every step."""
    files = [
        [cli.write(f"{side}{i}.json", result([loss] * 3, seed=first + i)) for i, loss in enumerate(losses)]
        for side, losses, first in zip("ab", [baseline, candidate], first_seeds, strict=True)
    ]
    return cli.json("compare", "--baseline", *files[0], "--candidate", *files[1], *options, exits=exits)


def test_seeds_that_differ_significantly_can_be_equivalent(cli):
    point = compare_sets(cli, [0.999, 1.0, 1.001], [1.003, 1.004, 1.005])["loss_points"][0]
    # Student's t at 95% with 4 degrees of freedom, from a printed table.
    half_width = 2.1318 * 0.001 * math.sqrt(2 / 3)
    assert (point["gap_low"], point["gap_high"]) == pytest.approx((0.004 - half_width, 0.004 + half_width), rel=1e-4)
    compare_sets(cli, [0.999, 1.0, 1.001], [1.003, 1.004, 1.005], "--margin", "0.5%", exits=1)


def test_seeds_too_noisy_to_differ_are_not_thereby_equivalent(cli):
    noisy = [0.9, 1.0, 1.1], [0.901, 1.002, 1.101]
    assert "not shown equivalent" in compare_sets(cli, *noisy, exits=1)["reason"]
    assert compare_sets(cli, *noisy, first_seeds=(0, 0))["paired"]


def test_sets_of_results_need_one_length(cli):
    files = [cli.write(f"{seed}.json", result([1 + seed / 1e4] * (9 if seed else 3), seed=seed)) for seed in range(4)]
    assert "loss_trajectory" in cli.refusal("compare", "--baseline", *files[:2], "--candidate", *files[2:])


def test_copies_of_one_run_are_no_set(cli):
    assert "seed of its own" in compare_sets(cli, [1.0, 1.0], [1.0, 1.001], exits=2)["reason"]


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
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == ["Final loss"]
    assert suite.get("failures") == "1"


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
