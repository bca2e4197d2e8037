"""Files for `compare`, written here so that the right answer is known."""

import math
import statistics

LOSSES = [1 + 5 * math.exp(-step / 15) for step in range(100)]
FLAT = [6 - step / 1000 for step in range(100)]


def fingerprint(update="1 1 2 3 4 5 6"):
    return {
        "version": 1,
        "forward": [{"layer": 0, "attention": "1 1 2 3 4 5 6"}],
        "update": [{"layer": 0, "adamw": update}],
    }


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
        "fingerprint": fingerprint(),
        **fields,
    }


def script_file(losses):
    return {
        "accelerator": "h100",
        "final_loss": losses[-1],
        "mean_loss": sum(losses) / len(losses),
        "loss_trajectory": losses,
    }


def state(losses=LOSSES, norms=None, evaluation=None, **fields):
    """A trainer_state.json that logs each step."""
    points = enumerate(zip(losses, norms or [1.0] * len(losses), strict=True), 1)
    history = [{"step": step, "loss": loss, "grad_norm": norm} for step, (loss, norm) in points]
    return {"log_history": history + ([{"step": len(losses), **evaluation}] if evaluation else []), **fields}


def speed(step_rates, more=(), **fields):
    """A throughput result whose steps ran at these tokens/s."""
    median = statistics.median(step_rates)
    rates = {
        "tokens_per_sec_per_accelerator": median,
        "samples_per_sec_per_accelerator": median / 2048,
        "step_times_s": [2048 / rate for rate in step_rates],
    }
    return result(kind="throughput", throughput=rates | dict(more), **fields)


def scaled(values, factor, steps=range(1000)):
    return [value * factor if step in steps else value for step, value in enumerate(values)]


def compare(cli, reference, candidate, *options, exits=0):
    return cli.json("compare", cli.write("a.json", reference), cli.write("b.json", candidate), *options, exits=exits)


def compare_sets(cli, baseline, candidate, *options, exits=0):
    files = [
        [cli.write(f"{side}{i}.json", run) for i, run in enumerate(runs)]
        for side, runs in zip("ab", [baseline, candidate], strict=True)
    ]
    return cli.json("compare", "--baseline", *files[0], "--candidate", *files[1], *options, exits=exits)


def outcomes(comparison):
    return {check["name"]: check["outcome"] for check in comparison["checks"]}


def failures(comparison):
    return [name for name, outcome in outcomes(comparison).items() if outcome == "fail"]


def divergence(comparison):
    return comparison["first_divergence"]["step"], comparison["first_divergence"]["quantity"]
