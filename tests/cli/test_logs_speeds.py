"""The speeds in logs, for `compare` and `cost`, and a user's own --pattern."""

import pytest
from cost_harness import cost_config, offer, price, refusal, result
from log_harness import LOSSES, POINTS, assert_identical, compare, table

GATE = ["--max-slowdown", "5%"]
PATTERN = r"it (?P<step>\d+) L=(?P<loss>[\d.]+)(?: at (?P<speed>[\d,]+))?"


def rates(rate):
    """The first steps warm up."""
    return [(step, loss, rate // 50 if step < 4 else rate + step % 3 - 1) for step, loss, _ in POINTS]


def torchtitan(rate):
    return "".join(f"step: {step} loss: {loss} tps: {tps:,} mfu: 40.00%\n" for step, loss, tps in rates(rate))


def torchtune(rate):
    return "".join(f"Step {step} | loss:{loss} tokens_per_second_per_gpu:{tps} \n" for step, loss, tps in rates(rate))


def maxtext(rate):
    line = "completed step: {}, Tokens/s/device: {}.000, total_weights: 8, loss: {}\n"
    return "".join(line.format(step - 1, tps, loss) for step, loss, tps in rates(rate))


def megatron(rate):
    line = " iteration {}/ 100 | elapsed time per iteration (ms): {} | global batch size: 8 | lm loss: {} |\n"
    return "".join(line.format(step, 8000 / samples, loss) for step, loss, samples in rates(rate))


def nemo(rate):
    line = "global_step: {} | reduced_train_loss: {} | train_step_timing in s: {}\n"
    return "".join(line.format(step - 1, loss, 1 / steps) for step, loss, steps in rates(rate))


def trainer_tokens(rate):
    history, seconds = [], 0
    for step, loss, tps in rates(rate):
        seconds += 4096 / tps
        timing = {"train_runtime": seconds, "train_tokens_per_second": 4096 * step / seconds}
        history.append({"step": step, "loss": loss, **timing})
    return {"log_history": history}


def trainer_summary(rate, losses=LOSSES, counted=100):
    summary = {"train_runtime": 50, "train_steps_per_second": counted / 50, "train_loss": sum(losses) / 100}
    history = [{"step": step, "loss": loss} for step, loss, _ in POINTS]
    return {"log_history": [*history, {"step": 100, "train_samples_per_second": rate, **summary}]}


def own_lines(rate):
    return "".join(f"\x1b[31mit {step}\x1b[0m L={loss} at {tps:,}/s\r" for step, loss, tps in rates(rate))


@pytest.mark.parametrize(
    ("log", "unit"),
    [
        (torchtitan, "tokens/s per accelerator"),
        (torchtune, "tokens/s per accelerator"),
        (maxtext, "tokens/s per accelerator"),
        (megatron, "samples/s for the whole job"),
        (nemo, "steps/s for the whole job"),
        (trainer_tokens, "tokens/s for the whole job"),
    ],
)
def test_a_logs_speed_is_the_median_after_warm_up(cli, log, unit):
    found = compare(cli, log(5000), log(4000), *GATE, exits=1)
    assert found["reason"].startswith("Slowdown") and found["speed_ratio"] == pytest.approx(0.8)
    assert (found["logged_speed"]["reference"], found["logged_speed"]["unit"]) == (pytest.approx(5000), unit)
    compare(cli, log(5000), log(4950), *GATE)


def test_the_page_gives_the_speed_of_two_logs(cli):
    files = cli.write("a.log", torchtitan(4000)).name, cli.write("b.log", torchtitan(5000)).name
    assert "b.log matches the losses of a.log and trains 1.25" in cli("report", *files).stdout


def test_unlike_or_unknown_speeds_leave_the_verdict_alone(cli):
    for other in (torchtune(4000), torchtitan(4000).replace("mfu", "lr"), table(POINTS)):
        assert "speed_ratio" not in compare(cli, torchtitan(5000), other)
        compare(cli, torchtitan(5000), other, *GATE, exits=4)
    assert "holds a speed" in cli.refusal("compare", cli.write("a", table(POINTS)), "b", *GATE)


def test_a_trainers_closing_speed_has_no_interval_and_needs_a_whole_run(cli):
    found = compare(cli, trainer_summary(10), trainer_summary(5), *GATE, exits=4)
    assert (found["speed_ratio"], found["speed_ratio_interval"]) == (0.5, None)
    for inflated in (trainer_summary(20, losses=LOSSES[50:]), trainer_summary(20, counted=200)):
        assert "speed_ratio" not in compare(cli, trainer_summary(10), inflated)


@pytest.mark.parametrize(
    ("log", "facts", "lacking", "samples_per_s"),
    [
        (torchtitan, {}, None, 2),
        (trainer_tokens, {"log_devices": 4}, "log_devices", 0.5),
        (megatron, {"log_devices": 1000}, "log_devices", 5),
        (trainer_summary, {"log_devices": 1000}, "log_devices", 5),
        (nemo, {"log_devices": 10_000, "log_global_batch": 16}, "log_global_batch", 8),
    ],
)
def test_cost_asks_for_what_a_log_lacks(cli, log, facts, lacking, samples_per_s):
    cli.write("a.log", log(5000))
    (priced,) = price(cli, cost_config(offer(result="a.log", **facts), seq_len=2500))["offers"]
    assert priced["total_cost"] == pytest.approx(20_000 / samples_per_s)
    fewer = {key: value for key, value in facts.items() if key != lacking}
    assert (lacking or "seq_len") in refusal(cli, cost_config(offer(result="a.log", **fewer)))


def test_cost_ranks_only_sound_logs_that_are_measured_alike(cli):
    cli.write("a.log", torchtitan(5000))
    config = cost_config(offer("a", result="a.log"), offer("b", result="b.log"), seq_len=2048)
    cli.write("b.log", torchtitan(6000))
    assert price(cli, config | {"convergence": ["a.log", "b.log"]})["recommended"] == "b"
    for other, cause in (
        (torchtune(6000), "not measured alike"),
        (result(), "not measured alike"),
        (table(POINTS), "holds no speed"),
        (torchtitan(6000).replace(str(LOSSES[50]), "nan"), "not finite"),
        (megatron(6000).replace("/ 100", "/ 500"), "only a complete run"),
    ):
        cli.write("b.log", other)
        assert cause in refusal(cli, config)


def test_a_pattern_reads_a_scripts_own_lines(cli):
    assert_identical(compare(cli, table(POINTS), own_lines(5000), "--pattern", PATTERN))
    other = own_lines(4000).replace("L=", "nll ")
    found = compare(cli, own_lines(5000), other, "--pattern", PATTERN, "--pattern", PATTERN.replace("L=", "nll "))
    assert found["speed_ratio"] == pytest.approx(0.8)
    broken = own_lines(5000).replace(str(LOSSES[49]), "nan")
    assert compare(cli, table(POINTS), broken, "--pattern", PATTERN, exits=1)["first_divergence"]["step"] == 50


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"it (?P<step>\d+", "missing )"),
        (r"it (\d+) L=(\S+)", "needs groups named step and loss"),
        (r"it (?P<step>\d+) L=(?P<los>\S+)", "Did you mean 'loss'?"),
        (r"step (?P<step>\d+) L=(?P<loss>\S+)", "matches no line"),
        (r"it (?P<step>\d+) (?P<loss>\S+)", "line 1: the group loss of --pattern matches 'L="),
    ],
)
def test_a_bad_pattern_is_refused(cli, pattern, cause):
    files = cli.write("a", table(POINTS)), cli.write("b", own_lines(5000))
    assert cause in cli.refusal("compare", *files, "--pattern", pattern)
