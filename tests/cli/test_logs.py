"""`compare` on other tools' logs."""

import json
import math
import statistics

import pytest
from log_harness import (
    FORMATS,
    LOSSES,
    POINTS,
    assert_identical,
    averaged,
    compare,
    megatron,
    megatron_line,
    mllog,
    mllog_line,
    table,
    torchtitan,
    trainer_state,
    warned,
)


@pytest.mark.parametrize("write", FORMATS)
def test_each_format_gives_its_losses(cli, write):
    result = compare(cli, table(POINTS), write(POINTS))
    assert_identical(result)
    assert result["candidate_final_loss"] == pytest.approx(statistics.mean(LOSSES[-10:]))
    assert warned(result, "could not verify")


@pytest.mark.parametrize("write", FORMATS)
def test_a_spike_midway_fails_strict_at_its_step(cli, write):
    spiked = [(step, loss * 1.1 if step == 40 else loss, norm) for step, loss, norm in POINTS]
    result = compare(cli, table(POINTS), write(spiked), exits=1)
    assert result["first_divergence"]["step"] == 40
    assert cli.json("compare", "a", "b")["verdict"] == "pass"


@pytest.mark.parametrize("write", [torchtitan, megatron, trainer_state, table])
def test_a_nan_norm_beside_a_finite_loss_fails(cli, write):
    broken = [(step, loss, math.nan if step == 33 else norm) for step, loss, norm in POINTS]
    reason = compare(cli, write(POINTS), write(broken), exits=1)["reason"]
    assert "gradient norm is not finite at step 33, beside a finite loss" in reason


@pytest.mark.parametrize("write", FORMATS)
def test_a_nan_loss_fails(cli, write):
    result = compare(cli, write(POINTS), write([*POINTS[:-1], (100, math.nan, 1.0)]), exits=1)
    assert "loss is not finite" in result["reason"]


SAVED = {
    "bom": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
}


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("save", SAVED)
def test_how_a_file_was_saved_does_not_matter(cli, write, save):
    assert_identical(compare(cli, table(POINTS), SAVED[save](write(POINTS))))


@pytest.mark.parametrize(
    "text",
    [
        table(POINTS, ";", ","),
        table(POINTS, "\t", ","),
        "sep=;\nLoss by step, second try;;\n;;\n" + table(POINTS, ";") + ";;\n",
        "Best at global_step: 90 | reduced_train_loss: 2.5\n" + table(POINTS),
        table(POINTS, ", ").upper(),
        table(POINTS[::-1]),
        table(POINTS[:50]) + table(POINTS[50:]),
        "# " + table(POINTS, "  "),
        "step,loss,note\n" + "".join(f'{s}.0,"{str(x).replace(".", ",")}","a ""b"",\nc"\n' for s, x, _ in POINTS),
    ],
    ids=["semicolons", "tabs", "titles", "a line of NeMo's", "capitals", "descending", "joined", "spaces", "quotes"],
)
def test_spreadsheet_forms_give_the_clean_result(cli, text):
    assert_identical(compare(cli, table(POINTS), text))


@pytest.mark.parametrize("row", ['"{},000",{}.5', "{}.000;{},5", "{} 000;{},5"])
def test_steps_with_grouped_thousands(cli, row):
    header = "step;loss\n" if ";" in row else "step,loss\n"
    grouped = header + "\n".join(row.format(step, 9 - step) for step in range(1, 5))
    assert_identical(compare(cli, table([(1000 * step, 9.5 - step, 1) for step in range(1, 5)]), grouped), 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("hello\nworld\n", "found no losses"),
        (b"PK\x03\x04rest", "save it as CSV"),
        (table(POINTS, ",", ","), "decimal commas need semicolons"),
        ("step,loss\n1,2.5\n2,oops\n", "line 3: 'loss' is 'oops'"),
        ("step,loss\n1,2.5\n1.5,2.4\n", "line 3: 'step' is '1.5'"),
        ('step,loss,note\n1,2.5,x\n2,2.4,"x\n3,2.3,y\n', "line 3: a quote is never closed"),
        ("epoch,loss\n1,2.5\n2,2.4\n", "no column is named step"),
        ("step,ce\n1,2.5\n", "'ce'"),
        ("run,step,loss\na,1,2.5\nb,1,2.6\n", "several runs"),
        (trainer_state(POINTS)[:500], "not valid JSON"),
        (trainer_state([]), "holds no loss"),
        (trainer_state([(1, "high", 1)]), "log_history[0].loss"),
        (mllog_line("submission_benchmark", "bert") + mllog_line("eval_accuracy", 0.7, epoch_num=8), "not a loss"),
        (table([(500, 2.0, 1), (501, 1.0, 1)]), "share no step"),
        ("step,loss\n1,2.5\n2,\n3,\n", "line 3: the steps go on but the loss is empty"),
        ("step,loss,grad_norm\n1,2.5,1\n2,2,\n3,1,\n", "the gradient norm is empty"),
        ("step,tag,value\n1,loss,2.5\n2,loss,2.4\n2,val,3\n", "'loss' and 'val'"),
        ("step,ce,aux_loss\n1,2.5,0.1\n", "choose one with --column"),
        ("step,loss,lr\ncount,nats,rate\n1,2.5,0.1\n", "line 2"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_logs_are_refused_by_cause(cli, text, cause):
    assert cause in cli.refusal("compare", cli.write("a", table(POINTS)), cli.write("b", text))


def test_several_runs_in_one_export_need_a_choice(cli):
    rows = "".join(f"{step},{loss},{loss},{1.2 * loss}\n" for step, loss, _ in POINTS)
    path = cli.write("runs.csv", "Step,a - loss,b - loss,c - loss\n" + rows)
    message = cli.refusal("compare", path, path)
    assert all(f"'{run} - loss'" in message for run in "abc")
    assert_identical(cli.json("compare", path, path, "--column", "a", "--column", "b - loss"))
    worse = cli.json("compare", path, path, "--column", "a", "--column", "c", exits=1)
    assert worse["final_loss_gap"] == pytest.approx(0.2)
    assert "no column is named 'd'" in cli.refusal("compare", path, path, "--column", "d")


def test_evaluation_losses_stay_apart(cli):
    evaluations = [(50, 30.0), (100, 20.0)]
    state = trainer_state(POINTS, [{"step": step, "eval_loss": loss} for step, loss in evaluations])
    assert_identical(compare(cli, table(POINTS), state))
    for only_evaluations in [
        "".join(f"validate step: {step}  loss: {loss}  tps: 1\n" for step, loss in evaluations),
        "".join(f" validation loss at iteration {step} | lm loss value: {loss} | \n" for step, loss in evaluations)
        + " validation loss at iteration 100 on test set | lm loss value: 5.0 | \n",
        "step,val_loss\n50,30\n100,20\n",
        mllog([]) + "".join(mllog_line("eval_accuracy", loss, samples_count=8 * step) for step, loss in evaluations),
    ]:
        result = compare(cli, state, only_evaluations)
        assert (result["points"], result["final_loss_gap"], result["candidate_final_loss"]) == (2, 0, 25)
        assert warned(result, "evaluation losses are compared")


@pytest.mark.parametrize(
    ("finer", "points"), [(torchtitan(POINTS), 10), (trainer_state(averaged(4)), 5)], ids=["each step", "every 4"]
)
def test_means_over_different_intervals_are_matched(cli, finer, points):
    result = compare(cli, trainer_state(averaged(10)), finer)
    assert_identical(result, points)
    assert warned(result, "intervals differ")


def test_single_steps_at_different_intervals_are_not_averaged(cli):
    assert_identical(compare(cli, megatron(POINTS), torchtitan(POINTS[9::10])), 10)


def test_a_mean_against_a_single_step_is_warned_of(cli):
    assert warned(compare(cli, trainer_state(averaged(10)), torchtitan(POINTS[9::10]), exits=1), "by noise alone")


def test_a_resumed_run_counts_from_its_last_attempt(cli):
    abandoned = [(step, 9.0, 5.0) for step in range(41, 91)]
    result = compare(
        cli, torchtitan(POINTS), torchtitan(POINTS[:40] + abandoned) + torchtitan(POINTS[40:70]), "--steps", 70
    )
    assert_identical(result, 70)
    assert warned(result, "resumed at step 41")
    assert "cover 70 steps" in cli.json("compare", "a", "b", exits=4)["reason"]


def test_lines_of_other_ranks_and_a_cut_off_line_do_no_harm(cli):
    ranks = [point for step, loss, norm in POINTS for point in [(step, loss, norm)] * 2 + [(step, -1, norm)]]
    result = compare(cli, table(POINTS), torchtitan(ranks) + "step: 100  loss: 1")
    assert_identical(result)
    assert not warned(result, "resumed")


def test_megatron_leaves_out_a_loss_that_is_nan_or_skipped(cli):
    start = megatron(POINTS[:50])
    assert_identical(compare(cli, megatron(POINTS), start + megatron_line(51, None, 1, skipped=1), "--steps", 50), 50)
    result = compare(cli, megatron(POINTS), start + megatron_line(51, None, 1), exits=1)
    assert "not finite at step 51" in result["reason"]


def test_a_loss_scale_that_never_recovers_fails(cli):
    def skipping(steps):
        return "".join(megatron_line(s, None, 1, 1) if s in steps else megatron_line(s, *rest) for s, *rest in POINTS)

    once = compare(cli, megatron(POINTS), skipping([61]))
    assert_identical(once, 99)
    assert warned(once, "from step 61")
    assert compare(cli, megatron(POINTS), skipping(range(61, 101)), exits=1)["first_divergence"]["step"] == 61


@pytest.mark.parametrize("fields", ["val_loss: 9 train_loss: {}", "aux_loss: 9 loss: {}", "val loss: 9 | loss: {}"])
def test_other_losses_on_a_line_are_not_the_training_loss(cli, fields):
    assert_identical(compare(cli, table(POINTS), "".join(f"step: {s} {fields.format(x)}\n" for s, x, _ in POINTS)))


def test_one_ranks_nan_is_no_resume(cli):
    compare(cli, table(POINTS), torchtitan([*POINTS[:50], (51, math.nan, 1), *POINTS[50:]]), exits=1)


def test_later_evaluations_at_one_step_count_only_if_not_finite(cli):
    final = {"step": 100, "eval_loss": 2.6}
    state = trainer_state(POINTS, [final])
    assert compare(cli, state, trainer_state(POINTS, [final, {**final, "eval_loss": 2.0}]))["worst_eval_loss_gap"] == 0
    compare(cli, state, trainer_state(POINTS, [final, {"step": 100, "eval_code_loss": math.nan}]), exits=1)


def test_lightning_counts_from_zero(cli):
    rows = "".join(f"{step - 1},{loss},\n" for step, loss, _ in POINTS[9::10])
    state = torchtitan(POINTS) + "validate step: 100 loss: 3.0 \n"
    result = compare(cli, state, f"step,train_loss,val_loss\n{rows}99,,3.0\n")
    assert_identical(result, 10)
    assert result["worst_eval_loss_gap"] == 0


def test_a_column_that_chooses_nothing_is_refused(cli):
    path = cli.write("state.json", trainer_state(POINTS))
    assert "--column" in cli.refusal("compare", path, path, "--column", "eval_loss")


def test_a_difference_of_recipe_is_named(cli):
    assert warned(compare(cli, megatron(POINTS), megatron(POINTS, "0.001")), "lr (0.0003 against 0.001)")


def test_steps_from_zero_and_from_one(cli):
    from_zero = [(step - 1, loss, norm) for step, loss, norm in POINTS]
    assert_identical(compare(cli, {"loss_trajectory": LOSSES}, trainer_state(POINTS)))
    assert_identical(compare(cli, mllog(POINTS), {"loss_trajectory": LOSSES}))
    assert_identical(compare(cli, table(from_zero), table(POINTS)))
    assert_identical(compare(cli, table(from_zero), table(from_zero[1:])), 99)


@pytest.mark.parametrize(
    ("model", "matched_gaps", "mismatched_gaps"),
    [("llama3", (8.2e-6, 3.1e-5), (3.1e-3, 3.2e-2)), ("qwen3_moe", (5.1e-4, 1.4e-3), (2.3e-2, 2.9e-1))],
)
def test_public_torchtitan_curves(cli, shared_data, model, matched_gaps, mismatched_gaps):
    folder = shared_data / "logs/torchtitan"
    rocm = folder / f"matched/{model}_rocm_mi350x.txt"
    for cuda, gaps, exits in [
        (folder / f"matched/{model}_cuda.txt", matched_gaps, 0),
        (folder / f"mismatched/{model}_cuda_later_recipe.txt", mismatched_gaps, 1),
    ]:
        cli("compare", "--final-loss-only", cuda, rocm)
        cli("compare", cuda, rocm, exits=int(gaps[1] > 0.05))
        result = cli.json("compare", "--strict", cuda, rocm, exits=exits)
        assert (result["final_loss_gap"], result["worst_loss_gap"]) == pytest.approx(gaps, rel=0.03)


def test_public_mlperf_seeds_are_equivalent(cli, shared_data):
    h100, mi300x = (
        sorted((shared_data / f"logs/mlperf/llama2-70b-lora-8x{gpu}").iterdir()) for gpu in ["H100", "MI300X"]
    )
    first = cli.json("compare", "--baseline", *h100, "--candidate", *mi300x)["eval_loss_points"][0]
    assert first["step"] == 1536 and first["gap_high"] < 0
    assert (first["baseline_mean"], first["candidate_mean"]) == pytest.approx((0.9417, 0.9387), abs=5e-5)


def test_public_logs_of_other_tools(cli, shared_data):
    logs = shared_data / "logs"
    cli("compare", *logs.glob("trainer_state/mistral*"), exits=4)
    assert_identical(cli.json("compare", "--strict", "--steps", 500, *logs.glob("trainer_state/mistral*")), 50)
    log = logs / "megatron/megatron-deepspeed-rocm.log"
    assert_identical(cli.json("compare", log, cli.write("copy", log.read_bytes())), 5)
    assert cli.refusal("compare", *[logs / "wandb/nanogpt-8-runs.csv"] * 2).count("train/loss'") == 8
    mixed = logs / "trainer_state/with-eval-mt5.json"
    training = [entry for entry in json.loads(mixed.read_text())["log_history"] if "loss" in entry]
    assert_identical(cli.json("compare", "--steps", 7000, mixed, cli.write("copy", mixed.read_bytes())), len(training))


@pytest.mark.parametrize("other", ["aux loss", "Z loss", "test loss", "\x1b[32mval_loss", "Eval/loss", "kl_loss"])
def test_a_console_names_its_losses_as_a_table_does(cli, other):
    lines = "".join(f"step: {step} {other}: 9 interval loss: {loss}\n" for step, loss, _ in POINTS)
    assert_identical(compare(cli, table(POINTS), lines))
