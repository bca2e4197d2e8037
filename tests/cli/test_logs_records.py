"""Logs whose figures have names: JSON, the Trainer's dicts, event files and MLflow's store; and their folders."""

import json
import math

import pytest
from large_files import event
from log_harness import POINTS, assert_identical, averaged, compare, table, trainer_state, warned

REFERENCE = table(POINTS)
MEANS = averaged(10)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def events(points, as_tensor=False):
    return b"".join(event(step, "train/loss", loss, as_tensor) for step, loss, _ in points)


def golden(points, **more):
    values = {str(step): loss for step, loss, _ in points} | more
    return {"lm loss": {"start_step": 1, "end_step": 100, "step_interval": 1, "values": values}}


def bar(done, total=100, title=""):
    return f"\r{title}{100 * done // total:3}%|##  | {done}/{total} [00:{done // 2:02}<00:01,  1.00s/it]"


def trainer_console(means, is_buffered=False, digits=None, summary=True):
    """Of 100 steps at 40 to an epoch. Before each line, the bar may be some steps behind."""
    shown = (lambda value: f"{value:.{digits}g}") if digits else (lambda value: value)
    logs = [(step, {"loss": loss, "epoch": round(step / 40, 2)}) for step, loss, _ in means]
    logs += [(100, {"train_runtime": 50.0, "train_loss": 99.0, "epoch": 2.5})] * summary
    text, held = bar(120, 120, "Map: ") + "\n" + bar(0), ""
    for step, log in logs:
        line = str({key: shown(value) for key, value in log.items()}) + "\n"
        text += bar(max(step - 2, 0)) + "\r    \r" + line * (not is_buffered) + bar(step)
        text += "\n" + bar(7, 100) + "\x1b[A"
        held += line * is_buffered
    return text + held


SAME_CURVE = {
    "plain lines": lines({"step": step, "loss": loss} for step, loss, _ in POINTS),
    "nested": lines({"_step": 3 * step, "global_step": step, "train": {"loss": loss}} for step, loss, _ in POINTS),
    "epochs": lines({"epoch": (step - 1) // 50, "step": (step - 1) % 50 + 1, "loss": x} for step, x, _ in POINTS),
    "labelled": lines(
        {"step": step, "event_name": name, "value": value}
        for step, loss, _ in POINTS
        for name, value in (("train.loss", loss), (None, 12.5))
    ),
    "splits": lines(
        {"step": step, "split": split, "loss": value}
        for step, loss, _ in POINTS
        for split, value in (("train", loss), ("val", 9))
    ),
    "summed up": lines([*({"step": step, "loss": loss} for step, loss, _ in POINTS), {"final_loss": 2}]),
    "live": lines({"step": step, "loss": loss} for step, loss, _ in POINTS) + '{"step": 101, "loss": 2',
    "list": json.dumps([{"step": step, "loss": loss} for step, loss, _ in POINTS], indent=1),
    "export": [[1.7e9, step, loss] for step, loss, _ in POINTS],
    "golden": golden(POINTS),
    "mlflow": "".join(f"1700000000000 {loss} {step}\n" for step, loss, _ in POINTS),
    "savetxt": "".join(f"{step:.18e} {loss:.18e}\n" for step, loss, _ in POINTS),
    "r": '"step" "loss"\n' + "".join(f'"{n}" {step} {loss}\n' for n, (step, loss, _) in enumerate(POINTS, 7)),
    "markdown": "| Step | Loss |\n|:--|--:|\n" + "".join(f"| {step} | {loss} |\n" for step, loss, _ in POINTS),
    "joined": "\ufeff" + table(POINTS[:50]) + "\ufeff" + table(POINTS[50:]),
    "lightning": "step,train_loss_epoch,train_loss_step\n" + "".join(f"{n - 1},,{x}\n" for n, x, _ in POINTS),
}
SAME_MEANS = {
    "console": trainer_console(MEANS),
    "buffered": trainer_console(MEANS, is_buffered=True),
    "version 5": trainer_console(MEANS, is_buffered=True, digits=17),
    "llama-factory": lines(
        {"current_steps": step, "total_steps": 100, **figures}
        for step, loss, _ in MEANS
        for figures in ({"loss": loss, "eval_loss": None}, {"loss": None, "eval_loss": 3})
    ),
    "swift": lines([*({"loss": x, "global_step/max_steps": f"{n}/100"} for n, x, _ in MEANS), {"log_history": []}]),
    "notebook": "Step\tTraining Loss\tValidation Loss\n5\tNo log\t9\n"
    + "".join(f"{row}\t{x}\t3\n" for n, x, _ in MEANS for row in (n, n + 5) if row <= 100),
}


@pytest.mark.parametrize("name", SAME_CURVE)
def test_each_shape_gives_the_curve(cli, name):
    assert_identical(compare(cli, REFERENCE, SAME_CURVE[name]))


@pytest.mark.parametrize("name", SAME_MEANS)
def test_a_trainers_losses_are_means(cli, name):
    assert_identical(compare(cli, REFERENCE, SAME_MEANS[name]), points=10)


def test_a_buffered_console_may_log_its_first_step(cli):
    means = [POINTS[0], (10, sum(loss for _, loss, _ in POINTS[1:10]) / 9, 1), *MEANS[1:]]
    assert_identical(compare(cli, REFERENCE, trainer_console(means, is_buffered=True)), points=11)


@pytest.mark.parametrize(
    "log",
    [
        trainer_console(MEANS[:6], summary=False),
        lines({"loss": loss, "global_step/max_steps": f"{step}/100"} for step, loss, _ in MEANS[:6]),
        golden(POINTS[:60], **{"100": "nan"}),
    ],
    ids=["console", "swift", "golden"],
)
def test_a_log_that_stops_before_its_own_total_cannot_pass(cli, log):
    assert "ends at step 60 of 100" in compare(cli, log, log, exits=4)["reason"]


def test_a_nan_fails_in_each_shape(cli):
    broken = [(step, math.nan if step == 50 else loss, norm) for step, loss, norm in MEANS]
    plain = lines({"step": step, "loss": loss} for step, loss, _ in broken)
    for log in (plain, events(broken), trainer_console(broken), trainer_console(broken, digits=4)):
        assert compare(cli, REFERENCE, log, exits=1)["first_divergence"]["step"] == 50


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (lines([{"step": 1, "loss": 2}, {"step": 2, "loss": None}]), "no number at step 2"),
        (lines([{"step": 1, "loss": 2}, {"step": 2, "loss": "diverged"}]), "no number at step 2"),
        (lines([{"loss": 2}, {"loss": 1}]), "no key is named step"),
        ('{"step": 1, "loss": 2}\n{"step": 2, "loss": }\n', "line 2"),
        (lines({"step": step, "a_loss": 2, "b_loss": 3} for step in (1, 2)), "choose one with --column"),
        ("{'loss': 2.5, 'epoch': 0.5}\n", "lacks the progress bar"),
        (trainer_console(MEANS[:6], is_buffered=True, summary=False), "later than their progress bars"),
        (events(POINTS).replace(b"loss", b"lost", 1), "event at byte 0 is damaged"),
        (event(1, "accuracy", 0.5), "no column is named as a loss"),
    ],
    ids=range(9),
)
def test_a_refusal_names_the_cause(cli, log, cause):
    assert cause in cli.refusal("compare", cli.write("a", REFERENCE), cli.write("b", log))


@pytest.mark.parametrize("as_tensor", [False, True])
def test_an_event_file_may_be_cut_short(cli, as_tensor):
    scores = event(100, "eval/bleu", 30) + event(800, "lm loss vs samples", 1)
    whole = events(POINTS, as_tensor) + scores
    for cut in (5, 20):
        found = compare(cli, REFERENCE, whole + event(101, "train/loss", 2)[:cut])
        assert found["points"] == 100 and found["worst_loss_gap"] < 2**-24 and warned(found, "within an event")
    state = trainer_state(POINTS, [{"step": 100, "eval_bleu": 40}])
    assert compare(cli, state, whole, exits=1)["first_divergence"]["quantity"] == "eval_bleu"


def write_tree(cli, files):
    for name, content in files.items():
        (cli.folder / name).parent.mkdir(parents=True, exist_ok=True)
        cli.write(name, content)


WRONG = [(step, 2 * loss, norm) for step, loss, norm in POINTS]
FOLDERS = {
    "trainer": {
        "checkpoint-90/trainer_state.json": trainer_state(WRONG[:90]),
        "checkpoint-100/trainer_state.json": trainer_state(POINTS),
        "runs/a/events.out.tfevents.1.host": events(WRONG),
    },
    "lightning": {"lightning_logs/version_0/metrics.csv": REFERENCE, "notes.txt": "hello"},
    "resumed": {
        "tb/events.out.tfevents.1700000000.host": events(POINTS[:50] + WRONG[50:60])[:-3],
        "tb/events.out.tfevents.1700000500.host": events(POINTS[50:]),
    },
    "mlflow": {"meta.yaml": "", "metrics/train/loss": SAME_CURVE["mlflow"], "metrics/lr": "1700000000000 0.1 1\n"},
    "one file": {"train.log": REFERENCE, "config.json": {}},
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_means_its_log(cli, name):
    write_tree(cli, {f"out/{path}": content for path, content in FOLDERS[name].items()})
    found = cli.json("compare", "--strict", cli.write("a", REFERENCE), "out")
    assert found["points"] == 100 and found["worst_loss_gap"] < 2**-24
    assert "out matches the losses of a" in cli("report", "a", "out/").stdout


def test_a_folder_with_several_logs_or_none_is_refused(cli):
    write_tree(cli, {f"out/version_{n}/metrics.csv": REFERENCE for n in (0, 1)} | {"empty/config.json": {}})
    message = cli.refusal("compare", "out/version_0", "out")
    assert "out/version_0/metrics.csv" in message and "out/version_1/metrics.csv" in message
    assert "holds no training log" in cli.refusal("compare", "out/version_0", "empty")
    assert "given twice" in cli.refusal("compare", "out/version_0", "out/version_0/metrics.csv")
