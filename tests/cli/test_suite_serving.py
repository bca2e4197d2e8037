"""Suites that drive vLLM, on a stand-in whose speeds are known. tests/stacks runs the real llama-bench."""

import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
from suite_harness import column, perf_rows, script_entry, wait_until

POINT = "precision=bf16:inp=200:out=100"
SERVING = f"vllm:benchmark=serving:{POINT}:concurrency=100"
THROUGHPUT = f"vllm:benchmark=throughput:{POINT}:concurrency=100"


@pytest.fixture(autouse=True)
def tools(cli, monkeypatch):
    (cli.folder / "bin").mkdir()
    source = (Path(__file__).parent / "mock_vllm.py").read_text()
    cli.write("bin/vllm", f"#!{sys.executable} -S\n{source}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{cli.folder / 'bin'}:{os.environ['PATH']}")


def calls(cli):
    path = cli.folder / "calls.jsonl"
    return {call["kind"]: call for call in map(json.loads, path.read_text().splitlines())} if path.exists() else {}


def figures(cli, name="performance"):
    return {row["metric"]: float(row[name]) for row in perf_rows(cli) if row[name]}


def has_ended(call):
    return not psutil.pid_exists(call["pid"])


def test_a_server_is_measured_on_loopback_and_ends_with_its_run(cli):
    extras = ":tp=2:model=my/model-7b:kv_cache_dtype=fp8:trust-remote-code:client-request-rate=4:label=Ours"
    env = {"VLLM_HOST_IP": "0.0.0.0", "no_proxy": "example.invalid"}
    printed = cli("run", "--tags", SERVING + extras, "--hourly-cost", 2.5, env=env).stdout
    # A step of 20 ms makes 100 tokens, and a prompt is 199 tokens without its start token.
    rates = {"throughput_tot": 14950, "throughput_gen": 5000}
    times = {"median_ttft": 100, "median_tpot": 20, "median_itl": 18, "median_e2el": 2080}
    assert figures(cli) == pytest.approx(rates | times)
    assert column(cli, "unit") == ["tok/sec"] * 2 + ["ms"] * 4
    priced = figures(cli, "tokens_per_sec_per_dollar_hour")
    assert priced == pytest.approx({"throughput_tot": 2990, "throughput_gen": 1000}) and "2,990" in printed

    server, client = calls(cli)["server"], calls(cli)["serve"]
    assert has_ended(server) and server["port"] == client["port"] != 8000
    assert server["no_enable_prefix_caching"] and server["tensor_parallel_size"] == 2
    assert server["kv_cache_dtype"] == "fp8" and server["trust_remote_code"] and client["trust_remote_code"]
    assert (client["num_prompts"], client["num_warmups"], client["request_rate"]) == (1000, 100, "4")
    assert (client["dataset_name"], client["random_range_ratio"]) == ("random", "0")
    assert (server["env"]["VLLM_HOST_IP"], server["env"]["VLLM_NO_USAGE_STATS"]) == ("127.0.0.1", "1")
    assert client["env"]["no_proxy"] == "example.invalid,127.0.0.1" and len(server["env"]["VLLM_API_KEY"]) == 32

    [path] = cli.folder.glob("*_results.json")
    result = cli.read(path)
    [point] = result["serving"]
    assert (result["label"], point["model"], point["precision"]) == ("Ours", "my/model-7b", "bf16")
    assert [point[key] for key in ["devices", "input_len", "output_len", "concurrency"]] == [2, 199, 100, 100]


def test_the_benchmarks_with_no_server(cli):
    cli("run", "--tags", THROUGHPUT + ":accelerator=h100", "--output-dir", "a")
    assert [float(row["performance"]) for row in perf_rows(cli, "a/perf.csv")] == pytest.approx([15000, 5000])
    result = cli.read("a/vllm_serving.json")
    assert (result["accelerator"], result["serving"][0]["concurrency"]) == ("h100", 100)
    cli("run", "--tags", f"vllm:benchmark=latency:{POINT}:precision=fp8:bs=20:accelerator=cpu", env={"FAULT": "cpu"})
    assert figures(cli) == pytest.approx({"latency": 1, "throughput_tot": 6000, "throughput_gen": 2000})
    assert column(cli, "unit")[0] == "s" and set(column(cli, "training_precision")) == {"fp8"}
    assert cli.read("vllm_serving.json")["accelerator"] == "cpu"
    assert all(call["no_enable_prefix_caching"] for call in calls(cli).values())


def test_a_sweep_is_one_file_of_the_runs_that_succeeded(cli):
    def loads():
        return [point["concurrency"] for point in cli.read("mine_serving.json")["serving"]]

    arguments = "--model m --benchmark throughput --precision bf16"
    cli.write("models.json", [{"name": "mine", "workload": "vllm", "args": arguments, "sweep": {"bs": [1, 8, 64]}}])
    cli("run", "--tags", "mine:bs=8")
    assert loads() == [8]
    resumed = cli.json("run", "--resume", "--hourly-cost", 4)["runs"]
    assert [run["resumed"] for run in resumed] == [False, True, False] and loads() == [1, 8, 64]
    assert resumed[1]["figures"][1]["tokens_per_sec_per_dollar_hour"] == pytest.approx(8 / 0.0108 / 4)

    cli.write("mine_concurrency-8_results.json", "{")
    cli("run", "--resume", env={"FAULT": "crash"}, exits=3)
    assert loads() == [1, 64] and "2 of the sweep's 3" in cli.read("mine_serving.json")["warnings"][0]
    os.utime(cli.folder / "bin/vllm", (1, 1))
    cli("run", "--resume", env={"FAULT": "crash"}, exits=3)
    assert not (cli.folder / "mine_serving.json").exists()


def test_the_gate_knows_which_way_each_metric_improves(cli):
    def gates(fault, exits):
        words = ["--baseline", "perf.csv", "--hourly-cost", 3]
        [run] = cli.json("run", "--tags", SERVING, *words, env={"FAULT": fault}, exits=exits)["runs"]
        return [figure["gate"] for figure in run["figures"]]

    cli("run", "--tags", SERVING, env={"FAULT": "slow"})
    assert gates("", 0) == ["pass"] * 6
    assert gates("slow", 1) == ["regression"] * 6


@pytest.mark.parametrize(
    ("tag", "fault", "reason"),
    [
        (SERVING, "drops", "only 999 of its 1000 requests"),
        (SERVING, "stops", "outputs averaged 50.0 tokens and not 100"),
        (SERVING, "crash", "its server exited with 1: 'torch.OutOfMemoryError"),
        (SERVING, "leaves", "its server exited with 0"),
        (SERVING, "stranger", "timed out after 1 s"),
        (THROUGHPUT, "idle", "measured nothing"),
        (THROUGHPUT, "stops", "tokens and not"),
        (THROUGHPUT, "quantised", "ran in mxfp4 and not in bf16"),
        (THROUGHPUT, "quiet", "does not confirm the precision"),
        (THROUGHPUT + ":accelerator=h100", "cpu", "ran on cpu"),
        (THROUGHPUT + ":frobnicate", "", "unrecognized arguments"),
    ],
)
def test_a_run_that_is_not_what_was_asked_has_no_figure(cli, tag, fault, reason):
    timeout = 1 if fault == "stranger" else 120
    [run] = cli.json("run", "--tags", tag, "--timeout", timeout, env={"FAULT": fault}, exits=3)["runs"]
    assert reason in run["reason"] and (column(cli, "status"), column(cli, "performance")) == (["FAILURE"], [""])
    assert run["result"] is None and not (cli.folder / "vllm_serving.json").exists()
    assert all(map(has_ended, calls(cli).values()))


def test_the_checkpoint_decides_a_precision_of_auto(cli):
    cli("run", "--tags", THROUGHPUT + ":precision=auto", env={"FAULT": "quantised"})
    assert column(cli, "training_precision") == ["mxfp4"] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_server_ends_with_a_suite_that_is_stopped(cli, number):
    suite = cli.start("run", "--tags", SERVING, env={"FAULT": "stranger"})
    wait_until(lambda: len(calls(cli)) == 2)
    suite.send_signal(number)
    suite.communicate()
    wait_until(lambda: all(map(has_ended, calls(cli).values())))


def test_what_would_falsify_a_figure_or_open_a_port_is_refused_before_anything_runs(cli):
    cli.write("m.gguf", "")
    for selector, reason in {
        SERVING + ":host=0.0.0.0": "loopback",
        SERVING + ":hos=0.0.0.0": "loopback",
        SERVING + ":client-base_url=http\\://127.0.0.1": "loopback",
        SERVING + ":kv-events-config.endpoint=a": "loopback",
        SERVING + ":config=a.yaml": "one by one",
        SERVING + ":data-parallel-size=2": "n_gpus",
        SERVING + ":enable_prefix_caching": "cached prompt",
        SERVING + ":client-random-range-ratio=0.5": "sets the requests",
        SERVING + ":dtype=half": "precision=auto",
        SERVING + ":num-prompts=99": "from 100 to",
        SERVING + ":concurrency=many": "whole number",
        SERVING + ":model": "needs one value",
        THROUGHPUT + ":client-request-rate=1": "has a client",
        "vllm:benchmark=serve": "one of serving, throughput, latency",
        "llama-bench": ":model=FILE.gguf",
        "llama-bench:model=absent.gguf": "no GGUF file",
        "llama-bench:model=m.gguf:precision=fp8": "the GGUF file decides",
        "llama-bench:model=m.gguf:concurrency=8": "one stream",
        "llama-bench:model=m.gguf:threads=1\\,2": "one value",
    }.items():
        assert reason in cli.refusal("run", "--tags", THROUGHPUT, selector), selector
    assert not calls(cli) and not (cli.folder / "perf.csv").exists()


def test_only_a_suite_that_asks_for_a_tool_needs_it(cli):
    bare = {"PATH": str(cli.folder)}
    cli.write("m.gguf", "")
    assert "pip install vllm" in cli.refusal("run", "--tags", "smoke", "vllm", env=bare)
    assert "conda-forge's llama.cpp" in cli.refusal("run", "--tags", "llama-bench:model=m.gguf", env=bare)
    assert {"vllm", "llama-bench"} < {run["entry"] for run in cli.json("discover", env=bare)["runs"]}
    assert "vllm" not in cli("run", "--tags", "all", "--dry-run", env=bare).stdout
    [run] = cli.json("run", "--tags", SERVING, "--dry-run")["runs"]
    assert (run["server"][1], run["command"][1:3]) == ("serve", ["bench", "serve"])


def test_only_a_plain_rate_of_tokens_is_priced(cli):
    # Each figure is 800, on four devices at $2.
    expected = {"tokens_per_second,,": "100", "Tok/s/GPU,,": "400", "tokens_per_sec_per_accelerator,,": "400"}
    expected |= {"throughput_gen,tok/sec,1": "400", "throughput,tok/sec,": "100", "throughput,img/s,": ""}
    expected |= {f"{metric},,": "" for metric in ["samples_per_second", "tok/s/user", "million_tokens_per_second"]}
    table = "model,performance,metric,unit,tp\n" + "".join(f"m,800,{cells}\n" for cells in expected)
    cli.write("models.json", [script_entry(cli, "a", f"printf '{table}' >a.csv", multiple_results="a.csv", n_gpus=4)])
    cli.write("perf.csv", "model,performance,metric\nolder,7,tokens_per_second\n")
    cli("run", "--hourly-cost", 2)
    assert column(cli, "tokens_per_sec_per_dollar_hour") == ["", *expected.values()]
    assert column(cli, "hourly_cost") == ["", *(value and "2" for value in expected.values())]
    assert "above 0" in cli.refusal("run", "--hourly-cost", 0)
