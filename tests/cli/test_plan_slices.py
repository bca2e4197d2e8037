"""`plan --slices`: a whole model's speed from two slices, and the slices that give none."""

import pytest

H100 = ["plan", "--accelerator", "h100"]


def write_slice(cli, layers, *options):
    """A made-up result: a layer takes 10 ms forward, 20 backward and 5 to update, and the rest 1, 2 and 3."""
    planned = cli.json(*H100, "--model", "llama2-7b", "--layers", layers, *options)
    phases = {"data": 0, "forward": 1 + 10 * layers, "backward": 2 + 20 * layers, "optimiser": 3 + 5 * layers}
    total = sum(phases.values())
    rates = {"samples_per_sec_per_accelerator": 1000 / total, "phase_shares": {k: v / total for k, v in phases.items()}}
    result = {"schema": "accelbench.result/1", "accelerator": "h100", "workload": planned["workload"]}
    return cli.write(
        f"{layers}.json", result | {"execution": planned["execution"] | {"kernels": "fused"}, "throughput": rates}
    )


def test_projection(cli):
    slices = ["plan", "--slices", write_slice(cli, 4), write_slice(cli, 2)]
    alone = cli.json(*slices)
    assert alone["projection"]["step_time_s"] == pytest.approx((6 + 35 * 32) / 1000)
    assert not alone["workload"]["model"]["slice"] and "PROJECTED" in cli(*slices).stdout

    cluster = [*slices, "--devices", 1024, "--parallel", "fsdp", "--grad-accum", 2]
    fast, slow = (cli.json(*cluster, "--bandwidth", rate)["projection"] for rate in (1e9, 1))
    assert fast["step_time_s"] == pytest.approx((2 * (3 + 30 * 32) + (3 + 5 * 32) / 1024) / 1000, rel=1e-4)
    sent = 2 * (2 + 2 + 4) * alone["parameters"] * 1023 / 1024 / 1e9
    assert slow["step_time_without_overlap_s"] == pytest.approx(fast["step_time_s"] + sent)
    assert sent <= slow["step_time_s"] <= slow["step_time_without_overlap_s"]
    assert any("1 GB/s" in text for text in slow["assumptions"])

    # Under hsdp each node sums the whole gradient with the others, as it does under ddp.
    links = ["--bandwidth", 1, "--shard-bandwidth", 1e9, "--parallel", "hsdp"]
    summed = 2 * 4 * alone["parameters"] * 127 / 128 / 1e9
    hybrid = cli.json(*cluster, *links)["projection"]
    assert hybrid["step_time_without_overlap_s"] == pytest.approx(fast["step_time_s"] + summed, rel=1e-3)

    assert "--bandwidth" in cli.refusal(*cluster)
    assert "seq_len" in cli.refusal(*slices, "--seq-len", 4096)
    assert "two depths" in cli.refusal("plan", "--slices", "2.json", "2.json")
    assert "lora" in cli.refusal("plan", "--slices", "2.json", write_slice(cli, 3, "--lora-rank", 8))


def noisy_slice(cli, layers, spread):
    path = write_slice(cli, layers)
    result = cli.read(path)
    rate = result["throughput"]["samples_per_sec_per_accelerator"]
    ends = {"low": rate / (1 + spread), "high": rate / (1 - spread)}
    result["throughput"]["interval"] = {"samples_per_sec_per_accelerator": ends}
    return cli.write(path.name, result | {"warnings": ["it throttled"]}).name


def test_a_projection_carries_the_slices_noise_to_dollars(cli):
    slices = ["plan", "--slices", noisy_slice(cli, 4, 0.05), noisy_slice(cli, 2, 0.05)]
    plan = cli.json(*slices) | {"fits": True, "accelerator": "cpu"}
    # 32 layers take 15 times the 146 ms of four, less 14 times the 76 ms of two.
    slow, fast = 15 * 146 * 1.05 - 14 * 76 * 0.95, 15 * 146 * 0.95 - 14 * 76 * 1.05
    interval = plan["projection"]["interval"]["samples_per_sec_per_accelerator"]
    assert interval == pytest.approx({"low": 1000 / slow, "high": 1000 / fast})
    assert plan["projection"]["warnings"] == ["4.json: it throttled", "2.json: it throttled"]
    assert "2.json: it throttled" in cli(*slices).stdout

    offers = [
        {"name": name, "result": cli.write(f"{name}.json", plan).name, "pricing": {"hourly_cost": price}}
        for name, price in [("a", 1), ("b", 1.1)]
    ]
    cost = cli.json("cost", "--config", cli.write("prices.json", {"training_samples": 3.6e6, "offers": offers}))
    assert cost["offers"][0]["total_cost_interval"] == pytest.approx({"low": fast, "high": slow})
    assert cost["verdict"] == "too_close" and "a: 2.json: it throttled" in cost["warnings"]


def test_noisy_slices(cli):
    assert "within their noise" in cli.refusal("plan", "--slices", noisy_slice(cli, 2, 0.5), noisy_slice(cli, 4, 0.5))
    found = cli.json("plan", "--slices", noisy_slice(cli, 2, 0.4), noisy_slice(cli, 4, 0.4))["projection"]
    assert 1 / found["step_time_s"] < found["interval"]["samples_per_sec_per_accelerator"]["high"] < 1000 / 76
    found = cli.json("plan", "--slices", "2.json", write_slice(cli, 4))["projection"]
    assert found["interval"] is None and "4.json has no interval" in found["warnings"][-1]


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("execution", "ranks", 2),
        ("execution", "kernel_set", "avx2"),
        ("execution", "attention", "math"),
        ("execution", "kv_heads", "repeated"),
        ("execution", "graph", True),
        ("execution", "tune", True),
        ("environment", "device", "H100 PCIe"),
    ],
)
def test_slices_that_ran_differently_are_refused(cli, part, key, value):
    deeper = cli.read(write_slice(cli, 4))
    deeper.setdefault(part, {})[key] = value
    assert f"differ in {key}" in cli.refusal("plan", "--slices", write_slice(cli, 2), cli.write("4.json", deeper))


def test_a_slice_on_short_samples_is_refused(cli):
    deeper = cli.read(write_slice(cli, 4))
    deeper["execution"]["skips_padding"] = True
    assert "short samples" in cli.refusal("plan", "--slices", write_slice(cli, 2), cli.write("4.json", deeper))


def test_an_interrupted_slice_is_refused(cli):
    cli.write("4.json", cli.read(write_slice(cli, 4)) | {"status": "interrupted"})
    assert "only a complete run" in cli.refusal("plan", "--slices", write_slice(cli, 2), "4.json")


@pytest.mark.parametrize(
    ("times", "cause"), [(6, "6 times as long as 2, which no"), (2.2, "which no"), (2.05, ""), (0.9, "not the slower")]
)
def test_times_that_the_layers_cannot_explain_are_refused(cli, times, cause):
    deeper = cli.read(write_slice(cli, 4))
    deeper["throughput"]["samples_per_sec_per_accelerator"] = 1000 / (76 * times)
    slices = ["--slices", write_slice(cli, 2), cli.write("4.json", deeper)]
    assert cause in cli("plan", *slices, exits=2 if cause else 0).stderr


def test_a_slices_noise_comes_from_its_steps(cli):
    drifting = cli.read(noisy_slice(cli, 4, 0.001))
    drifting["throughput"]["step_times_s"] = [0.2] * 30 + [1.8] * 30
    assert "within their noise" in cli.refusal(
        "plan", "--slices", noisy_slice(cli, 2, 0.001), cli.write("4.json", drifting)
    )


def test_slices_replace_the_mfu_of_their_accelerator_in_a_search(cli):
    slices = ["plan", "--slices", write_slice(cli, 2), write_slice(cli, 4), "--mfu", 0.3]
    rows = cli.json(*slices, "--accelerator", "h100,mi300x", "--devices", 8)["candidates"]
    assert {(row["accelerator"], row["projection"]["assumed_mfu"]) for row in rows} == {("h100", None), ("mi300x", 0.3)}
    split = cli.json(*slices, "--tp", 4, "--grad-accum", 1, "--bandwidth", 1e9)["projection"]
    assert split["step_time_s"] == pytest.approx((6 + 35 * 32) / 4000) and "replace its --mfu" in split["warnings"][-1]


SHAPE = {"vocab_size": 256, "hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 24, "head_dim": 32}
SHAPE |= {"num_attention_heads": 4, "num_key_value_heads": 2}
EXPERTS = {"model_type": "qwen3_moe", "num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 128}


@pytest.mark.parametrize(
    ("config", "cause", "depths"),
    [
        ({"model_type": "gemma3_text", "sliding_window": 64}, "a sliding window", (1, 7)),
        (EXPERTS | {"mlp_only_layers": [0, 1, 2]}, "have experts", (3, 4)),
        (EXPERTS | {"decoder_sparse_step": 2}, "have experts", (2, 4)),
    ],
)
def test_the_layers_between_the_slices_must_be_like_the_rest(cli, config, cause, depths):
    model = ["--model", cli.write("config.json", SHAPE | config)]
    refusal = cli.refusal("plan", *model, "--slices", *(write_slice(cli, layers, *model) for layers in (1, 2)))
    assert cause in refusal and "time slices of {} and {}".format(*depths) in refusal
    found = cli.json("plan", *model, "--slices", *(write_slice(cli, layers, *model) for layers in depths))
    assert found["projection"]["step_time_s"] == pytest.approx((6 + 35 * 24) / 1000)


def test_slices_with_balanced_routing(cli):
    slices = [write_slice(cli, layers, "--model", "mixtral-8x7b", "--routing", "balanced") for layers in (1, 2)]
    found = cli.json("plan", "--slices", *slices)
    assert found["workload"]["routing"] == "balanced"
    assert found["projection"]["step_time_s"] == pytest.approx((6 + 35 * 32) / 1000)
