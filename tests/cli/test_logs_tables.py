"""A table gives the losses that it holds, or is refused: no other figure is taken for one, and no NaN is lost."""

import pytest
from log_harness import POINTS, assert_identical, averaged, compare, loss_file, table, trainer_state


def history(summary=True):
    """As pandas.DataFrame(trainer.state.log_history) is saved."""
    text = "loss,grad_norm,learning_rate,epoch,step,eval_loss,eval_runtime"
    text += ",train_runtime,total_flos,train_loss\n" if summary else "\n"
    for step, loss, norm in averaged(4):
        text += f"{loss},{norm},0.0001,{step / 100},{step},,\n"
        if step == 48:
            text += ",,,0.5,50,2.5,1.25\n"
    return text + (",,,1.0,100,,,61.5,1e+15,3.2\n" if summary else "")


@pytest.mark.parametrize(
    ("summary", "options"), [(True, []), (True, ["--column", "loss"]), (False, [])], ids=["whole", "chosen", "midway"]
)
def test_a_trainers_history_holds_means(cli, summary, options):
    assert_identical(compare(cli, trainer_state(POINTS), history(summary), *options), 25)


def test_a_scripts_table_with_like_names_holds_single_steps(cli):
    rows = "".join(f"{loss},0.1,{step // 50},{step}\n" for step, loss, _ in POINTS[3::4])
    assert_identical(compare(cli, table(POINTS), "loss,learning_rate,epoch,step\n" + rows), 25)


def mlflow(key, points):
    return "run_id,key,value,step,timestamp\n" + "".join(f"0a1b,{key},{x},{s},17000\n" for s, x, _ in points)


def test_mlflow_names_its_metric_in_a_column(cli):
    evaluations = [(step, 100 / step, 0) for step in (25, 50, 75, 100)]
    reference = trainer_state(POINTS, [{"step": step, "eval_loss": loss} for step, loss, _ in evaluations])
    result = compare(cli, reference, mlflow("eval_loss", evaluations))
    assert (result["points"], result["worst_eval_loss_gap"]) == (4, 0)
    with_units = mlflow("eval_loss", evaluations).replace("\n", "\n,,-,-,\n", 1)
    assert compare(cli, reference, with_units)["worst_eval_loss_gap"] == 0
    assert_identical(compare(cli, reference, mlflow("ce", POINTS), "--column", "value"))


def emptied(steps, column=1):
    return table([[("" if row[0] in steps and i == column else x) for i, x in enumerate(row)] for row in POINTS])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (emptied([15, *range(21, 101)]), "line 16: the steps go on but the loss is empty"),
        (emptied([15]), "line 16: the steps go on but the loss is empty"),
        (emptied([1]), "line 2: the steps go on but the loss is empty"),
        (emptied([100]), "line 101: the steps go on but the loss is empty"),
        (emptied([step for step in range(101) if step % 10 or step == 70]), "line 71: the steps go on"),
        (emptied([40], column=2), "line 41: the steps go on but the gradient norm is empty"),
        (history().replace(",50,2.5,", ",50,,"), "line 14: the steps go on but the evaluation loss is empty"),
        ("epoch,accuracy\n1,0.07\n2,0.14\n", "its columns are 'epoch' and 'accuracy'"),
        ("# epoch accuracy\n1 0.07\n2 0.14\n", "its columns are 'epoch' and 'accuracy'"),
        (mlflow("learning_rate", POINTS), "its metric 'learning_rate' is not a loss"),
        ("step,loss,note\n1,7,429,\n2,6,9124,\n", "line 2: it has 4 cells and the table has 3 columns"),
        ("step,lr,loss,a,b\n1,0,001,7,429,,\n", "decimal commas need semicolons"),
        ('step,loss\n1,"1,234"\n2,900.5\n', "line 3: 'loss' is '900.5' here and '1,234' above"),
        ("step;loss;grad_norm\n1;2,5;0,5\n2;2,4;1.234\n", "'grad_norm' is '1.234' here and '0,5' above"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_table_that_would_give_a_wrong_curve_is_refused(cli, text, cause):
    assert cause in cli.refusal("compare", cli.write("a", table(POINTS)), cli.write("b", text))


@pytest.mark.parametrize(
    ("text", "points"),
    [
        (emptied([step for step in range(101) if step % 10]), 10),
        (emptied([step for step in range(101) if step % 10], column=2), 100),
        (emptied([1, 2], column=2), 100),
        ("step,loss,note\n" + "".join(f"{s},,saved\n" if s == 50 else f"{s},{x},\n" for s, x, _ in POINTS), 99),
        ("step,loss,lr\n" + "".join(f"{s},,0.1\n{s},{x},\n" for s, x, _ in POINTS), 100),
        ("step,loss,tokens,rank\n" + "".join(f"{s},{x},512,0,\n" for s, x, _ in POINTS), 100),
        ("step;loss;grad_norm\n" + "".join(f"{s};{str(x).replace('.', ',')};{n}\n" for s, x, n in POINTS), 100),
    ],
    ids=["rare losses", "rare norms", "first norms", "a remark", "two rows a step", "closing comma", "a mark a column"],
)
def test_empty_cells_and_marks_that_hide_nothing(cli, text, points):
    assert_identical(compare(cli, table(POINTS), text), points)


@pytest.mark.parametrize("write", [table, loss_file])
def test_a_title_that_names_a_step_and_a_loss_is_no_log(cli, write):
    assert_identical(compare(cli, table(POINTS), "Best at step: 1 loss: 8.0 (run A)\n" + write(POINTS)))


def test_each_run_of_a_wide_table_keeps_its_own_evaluations(cli):
    rows = "".join(f"{s},{x},{x}" + (",2.0,3.0\n" if s == 100 else "\n") for s, x, _ in POINTS)
    text = "step,h100_loss,mi300x_loss,h100_val_loss,mi300x_val_loss\n" + rows
    result = compare(cli, text, text, "--column", "h100_loss", "--column", "mi300x_loss", exits=1)
    assert result["worst_eval_loss_gap"] == 0.5


def test_a_validation_loss_is_chosen_over_a_test_loss(cli):
    def evaluated(loss):
        rows = "".join(f"{s},{x}" + (f",2.5,{loss}\n" if s == 100 else "\n") for s, x, _ in POINTS)
        return "step,loss,test_loss,val_loss\n" + rows

    assert compare(cli, evaluated(2), evaluated(3), exits=1)["worst_eval_loss_gap"] == 0.5
