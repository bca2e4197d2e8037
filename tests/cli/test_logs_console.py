"""What a job prints is read as its tool means it, and a bad value in it is never dropped."""

import math
import statistics

import pytest
from log_harness import (
    LOSSES,
    POINTS,
    assert_identical,
    compare,
    megatron,
    mllog,
    mllog_line,
    table,
    torchtitan,
    warned,
)


def tracked(points, key):
    lines = [
        mllog_line("tracked_stats", {"train_step_time": 0.5, key: loss}, step=step - 1.0, samples_count=8.0 * step)
        for step, loss, _ in points
    ]
    return mllog_line("global_batch_size", 8) + "".join(lines)


def with_loss(loss, steps):
    return [(step, loss if step in steps else usual, norm) for step, usual, norm in POINTS]


@pytest.mark.parametrize("log", [torchtitan, megatron, mllog])
def test_no_break_spaces_lose_no_line(cli, log):
    assert_identical(compare(cli, log(POINTS), log(POINTS).replace(" ", "\u00a0", 200)))


def test_no_break_spaces_hide_no_early_end(cli):
    short = megatron(POINTS[:50]).replace("/ ", "\u00a0/ ")
    assert "it ends at step 50 of 100" in compare(cli, short, short + "\n", exits=4)["reason"]


@pytest.mark.parametrize("key", ["reduced_train_loss", "train_loss"])
def test_mlperf_losses_inside_tracked_stats(cli, key):
    assert_identical(compare(cli, mllog(POINTS), tracked(POINTS, key)))
    nan = compare(cli, mllog(POINTS), tracked(with_loss(math.nan, [24]), key), exits=1)
    assert "not finite at sample 192" in nan["reason"]
    spike = compare(cli, mllog(POINTS), tracked(with_loss(19.5, [14]), key), exits=1)
    assert (spike["points"], spike["first_divergence"]["step"]) == (100, 112)


def test_a_second_record_of_the_mlperf_loss_adds_only_its_nan(cli):
    assert_identical(compare(cli, mllog(POINTS), mllog(POINTS) + tracked(with_loss(9, [1, 50]), "train_loss")))
    uncounted = mllog(POINTS) + mllog_line("tracked_stats", {"train_loss": math.nan}, step=3)
    assert "not finite at sample 800" in compare(cli, mllog(POINTS), uncounted, exits=1)["reason"]


def test_a_damaged_mlperf_line_is_refused_if_it_holds_a_loss(cli):
    whole = mllog(POINTS)
    cut_short = mllog_line("train_loss", 2.0, samples_count=808)[:-20]
    assert_identical(compare(cli, whole, ':::MLLOG {"key": "se\n' + whole.replace("}\n", "} 5%|#\n") + cut_short))
    damaged = cli.write("b", mllog(with_loss(math.nan, [7])).replace("NaN", "nan"))
    assert "line 8: this MLLOG line holds a loss" in cli.refusal("compare", cli.write("a", whole), damaged)


def nemo(every, start=0):
    return "".join(
        f"Training epoch 0, iteration {step}/99 | lr: 0.0001 | global_step: {step} | reduced_train_loss: {loss}"
        + (f" | val_loss: {100 / (step - step % every)}\n" if step >= every else "\n")
        for step, loss in list(enumerate(LOSSES))[start:]
    )


def test_nemo_repeats_its_last_evaluation(cli):
    assert compare(cli, nemo(10), nemo(60))["worst_eval_loss_gap"] == 0
    evaluations = "step,val_loss\n" + "".join(f"{step},{100 / step}\n" for step in range(1, 91))
    script = nemo(10).replace("global_", "").replace("reduced_", "")
    for log, points in [(nemo(10), 9), (nemo(10, start=25), 7), (script, 9)]:
        result = compare(cli, evaluations, log)
        assert (result["points"], result["worst_eval_loss_gap"]) == (points, 0)


def test_a_resumed_nemo_log_counts_from_zero(cli):
    assert_identical(compare(cli, nemo(10), nemo(10, start=20)), 80)
    assert_identical(compare(cli, table(POINTS), nemo(10, start=20)), 80)


def by_epoch(form, points, first=1):
    header = "" if ":" in form else "epoch,step,loss\n"
    return header + "".join(form.format(first + (s - 1) // 25, first + (s - 1) % 25, x) + "\n" for s, x, _ in points)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("form", ["epoch: {} step: {} loss: {}", "Epoch [{}/4], step: {}/25, loss: {}", "{},{},{}"])
def test_steps_that_start_again_with_each_epoch(cli, form, first):
    assert_identical(compare(cli, table(POINTS), by_epoch(form, POINTS, first)))
    bad_first = [(step, 3 * loss if step <= 25 else loss, norm) for step, loss, norm in POINTS]
    result = compare(cli, table(POINTS), by_epoch(form, bad_first, first), exits=1)
    assert (result["points"], result["first_divergence"]["step"]) == (100, 1)
    assert not warned(result, "resumed")


@pytest.mark.parametrize("form", ["epoch: {} step: {} loss: {}", "{},{},{}"])
def test_the_length_of_a_sparsely_logged_epoch_is_not_guessed(cli, form):
    def every(interval, points=POINTS):
        return by_epoch(form, [point for point in points if ((point[0] - 1) % 25 + 1) % interval == 0])

    for other in [table(POINTS), every(1), every(5)]:
        for pair in [(other, every(10)), (every(10), other)]:
            assert "the length of an epoch is unknown" in compare(cli, *pair, exits=2)["reason"]
    assert_identical(compare(cli, every(10), every(10) + "\n"), 8)
    assert_identical(compare(cli, every(1), every(5)), 20)
    compare(cli, every(10), every(10, with_loss(9, range(51, 76))), exits=1)


def test_epochs_beside_a_resume_or_beside_steps_that_run_on(cli):
    form = "epoch: {} step: {} loss: {}"
    resumed = compare(cli, table(POINTS), by_epoch(form, with_loss(9, range(41, 61))[:60] + POINTS[40:]))
    assert_identical(resumed)
    assert warned(resumed, "resumed at step 41")
    assert_identical(compare(cli, table(POINTS), "".join(form.format(s // 25, s, x) + "\n" for s, x, _ in POINTS)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (by_epoch("epoch: {} step: {} loss: {}", POINTS[30:]), "epoch 1 is missing"),
        (torchtitan(with_loss(9, range(100)) + POINTS), "step 1 appears again with another value"),
        (torchtitan(with_loss(-2, range(101))), "LOG_RANK"),
    ],
    ids=["no first epoch", "two runs", "no last stage"],
)
def test_a_console_that_does_not_give_one_curve_is_refused(cli, text, cause):
    assert cause in cli.refusal("compare", cli.write("a", table(POINTS)), cli.write("b", text))


@pytest.mark.parametrize("word", ["-inf", "nan,", "-nan;", "inf.", "tensor(nan,", "'NaN'"])
def test_a_loss_that_is_not_finite_is_kept_however_it_is_written(cli, word):
    lines = "".join(f"step: {step}  loss: {word if step > 10 else loss}  lr: 1\n" for step, loss, _ in POINTS)
    assert "loss is not finite at step 11" in compare(cli, table(POINTS), lines, exits=1)["reason"]


def test_a_nan_that_ends_the_file_is_kept(cli):
    result = compare(cli, table(POINTS), torchtitan(POINTS[:99]) + "step: 100 loss: nan", exits=1)
    assert "not finite at step 100" in result["reason"]


@pytest.mark.parametrize("loss", [-0.25, -1])
def test_a_loss_that_turns_negative_is_kept(cli, loss):
    result = compare(cli, table(POINTS), torchtitan(with_loss(loss, range(61, 101))), exits=1)
    assert result["first_divergence"]["step"] == 61


def test_commas_between_fields(cli):
    result = compare(cli, table(POINTS), "".join(f"step: {s}, loss: {x}, lr: 1e-4\n" for s, x, _ in POINTS))
    assert_identical(result)
    assert result["candidate_final_loss"] == pytest.approx(statistics.mean(LOSSES[-10:]))


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        ("AssertionError: Rank 0: found NaN in local forward loss calculation", "loss is not finite at step 60"),
        (
            "RuntimeError: Rank 5, node n, device 5, iteration 63: Unexpected result inf "
            "(message='found Inf in local grad norm for bucket #0 in backward pass')",
            "gradient norm is not finite at step 63",
        ),
    ],
    ids=["loss", "gradient"],
)
def test_megatron_dies_of_a_nan(cli, error, fault):
    died = megatron(POINTS[:59]) + error + "\n"
    assert fault in compare(cli, table(POINTS), died, exits=1)["reason"]
    assert fault in compare(cli, table(POINTS), died + megatron(POINTS[50:]), exits=1)["reason"]


def test_megatrons_source_code_is_no_error(cli):
    source = "f'Rank {global_rank}: found NaN in local forward loss calculation. '\n"
    assert_identical(compare(cli, table(POINTS), source + megatron(POINTS)))


@pytest.mark.parametrize("write", [torchtitan, table, mllog])
def test_a_nan_before_a_resume_fails(cli, write):
    result = compare(cli, table(POINTS), write(with_loss(math.nan, [60])[:60] + POINTS[40:]), exits=1)
    assert f"not finite at {'sample 480' if write is mllog else 'step 60'}" in result["reason"]
