"""`--profile`, `--trace`, and what `compare` makes of two profiles."""

import copy

import pytest
from formats import lost_keys
from harness import QUICK, Command

JOB = ["throughput", *QUICK, "--steps", 3, "--warmup", 3, "--replicates", 1, "--grad-accum", 2]


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("profile"))
    table = cli(*JOB, "--profile", "--trace", "trace.json", "--output", "profiled.json").stdout
    return cli, cli.read("profiled.json"), table


def test_a_profile_accounts_for_the_step_and_its_flops(profiled):
    cli, result, table = profiled
    profile = result["profile"]
    operations = {entry["name"]: entry for entry in profile["operations"]}
    assert lost_keys("profile.json", result) == []
    assert profile["steps"] == 2 and operations["qkv"]["calls"] == 2 * 2
    assert min(entry["seconds"] for entry in operations.values()) > 0
    # Model FLOPs leave out the product that attention's backward pass repeats.
    counted = sum(entry["flops"] for entry in operations.values()) - operations["attention backward"]["flops"] / 5
    assert counted == pytest.approx(2 * 64 * cli.json("plan", *QUICK)["flops_per_token"]["causal"])
    adamw = operations["adamw"]
    assert adamw["bytes"] == pytest.approx(30 * result["workload"]["model"]["parameters"], rel=0.01)
    assert adamw["floor_seconds"] == pytest.approx(adamw["bytes"] / profile["memory_gb_per_s"] / 1e9)
    assert "attention backward" in table and "Floor" in table
    assert result["loss_trajectory"] == cli.json(*JOB)["loss_trajectory"]


def test_a_trace_holds_the_same_operations_in_order(profiled):
    cli, result, _ = profiled
    events = [event for event in cli.read("trace.json")["traceEvents"] if event["ph"] == "X"]
    assert [event["name"] for event in events if event["tid"] == 1] == ["step 1", "step 2"]
    spans = [event for event in events if event["tid"] == 2]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in zip(spans, spans[1:], strict=False))
    attention = next(entry for entry in result["profile"]["operations"] if entry["name"] == "attention")
    assert sum(span["dur"] for span in spans if span["name"] == "attention") == pytest.approx(
        2e6 * attention["seconds"]
    )


def test_compare_names_the_operation_behind_a_gap(profiled):
    cli, result, _ = profiled
    slower = copy.deepcopy(result)
    next(e for e in slower["profile"]["operations"] if e["name"] == "rope")["seconds"] += result["profile"][
        "step_time_s"
    ]
    slower["throughput"]["tokens_per_sec_per_accelerator"] /= 2
    first, second, *_ = cli.json("compare", "profiled.json", cli.write("slower.json", slower))["gap_by_operation"]
    assert first == {"name": "rope", "share_of_reference_time": pytest.approx(1)}
    assert second["share_of_reference_time"] == pytest.approx(0, abs=1e-9)


def test_a_profile_never_takes_timed_steps(cli):
    assert "--warmup" in cli.refusal(*JOB, "--profile", "--warmup", 1)
