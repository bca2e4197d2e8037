"""The margins on losses and gradient norms, and the old script's rule."""

import math
import random

import pytest
from compare_harness import FLAT, LOSSES, compare, divergence, failures, outcomes, result, scaled, script_file, state

TO_ZERO = [3 * math.exp(-step / 5) + 0.0172 for step in range(100)]


@pytest.mark.parametrize("options", [[], ["--final-loss-only"]])
@pytest.mark.parametrize("write", [result, script_file])
@pytest.mark.parametrize(("factor", "exits"), [(1.049, 0), (0.951, 0), (1.051, 1), (0.949, 1)])
def test_the_five_percent_rule(cli, write, factor, exits, options):
    found = compare(cli, write(LOSSES), write(scaled(LOSSES, factor)), *options, exits=exits)
    assert found["verdict"] == ["pass", "fail"][exits]
    assert found["final_loss_gap"] == pytest.approx(abs(factor - 1))


def test_threshold_and_window(cli):
    late = script_file(scaled(LOSSES, 1.2, [99]))
    assert compare(cli, script_file(LOSSES), late)["final_loss_gap"] == pytest.approx(0.02, rel=0.01)
    cli("compare", "a.json", "b.json", "--window", 2, exits=1)
    cli("compare", "a.json", "b.json", "--threshold", "1%", exits=1)
    assert "threshold" in cli.refusal("compare", "a.json", "b.json", "--threshold", "nan")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LOSSES, scaled(LOSSES, 10, range(3, 80))),
        (FLAT, scaled(FLAT, 1.04)),
        (TO_ZERO, scaled(TO_ZERO, 1.111)),
        (LOSSES, [math.nan, *LOSSES[1:]]),
        (LOSSES, [*LOSSES[:99], math.nan]),
        (LOSSES, LOSSES[:90]),
        (LOSSES, LOSSES[:6]),
    ],
)
def test_final_loss_only_is_the_old_scripts_rule(cli, first, second):
    a, b = (sum(losses[-10:]) / len(losses[-10:]) for losses in (first, second))
    exits = 0 if abs(a - b) / a < 0.05 else 1
    found = compare(cli, script_file(first), script_file(second), "--final-loss-only", exits=exits)
    assert found["final_loss_only"] and list(outcomes(found)) == ["Final loss"]


@pytest.mark.parametrize(
    ("candidate", "check", "place"),
    [
        (result(scaled(LOSSES, 10, range(6, 30))), "Trajectory", (6, "loss")),
        (result(scaled(LOSSES, 1.07, range(40, 60))), "Trajectory", (40, "loss")),
        (result(norms=scaled([1.0] * 100, 1.5, range(60, 100))), "Gradient norms", (60, "grad_norm")),
    ],
)
def test_every_check_counts_by_default(cli, candidate, check, place):
    found = compare(cli, result(), candidate, exits=1)
    assert (failures(found), divergence(found)) == ([check], place)


def test_a_window_cannot_hide_a_late_gap_in_a_short_curve(cli):
    losses = LOSSES[::13]
    assert failures(compare(cli, result(losses), result(scaled(losses, 1.3, [7])), exits=1)) == ["Trajectory"]


@pytest.mark.parametrize(
    ("candidate", "check"),
    [(result(scaled(LOSSES, 1.1, [40])), "Trajectory"), (result(norms=scaled([1.0] * 100, 6, [40])), "Gradient norms")],
)
def test_strict_also_judges_single_steps(cli, candidate, check):
    compare(cli, result(), candidate)
    found = compare(cli, result(), candidate, "--strict", exits=1)
    assert (failures(found), divergence(found)[0]) == ([check], 40)
    compare(cli, result(), candidate, "--strict", "--loss-margin", "20%", "--grad-margin", "60%")


@pytest.mark.parametrize(("factor", "options", "exits"), [(1.03, [], 0), (1.03, ["--strict"], 1), (1.06, [], 1)])
def test_the_held_out_loss(cli, factor, options, exits):
    runs = (state(evaluation={"eval_loss": loss}) for loss in (1.5, 1.5 * factor))
    assert failures(compare(cli, *runs, *options, exits=exits)) == ["Held-out loss"] * exits


def test_losses_near_zero_have_a_floor(cli):
    late = range(40, 100)
    near = result(scaled(TO_ZERO, 0.0191 / 0.0172, late), norms=scaled([1.0] * 100, 2, late))
    assert compare(cli, result(TO_ZERO), near, "--strict")["final_loss_gap"] == pytest.approx(0.11, abs=0.001)
    assert "Final loss" in failures(compare(cli, result(TO_ZERO), result(scaled(TO_ZERO, 3, late)), exits=1))


def test_near_zero_healthy_runs_stumble_on_different_batches(cli):
    compare(cli, result(scaled(TO_ZERO, 20, [50, 53, 95])), result(scaled(TO_ZERO, 20, [70, 75])))
    compare(cli, result(TO_ZERO), result(scaled(TO_ZERO, 100, [70])), exits=1)


def test_the_floor_does_not_swallow_a_loss_that_is_always_small(cli):
    small = scaled(LOSSES, 0.001)
    compare(cli, state(small), state(scaled(small, 1.5, range(50, 100))), exits=1)


def test_two_runs_of_the_old_script_pass_if_their_loss_fell(cli):
    def run(losses, seed):
        noise = random.Random(seed)
        return script_file([loss * noise.gauss(1, 0.015) for loss in losses])

    compare(cli, run(LOSSES, 1), run(LOSSES, 2))
    assert "--final-loss-only" in compare(cli, run(FLAT, 1), run(FLAT, 2), exits=4)["reason"]
    cli("compare", "a.json", "b.json", "--final-loss-only")


def test_a_failure_between_precisions_says_what_to_compare(cli):
    lagging = result(scaled(LOSSES, 1.27, range(3, 12)))
    reason = compare(cli, result(execution={"precision": "fp32"}), lagging, exits=1)["reason"]
    assert "precisions differ (fp32 against bf16)" in reason and "compare two bf16 runs" in reason
    assert "precision" not in compare(cli, result(), lagging, exits=1)["reason"]
