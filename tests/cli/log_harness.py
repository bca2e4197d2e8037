"""One curve, written in the shapes that other tools give their logs."""

import json
import math
import statistics

LOSSES = [round(2 + 6 * math.exp(-step / 20) + 0.2 * math.sin(step * 7), 5) for step in range(100)]
NORMS = [round(1 + 0.5 * math.cos(step), 3) for step in range(100)]
POINTS = list(zip(range(1, 101), LOSSES, NORMS, strict=True))


def loss_file(points):
    return "".join(f"{step} {loss}\n" for step, loss, _ in points)


def torchtitan(points):
    return "[rank0]:[titan] - root - INFO - Training starts at step 1\n" + "".join(
        f"[rank0]:[titan] - root - INFO - \x1b[31mstep: {step:2}  \x1b[32mloss: {loss:8.5f}  "
        f"\x1b[38;2;180;60;0mgrad_norm: {norm:7.4f}  \x1b[34mtps: 5,120\x1b[39m\n"
        for step, loss, norm in points
    )


def megatron_line(step, loss, norm, skipped=0):
    loss = "" if loss is None else f" lm loss: {loss:.6E} |"
    return (
        f"node1:  iteration {step:8}/     100 | consumed samples: 8 | elapsed time per iteration (ms): 9.5 |{loss}"
        f" loss scale: 1.0 | grad norm: {norm:.3f} | number of skipped iterations: {skipped:3} |"
        " number of nan iterations:   0 |\n"
    )


def megatron(points, rate="0.0003"):
    return f"  lr ........ {rate}\n  min_lr ........ 0.0\n" + "".join(megatron_line(*point) for point in points)


def trainer_state(points, more=()):
    history = [{"epoch": 0.1, "grad_norm": norm, "loss": loss, "step": step} for step, loss, norm in points]
    return json.dumps({"log_history": [*history, *more, {"step": 100, "train_loss": 99.0}]}, indent=2)


def mllog_line(key, value, **metadata):
    return f"0: :::MLLOG {json.dumps({'key': key, 'value': value, 'metadata': metadata})}\n"


def mllog(points):
    lines = [mllog_line("train_loss", loss, samples_count=8 * step) for step, loss, _ in points]
    return mllog_line("global_batch_size", 8) + "".join(lines)


def table(points, delimiter=",", mark="."):
    rows = [("step", "loss", "grad_norm"), *points]
    return "".join(delimiter.join(str(cell).replace(".", mark) for cell in row) + "\n" for row in rows)


def wandb(points):
    header = '"Step","train/global_step","a - train/loss","a - train/loss__MIN","a - train/loss__MAX"\n'
    return header + "".join(f'"{3 * step}","{step}","{loss}","0","9"\n' for step, loss, _ in points)


def tensorboard(points):
    return "Wall time,Step,Value\n" + "".join(f"1.7e9,{step},{loss}\n" for step, loss, _ in points)


FORMATS = [loss_file, torchtitan, megatron, trainer_state, mllog, table, wandb, tensorboard]


def compare(cli, reference, candidate, *options, **expectations):
    return cli.json(
        "compare", "--strict", cli.write("a", reference), cli.write("b", candidate), *options, **expectations
    )


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


def assert_identical(result, points=100):
    assert (result["verdict"], result["points"]) == ("pass", points)
    assert result["worst_loss_gap"] < 1e-12


def averaged(interval):
    ends = range(interval, 101, interval)
    return [(end, statistics.mean(LOSSES[end - interval : end]), NORMS[end - 1]) for end in ends]
