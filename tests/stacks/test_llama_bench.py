"""A suite runs the real llama-bench on a small Llama, through to a priced page."""

import shutil

import gguf
import numpy as np
import pytest
from suite_harness import column, perf_rows

pytestmark = pytest.mark.skipif(
    not shutil.which("llama-bench"),
    reason="llama-bench is not on the PATH, and scripts/test needs micromamba to get it",
)
QUICK = "accelerator=cpu:n-gpu-layers=0:threads=1:repetitions=3:inp=64:out=16"


def write_model(path, quantisation):
    width, hidden, vocabulary, layers = 128, 384, 512, 2
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType["MOSTLY_" + quantisation])
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_block_count(layers)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(vocabulary)
    writer.add_tokenizer_model("none")
    block = dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], (width, width))
    block |= {"ffn_gate": (hidden, width), "ffn_up": (hidden, width), "ffn_down": (width, hidden)}
    block |= {"attn_norm": (width,), "ffn_norm": (width,)}
    shapes = {"token_embd": (vocabulary, width), "output": (vocabulary, width), "output_norm": (width,)}
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(layers) for name, shape in block.items()}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        kind = gguf.GGMLQuantizationType[quantisation if len(shape) == 2 else "F32"]
        weights = gguf.quantize(random.normal(0, 0.05, shape).astype(np.float32), kind)
        writer.add_tensor(f"{name}.weight", weights, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def rate_of(test):
    """From llama-bench's own timings, and not from the mean that the suite reads."""
    return np.mean([(test["n_prompt"] + test["n_gen"]) * 1e9 / time for time in test["samples_ns"]])


def test_the_built_in_entry_leads_to_a_priced_page(cli):
    write_model(cli.folder / "small.gguf", "Q8_0")
    tag = f"llama-bench:benchmark=throughput:model=small.gguf:{QUICK}:depth=128"
    # Both prices are such that a page gives a whole number, on a fast machine or a slow one.
    cli("run", "--tags", tag, "--hourly-cost", 0.01, "--output-dir", "results")
    [output] = (cli.folder / "results").glob("*_output.json")
    prompt, generation = cli.read(output)
    assert (prompt["n_prompt"], generation["n_gen"], generation["n_depth"], generation["n_threads"]) == (64, 16, 128, 1)
    rates = {"throughput_gen": rate_of(generation), "throughput_prompt": rate_of(prompt)}
    rates["throughput_tot"] = 80 / (64 / rate_of(prompt) + 16 / rate_of(generation))
    rows = {row["metric"]: row for row in perf_rows(cli, "results/perf.csv")}
    assert {metric: float(row["performance"]) for metric, row in rows.items()} == pytest.approx(rates)
    priced = float(rows["throughput_gen"]["tokens_per_sec_per_dollar_hour"])
    assert priced == pytest.approx(100 * rates["throughput_gen"])
    assert f"{priced:,.0f}" in (cli.folder / "results/perf.html").read_text()

    sweep = "results/llama-bench_serving.json"
    [point] = cli.read(sweep)["serving"]
    assert (point["precision"], point["devices"], point["depth"], point["output_len"]) == ("q8_0", 1, 128, 16)
    cli("cost", sweep, "--hourly-cost", 50000, "--output", "cost.json")
    dollars = 50000 / (rates["throughput_gen"] * 3600) * 1e6
    [offer] = cli.read("cost.json")["offers"]
    assert offer["serving"]["cost_per_million_output_tokens"] == pytest.approx(dollars)
    cli("report", sweep, "cost.json", "--output", "report.html")
    assert f"${dollars:,.0f}" in (cli.folder / "report.html").read_text()


def test_an_entry_sweeps_over_precisions_as_files(cli):
    write_model(cli.folder / "a.gguf", "F16")
    write_model(cli.folder / "b.gguf", "Q4_0")
    cli.write("c.gguf", "not a model")
    sweep = {"model": ["a.gguf", "b.gguf", "c.gguf"]}
    cli.write("models.json", [{"name": "mine", "workload": "llama-bench", "args": "--threads 2", "sweep": sweep}])
    runs = cli.json("run", "--tags", f"mine:{QUICK}", exits=3)["runs"]
    assert "failed to load model" in runs[2]["reason"]
    assert column(cli, "training_precision") == ["fp16"] * 3 + ["q4_0"] * 3 + [""]
    assert [point["precision"] for point in cli.read("mine_serving.json")["serving"]] == ["fp16", "q4_0"]


@pytest.mark.parametrize(("change", "reason"), [("n_gpus=2", "ran on"), ("ubatch-size=16-32+16", "2 tests")])
def test_a_run_that_is_not_what_was_asked_fails(cli, change, reason):
    write_model(cli.folder / "small.gguf", "Q8_0")
    [run] = cli.json("run", "--tags", f"llama-bench:model=small.gguf:{QUICK}:depth=0:{change}", exits=3)["runs"]
    assert reason in run["reason"] and column(cli, "status") == ["FAILURE"]
