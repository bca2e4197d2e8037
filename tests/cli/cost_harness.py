"""Configs and made-up results for `cost`."""

import json

from executable import ROOT

EXAMPLES = ROOT / "configs" / "cost"
REFERENCE = ROOT / "configs" / "reference" / "convergence.json"
SPOT = {"kind": "spot", "hourly_cost": 1, "preemptions_per_hour": 0.5, "restart_minutes": 20, "checkpoint_seconds": 180}
RESERVED = {"kind": "reserved", "hourly_cost": 2, "discount": 0.25, "term_months": 2}
OWNED = {"kind": "owned", "purchase_cost": 20_000, "depreciation_years": 4, "pue": 1.5, "cost_per_kwh": 0.2}


def offer(name="a", pricing=2, **fields):
    """Ten devices at one sample a second, unless `fields` say otherwise."""
    has_rate = "result" in fields or "tokens_per_sec_per_accelerator" in fields
    rate = {} if has_rate else {"samples_per_sec_per_accelerator": 1}
    pricing = pricing if isinstance(pricing, dict) else {"hourly_cost": pricing}
    return {"name": name, "devices": 10, "pricing": pricing, **rate, **fields}


def cost_config(*offers, hours=1000, **fields):
    """A job that takes those ten devices `hours`."""
    return {"training_samples": hours * 36_000, "offers": list(offers), **fields}


def price(cli, config, *arguments, **options):
    return cli.json("cost", "--config", cli.write("config.json", config), *arguments, **options)


def refusal(cli, config, *arguments):
    return cli.refusal("cost", "--config", cli.write("config.json", config), *arguments)


def assumed(report):
    return {entry["key"]: entry["value"] for entry in report["assumed"]}


def result(rate=1, spread=0.01, workload=None, model=None, **fields):
    """A made-up throughput result of the shipped reference's model, at 2048 tokens."""
    recorded = json.loads(REFERENCE.read_text())["workload"]
    rates = {"samples_per_sec_per_accelerator": rate, "tokens_per_sec_per_accelerator": rate * 2048}
    interval = {key: {"low": value * (1 - spread), "high": value * (1 + spread)} for key, value in rates.items()}
    return {
        "schema": "accelbench.result/1",
        "kind": "throughput",
        "status": "complete",
        "accelerator": "cpu",
        "workload": {**recorded, "model": {**recorded["model"], **(model or {})}, **(workload or {})},
        "execution": {"ranks": 10, "precision": "bf16"},
        "throughput": {**rates, "interval": interval if spread else None},
        **fields,
    }


def two_results(cli, first, second, **fields):
    cli.write("a.json", first)
    cli.write("b.json", second)
    return cost_config(offer("a", result="a.json"), offer("b", result="b.json"), **fields)


def point(rate, concurrency=None, ttft=None, tpot=None, devices=8, **fields):
    """`rate` is output tokens/s of all the devices. The 99th percentiles are three times the medians."""
    latencies = {key: {"median": ms, "p99": 3 * ms} for key, ms in (("ttft_ms", ttft), ("tpot_ms", tpot)) if ms}
    workload = {"scenario": "online", "model": "org/chat-70b", "input_len": 1024, "output_len": 256}
    rates = {"output_tokens_per_sec": rate, "total_tokens_per_sec": 5 * rate}
    return {**workload, "devices": devices, "concurrency": concurrency, **rates, **latencies, **fields}


def served(*points, **fields):
    return {"schema": "accelbench.serving/1", "tool": "vllm", "serving": list(points), **fields}


def by_name(report):
    return {offer["name"]: offer for offer in report["offers"]}
