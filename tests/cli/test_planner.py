"""`plan` for many devices: FLOPs against published runs, what fits, and claims."""

import pytest
from executable import ROOT

LLAMA_405B = {
    "model_type": "llama",
    "vocab_size": 128256,
    "hidden_size": 16384,
    "intermediate_size": 53248,
    "num_hidden_layers": 126,
    "num_attention_heads": 128,
    "num_key_value_heads": 8,
}
H100 = ["plan", "--accelerator", "h100"]


# Tokens/s and TFLOP/s of one GPU, from NVIDIA's dgxc-benchmarking, NeMo and Megatron-Bridge, and from torchtitan.
@pytest.mark.parametrize(
    ("model", "length", "convention", "tokens_per_s", "tflops"),
    [
        ("llama3.1-8b", 8192, "full", 10_682, 0.6247 * 989),
        ("llama3.1-8b", 8192, "full", 14_049, 0.4107 * 1979),
        ("llama3.1-70b", 8192, "full", 1_118, 0.5432 * 989),
        ("llama2-7b", 4096, "full", 16_934, 780),
        ("llama2-70b", 4096, "full", 1_728, 768),
        ("llama3.1-8b", 8192, "full", 6_667, 0.39 * 989),
        ("llama3.1-8b", 8192, "causal", 14_451, 744),
        ("llama3.1-70b", 8192, "causal", 1_602, 719),
        ("405b.json", 8192, "causal", 292, 737),
        ("llama3.1-8b", 8192, "causal", 30_624, 1576),
        ("llama3.1-70b", 4096, "causal", 1_638, 710),
    ],
)
def test_flops_match_published_runs(cli, model, length, convention, tokens_per_s, tflops):
    cli.write("405b.json", LLAMA_405B)
    flops = cli.json(*H100, "--model", model, "--seq-len", length)["flops_per_token"][convention]
    assert flops * tokens_per_s / 1e12 == pytest.approx(tflops, rel=0.01)


def test_lora_is_counted_as_lora(cli):
    found = cli.json(
        *H100, "--config", ROOT / "configs/llama2-70b-lora-mlperf.json", "--devices", 8, "--precision", "bf16"
    )
    adapters = 80 * 16 * (2 * (8192 + 8192) + 2 * (8192 + 1024))
    assert found["trainable_parameters"] == adapters
    assert found["flops_per_token"]["causal"] == 307_064_995_840 + 6 * adapters
    assert found["memory"]["weights_bytes"] == pytest.approx((2 * found["parameters"] + 4 * adapters) / 8, rel=1e-4)
    assert found["memory"]["optimiser_bytes"] == pytest.approx(8 * adapters / 8, rel=1e-2)


@pytest.mark.parametrize(
    ("recipe", "accelerator", "devices"),
    [
        ("8xmi300x", "mi300x", 8),
        ("16xh100", "h100", 16),
        ("32xh100", "h100", 32),
        ("lora-mlperf", "h100", 8),
        ("lora-mlperf", "mi300x", 8),
    ],
)
def test_the_recipes_have_a_margin_and_waste_no_memory(cli, recipe, accelerator, devices):
    config = ROOT / f"configs/llama2-70b-{recipe}.json"
    memory = cli.json("plan", "--config", config, "--accelerator", accelerator, "--devices", devices)["memory"]
    assert 1.5 * 2**30 < memory["available_bytes"] - memory["peak_bytes"] < 0.08 * memory["available_bytes"]


def test_recompute_auto_takes_the_fewest_layers_that_leave_a_twentieth_free(cli):
    def share_used(*options):
        memory = cli.json(*job, *options)["memory"]
        return memory["peak_bytes"] / memory["available_bytes"]

    job = [*H100, "--model", "llama2-7b", "--devices", 8, "--batch-size", 16]
    layers = int(cli.json(*job, "--recompute", "auto")["execution"]["recompute"])
    assert share_used("--recompute", layers) <= 0.95 < share_used("--recompute", layers - 1)
    assert cli.json(*H100, "--recompute", "auto")["execution"]["recompute"] == "none"
    too_large = cli.json(*H100, "--model", "llama2-70b", "--recompute", "auto")
    assert too_large["execution"]["recompute"] == "full" and not too_large["fits"]


def test_the_bandwidth_that_hides_the_collectives(cli):
    """The forward pass binds: it must gather every weight while it computes a third of the FLOPs."""
    found = cli.json(*H100, "--config", ROOT / "configs/llama2-70b-16xh100.json", "--devices", 16)
    forward_s = 2048 * found["flops_per_token"]["causal"] / 3 / (0.65 * 989e12)
    gathered_gb = 2 * found["parameters"] * 15 / 16 / 1e9
    assert found["bandwidth_needed"] == {"gb_per_s": pytest.approx(gathered_gb / forward_s), "mfu": 0.65}
    assert cli.json(*H100)["bandwidth_needed"] is None


@pytest.mark.parametrize(
    ("model", "devices", "strategy", "bytes_each"),
    [
        ("smollm2-135m", 16, "ddp", 18),
        ("llama2-13b", 16, "hsdp", 16 / 8),
        ("llama2-13b", 8, "fsdp", 16 / 8),
        ("llama2-70b", 64, "fsdp", 16 / 64),
    ],
)
def test_auto_takes_the_simplest_that_fits(cli, model, devices, strategy, bytes_each):
    found = cli.json(*H100, "--model", model, "--devices", devices, "--recompute", "full")
    memory = found["memory"]
    assert found["execution"]["parallel"] == strategy and found["fits"]
    state = memory["weights_bytes"] + memory["gradients_bytes"] + memory["optimiser_bytes"]
    assert state == pytest.approx(bytes_each * found["parameters"], rel=1e-4)
    parts = [value for key, value in memory.items() if key not in ("peak_bytes", "available_bytes")]
    assert sum(parts) == pytest.approx(memory["peak_bytes"])


@pytest.mark.parametrize("model", ["llama2-7b", "llama2-70b"])
def test_the_smallest_setup_fits_and_no_smaller_one(cli, model):
    job = [*H100, "--model", model, "--seq-len", 8192]
    found = cli.json(*job)
    devices, recompute = found["smallest_setup"]["devices"], found["smallest_setup"]["recompute"]
    assert not found["fits"] and cli.json(*job, "--devices", devices, "--recompute", recompute)["fits"]
    assert not cli.json(*job, "--devices", devices, "--recompute", int(recompute) - 1)["fits"]
    assert not cli.json(*job, "--devices", devices - (8 if devices > 8 else 1), "--recompute", "full")["fits"]


def test_the_largest_batch(cli):
    job = [*H100, "--model", "smollm2-135m"]
    found = cli.json(*job, "--batch-size", "max")
    larger = cli.json(*job, "--batch-size", found["execution"]["batch_size"] + 1)["memory"]
    assert found["memory"]["peak_bytes"] <= 0.9 * larger["available_bytes"] < larger["peak_bytes"]
    split = cli.json(*job, "--batch-size", "max", "--global-batch", 2 * 7 * 64, "--devices", 2)["execution"]
    assert split["batch_size"] * split["grad_accum"] == 7 * 64 and split["batch_size"] > 32
    tiny = cli.json(*H100, "--model", "tiny", "--seq-len", 16, "--batch-size", "max")
    assert tiny["execution"]["batch_size"] == 65535  # the rows of a GPU's grid


def test_claims(cli):
    job = [*H100, "--model-size", "70B"]
    assert cli.json(*job, "--claim", 12.4, exits=1)["claim"]["share_of_peak"] == pytest.approx(10.8, abs=0.1)
    assert cli.json(*job, "--claim", 0.5)["claim"]["possible"]
    assert "--model" in cli.refusal(*H100, "--claim", 12.4)
    assert "peak" in cli.refusal("plan", "--accelerator", "cpu", "--model", "tiny", "--claim", 1)


MIXTRAL = {"model_type": "mixtral", "hidden_size": 4096}


def test_experts_take_memory_and_only_active_ones_take_flops(cli):
    found = cli.json(*H100, "--model", cli.write("config.json", MIXTRAL), "--devices", 16)
    assert found["active_parameters"] == pytest.approx(12.88e9, rel=1e-3)
    assert found["flops_per_token"]["causal"] == pytest.approx(6 * 12.75e9 + 6 * 32 * 4096 * 2048, rel=1e-3)
    assert found["memory"]["optimiser_bytes"] == pytest.approx(8 * found["parameters"] / 16, rel=1e-4)
    renamed = cli.json(*H100, "--model", cli.write("config.json", MIXTRAL | {"num_experts": 16}))
    assert renamed["parameters"] == 91_800_997_888  # as Transformers counts them


@pytest.mark.parametrize(
    "options",
    [
        ["--shard-size", 3, "--devices", 8],
        ["--global-batch", 12, "--devices", 8],
        ["--recompute", "some"],
        ["--lora-alpha", 8],
        ["--lora-targets", "qkv", "--lora-rank", 8],
        ["--bandwidth", 100],
    ],
)
def test_bad_options_are_named(cli, options):
    assert options[0] in cli.refusal(*H100, *options)
