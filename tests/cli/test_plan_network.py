"""`plan --mfu` and `--network`, the measurements that replace them, and `cost` on the result."""

import pytest
from cost_harness import price, refusal

JOB = ["plan", "--accelerator", "h100", "--model", "llama2-7b"]
FSDP = [*JOB, "--mfu", 0.45, "--parallel", "fsdp"]
PARAMETERS = 6_738_415_616


def transfer_seconds(cli, *options):
    """With nothing hidden, in a step of FSDP: two all-gathers of bf16, and a reduce-scatter of fp32."""
    found = cli.json(*FSDP, *options)
    computing = 1 / (0.45 * found["ceiling"]["samples_per_sec_per_accelerator"])
    return found["projection"]["step_time_without_overlap_s"] - computing


def expected_seconds(devices, gb_per_s, ring_us):
    return pytest.approx(8 * PARAMETERS * (1 - 1 / devices) / gb_per_s / 1e9 + 3 * 32 * ring_us / 1e6)


def test_one_device_runs_at_its_mfu(cli):
    found = cli.json(*JOB, "--mfu", "45%")
    projection = found["projection"]
    assert projection["tokens_per_sec"] * found["flops_per_token"]["causal"] == pytest.approx(0.45 * 989e12)
    assert projection["assumed_mfu"] == 0.45 and projection["network"] is None
    assert 0.45 * 3 / 4 < cli.json(*JOB, "--mfu", 0.45, "--recompute", "full")["projection"]["mfu"] < 0.37


def test_links_adapters_and_latency(cli):
    assert transfer_seconds(cli, "--devices", 8) == expected_seconds(8, 0.8 * 450, 7 * 3.4)
    # Each two MI300X have one link.
    assert transfer_seconds(cli, "--devices", 2, "--accelerator", "mi300x") == expected_seconds(2, 0.8 * 64, 3.4)
    assert transfer_seconds(cli, "--devices", 4, "--accelerator", "h100-nvl") == expected_seconds(4, 0.8 * 63, 3 * 3.4)
    nodes = ["--devices", 32, "--network"]
    assert transfer_seconds(cli, *nodes, "2x200Gbps") == expected_seconds(32, 0.9 * 50, 28 * 3.4 + 3 * 9.6)
    assert transfer_seconds(cli, *nodes, "6.4Tbps", "--latency", 50) == expected_seconds(32, 360, 28 * 3.4 + 3 * 50)


def write_probe(cli, ranks, gb_per_s, ring_us, accelerator="h100"):
    sizes = [size * (1 - 1 / ranks) / 1e9 for size in (2**20, 2**30)]
    seconds = [size / gb_per_s + ring_us / 1e6 for size in sizes]
    calls = [{"name": "all-gather", "seconds": s, "gb_per_s": size / s} for size, s in zip(sizes, seconds, strict=True)]
    probe = {"schema": "accelbench.probe/1", "accelerator": accelerator, "ranks": ranks, "collectives": calls}
    return cli.write(f"probe-{ranks}.json", probe)


def test_a_probe_replaces_the_links_that_it_measured(cli):
    node, nodes = write_probe(cli, 8, 100, 7 * 5), write_probe(cli, 16, 20, 14 * 5 + 30)
    assert transfer_seconds(cli, "--devices", 8, "--probe", node) == expected_seconds(8, 100, 35)
    assert transfer_seconds(cli, "--devices", 32, "--probe", node, nodes) == expected_seconds(32, 20, 28 * 5 + 3 * 30)
    assert "replaces --network" in cli(*FSDP, "--devices", 16, "--probe", nodes, "--network", "8x400Gbps").stdout
    assert "both measure" in cli.refusal(*FSDP, "--probe", node, write_probe(cli, 4, 100, 9))
    assert "'mi300x'" in cli.refusal(*FSDP, "--probe", write_probe(cli, 8, 100, 9, "mi300x"))
    assert "launcher" in cli.refusal(*FSDP, "--probe", write_probe(cli, 1, 100, 9))


def test_two_networks_give_two_bills(cli):
    job = [*FSDP, "--devices", 16]
    plans = {rate: cli.json(*job, "--network", f"8x{rate}Gbps") for rate in (100, 200)}
    slow, fast = (plan["projection"] for plan in plans.values())
    assert slow["network"]["doubled_step_time_s"] == fast["step_time_s"] < 0.7 * slow["step_time_s"]
    separate = [{"result": cli.write(f"{rate}.json", plan).name} for rate, plan in plans.items()]
    cli(*job, "--network", "8x100Gbps,8x200Gbps", "--tp", 1, "--pp", 1, "--output", "both.json")
    for sources in separate, [{"result": "both.json", "network": f"8x{rate}Gbps"} for rate in plans]:
        offers = [
            {"name": name, "pricing": {"hourly_cost": 3}} | s for name, s in zip(["slow", "fast"], sources, strict=True)
        ]
        report = price(cli, {"training_tokens": 1e9, "offers": offers})
        bills = [1e9 / projection["tokens_per_sec"] / 3600 * 16 * 3 for projection in (slow, fast)]
        assert [offer["total_cost"] for offer in report["offers"]] == pytest.approx(bills)
        assert report["recommended"] == "fast" and "assumed MFU" in report["reason"]


def test_cost_takes_another_stacks_memory_from_its_plan(cli):
    qlora = ["--model", "llama2-70b", "--lora-rank", 8, "--qlora", "--recompute", "full", "--devices", 2]
    cli(*JOB, *qlora, "--accelerator", "l40s", "--mfu", 0.4, "--output", "plan.json")
    offer = {"name": "a", "result": "plan.json", "pricing": {"hourly_cost": 1}}
    report = price(cli, {"training_tokens": 1e6, "offers": [offer]})
    assert any("another stack" in warning for warning in report["warnings"])
    assert "plan it again" in refusal(cli, {"training_tokens": 1e6, "offers": [offer | {"devices": 1}]})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--mfu 45", "such as 0.45"),
        ("--mfu nan", "such as 0.45"),
        ("--mfu 0.4,0.5", "each accelerator one"),
        ("--mfu b200=0.4", "'b200'"),
        ("--mfu 0.4 --precision fp32", "needs a peak"),
        ("--network 8x50GBps", "bits a second"),
        ("--network 0x400Gbps", "8x400Gbps"),
        ("--network 400", "8x400Gbps"),
        ("--latency 5", "only in a projection"),
    ],
)
def test_bad_assumptions_are_refused(cli, options, cause):
    assert cause in cli.refusal(*JOB, *options.split())
