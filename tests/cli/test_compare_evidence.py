"""The checks beside the curves' margins: soundness, length, the first step, the fingerprint and scores."""

import math

import pytest
from compare_harness import (
    FLAT,
    LOSSES,
    compare,
    divergence,
    failures,
    fingerprint,
    outcomes,
    result,
    scaled,
    script_file,
    state,
)
from log_harness import POINTS, megatron, mllog_line, table


@pytest.mark.parametrize("bad", [math.nan, math.inf, None])
def test_a_loss_that_is_not_finite_fails_anywhere(cli, bad):
    broken = {"loss_trajectory": [*LOSSES[:7], bad, *LOSSES[8:]]}
    assert divergence(compare(cli, script_file(LOSSES), broken, exits=1)) == (7, "loss")
    cli("compare", "b.json", "a.json", exits=1)
    compare(cli, broken, broken, exits=1)


@pytest.mark.parametrize("options", [[], ["--final-loss-only"], ["--steps", 10]])
def test_divergence_fails_whatever_the_length(cli, options):
    compare(cli, result(), result(LOSSES[:90], status="diverged"), *options, exits=1)


@pytest.mark.parametrize(("factor", "words"), [(0, "exactly 0 from step 21"), (-1, "negative from step 21")])
def test_a_loss_that_no_training_gives_fails_even_on_both_sides(cli, factor, words):
    broken = state(scaled(LOSSES, factor, range(20, 100)))
    found = compare(cli, broken, broken, exits=1)
    assert words in found["reason"] and divergence(found) == (21, "loss")


def test_a_loss_that_rounds_to_zero_is_sound(cli):
    rounded = state([round(3 * math.exp(-step / 5), 4) for step in range(100)])
    compare(cli, rounded, rounded, "--strict")


@pytest.mark.parametrize(
    ("steps", "exits"), [([0, 1], 0), ([0, 1, 50], 0), ([50], 1), ([0, 98, 99], 1), (range(40), 1)]
)
def test_gradient_norms_may_overflow_only_for_a_moment(cli, steps, exits):
    found = compare(cli, state(), state(norms=scaled([1.0] * 100, math.nan, steps)), "--strict", exits=exits)
    assert any("skips a step" in warning for warning in found["warnings"]) == (exits == 0)
    compare(cli, result(), result(norms=scaled([1.0] * 100, math.nan, steps)), exits=1)


def mlperf(losses, status, offset=0):
    points = [mllog_line("eval_accuracy", loss, samples_count=80 * i + offset) for i, loss in enumerate(losses, 1)]
    return mllog_line("global_batch_size", 8) + "".join(points) + mllog_line("run_stop", None, status=status)


@pytest.mark.parametrize(
    ("whole", "short", "steps"),
    [
        (script_file(LOSSES), script_file(LOSSES[:50]), 50),
        (script_file(LOSSES), script_file(LOSSES[:99]), 99),
        (result(), result(LOSSES[:50], status="interrupted"), 50),
        (table(POINTS[:50]), megatron(POINTS[:50]), 50),
        (state(LOSSES[:50]), state(LOSSES[:50], global_step=50, max_steps=100), 50),
        (mlperf([3, 2, 1], "success"), mlperf([3, 2, 1], "aborted"), 30),
    ],
)
def test_a_run_that_stops_early_is_inconclusive(cli, whole, short, steps):
    reason = compare(cli, whole, short, exits=4)["reason"]
    assert "b.json stops early" in reason and f"--steps {steps}" in reason
    cli("compare", "--strict", "b.json", "a.json", exits=4)
    assert f"the first {steps} steps" in compare(cli, whole, short, "--steps", steps)["reason"]
    cli("compare", "a.json", "b.json", "--steps", steps + 20, exits=4)


def test_a_short_run_can_still_fail_and_steps_leaves_out_the_rest(cli):
    compare(cli, result(), result(scaled(LOSSES[:50], 1.2, range(30, 50))), exits=1)
    cli("compare", "a.json", "b.json", "--steps", 30)


def test_a_coarser_log_or_a_target_is_no_early_end(cli):
    compare(cli, table(POINTS[:95]), table(POINTS[9:95:10]))
    compare(cli, mlperf([3, 2, 1, 0.9], "success"), mlperf([3, 2, 1], "success"))


def test_evaluations_stamped_one_batch_early_are_paired(cli):
    found = compare(cli, mlperf([4, 3, 2, 1], "success"), mlperf([4, 3, 2, 1], "success", offset=-8), "--strict")
    assert (found["points"], found["final_loss_gap"], found["reason"].count("only over")) == (4, 0, 0)
    assert any("one global batch earlier" in warning for warning in found["warnings"])


def test_another_first_loss_points_to_weights_data_or_the_forward_pass(cli):
    cause = "the weights, the data or the forward pass differ"
    far = compare(cli, state(), state(scaled(LOSSES, 1.3, [0])), exits=1)
    assert cause in far["reason"] and divergence(far) == (1, "loss")
    near = state([3.937, *LOSSES[1:]], norms=[1.2] + [1.0] * 99)
    assert any(cause in warning for warning in compare(cli, state([3.987, *LOSSES[1:]]), near)["warnings"])
    strict = cli.json("compare", "--strict", "a.json", "b.json", exits=1)
    assert cause in strict["reason"] and failures(strict) == ["First step"]


def test_bf16_rounding_of_a_first_loss_is_no_other_forward_pass(cli):
    runs = (state([first, *scaled(LOSSES, 2 / LOSSES[0])[1:]]) for first in (2.0257, 2.0465))
    assert not any("first loss" in warning for warning in compare(cli, *runs, "--strict")["warnings"])


@pytest.mark.parametrize(("norm", "exits"), [(1.160, 1), (1.6, 1), (1.32, 0)])
def test_the_same_first_loss_with_another_norm_points_to_the_backward_pass(cli, norm, exits):
    found = compare(cli, state(norms=[1.349] + [1.0] * 99), state(norms=[norm] + [1.0] * 99), exits=exits)
    assert ("backward pass" in found["reason"]) == (exits == 1)


def test_a_mean_of_several_steps_is_not_the_first_step(cli):
    means = {"log_history": [{"step": 10 * i, "loss": loss} for i, loss in enumerate(LOSSES, 1)]}
    assert outcomes(compare(cli, means, means))["First step"] == "skipped"


@pytest.mark.parametrize("unread", [None, {"version": 99}, fingerprint() | {"update": []}])
def test_our_results_need_their_fingerprints(cli, unread):
    assert outcomes(compare(cli, result(), result(fingerprint=unread), exits=4))["Fingerprint"] == "inconclusive"
    cli("compare", "--strict", "b.json", "a.json", exits=4)
    assert outcomes(compare(cli, script_file(LOSSES), result(fingerprint=unread)))["Fingerprint"] == "skipped"


@pytest.mark.parametrize(
    ("weights", "precision", "operation", "norm", "isolated", "exits"),
    [
        ("file", "bf16", "attention.k", 2, True, 0),
        ("file", "bf16", "attention.k", 2, False, 4),
        ("file", "bf16", "attention.k", 1.1, False, 0),
        ("file", "bf16", "attention.k", 0, True, 1),
        ("file", "bf16", "attention.k", 20, False, 1),
        ("file", "bf16", "loss", 0.5, True, 1),
        ("file", "fp32", "attention.k", 1.001, True, 0),
        ("file", "fp32", "attention.k", 1.01, True, 1),
        ("seeded", "fp32", "attention.k", 1.001, True, 1),
        ("seeded", "bf16", "attention.k", 2, True, 1),
    ],
)
def test_a_trained_models_gradients_are_judged_in_isolation(cli, weights, precision, operation, norm, isolated, exits):
    def run(size):
        made = result(execution={"precision": precision})
        made["workload"]["weights"] = {"kind": weights}
        made["fingerprint"]["backward"] = [{"layer": 0, operation: f"{size} 1 2 3 4 5 6"}]
        made["isolated_fingerprint"] = {"version": 1, "backward": [{"layer": 0, operation: "1 " * 17}]}
        return made | ({} if isolated else {"isolated_fingerprint": None})

    found = compare(cli, run(1), run(norm), exits=exits)
    assert outcomes(found)["Fingerprint"] == {0: "pass", 1: "fail", 4: "inconclusive"}[exits]


def test_only_a_fingerprint_vouches_for_a_flat_curve(cli):
    compare(cli, result(FLAT), result(FLAT))
    assert failures(compare(cli, result(FLAT), result(FLAT, fingerprint=fingerprint("0 0 0 0 0 0 0")), exits=1)) == [
        "Fingerprint"
    ]
    before_any_update = result(FLAT, fingerprint=fingerprint() | {"update": []})
    frozen = result(FLAT, fingerprint=fingerprint("0 0 0 0 0 0 0"))
    for run in (before_any_update, frozen, state(FLAT)):
        assert outcomes(compare(cli, run, run, exits=4))["Learning"] == "inconclusive"


@pytest.mark.parametrize(
    ("name", "first", "second", "outcome"),
    [
        ("eval_bleu", 81.2, 12.0, "fail"),
        ("eval_bleu", 81.2, 78.0, "pass"),
        ("eval_bleu", 12.0, 81.2, "pass"),
        ("eval_bleu", 81.2, math.nan, "fail"),
        ("eval_rougeL", 0.5, 0.4, "fail"),
        ("eval_mean_token_accuracy", 0.9, 0.8, "fail"),
        ("eval_wer", 0.2, 0.3, "fail"),
        ("eval_wer", 0.3, 0.2, "pass"),
        ("eval_gen_len", 30, 10, "skipped"),
    ],
)
def test_a_score_fails_if_it_is_worse_in_its_known_direction(cli, name, first, second, outcome):
    runs = (state(evaluation={"eval_loss": 1, name: score}) for score in (first, second))
    found = compare(cli, *runs, exits=int(outcome == "fail"))
    assert outcomes(found)["Scores"] == outcome and (name.lower() in found["reason"]) == (outcome == "fail")
