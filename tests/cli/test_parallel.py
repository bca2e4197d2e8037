"""Several ranks, recomputation and LoRA give one rank's mathematics."""

import re
import signal
import time

import pytest
from harness import QUICK, SPYING, Command
from launchers import await_line, finish, mpirun, run_ranks, start_ranks, write_uneven_tokens

# No size divides by 3 ranks or by the alignment, so shards start and end within rows.
ODD = {
    "model_type": "qwen3",
    "vocab_size": 131,
    "hidden_size": 60,
    "intermediate_size": 77,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 18,
    "attention_bias": True,
    "tie_word_embeddings": True,
    "pad_token_id": 50,
}
LORA = ["--lora-rank", 3, "--lora-targets", "all-linear"]
PLACEMENTS = [(2, "ddp"), (3, "ddp"), (2, "fsdp"), (3, "fsdp"), (4, "hsdp")]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("parallel"))
    job = ["convergence", "--accelerator", "cpu", "--model", cli.write("config.json", ODD), "--seq-len", 32]
    job += ["--data", write_uneven_tokens(cli), "--global-batch", 12, "--steps", 6, "--eval-samples", 5]
    job += ["--precision", "fp32", "--lr", 3e-3, "--lr-warmup", 1, "--threads", 1]
    for name, options in [("full", []), ("lora", LORA)]:
        cli(*job, *options, "--output", f"{name}.json")
    return cli, job


def assert_same_training(cli, name, result):
    alone = cli.read(f"{name}.json")
    assert len(result["loss_trajectory"]) == 6 and result["loss_trajectory"][-1] != result["loss_trajectory"][0]
    for key in ["loss_trajectory", "grad_norm_trajectory", "eval_loss"]:
        assert result[key] == pytest.approx(alone[key], rel=0, abs=1e-4)
    verdict = cli.json("compare", f"{name}.json", cli.write("candidate.json", result))
    assert {check["name"]: check["outcome"] for check in verdict["checks"]}["Fingerprint"] == "pass"


@pytest.mark.parametrize("recompute", ["none", "full"])
@pytest.mark.parametrize("name", ["full", "lora"])
@pytest.mark.parametrize(("ranks", "strategy"), PLACEMENTS)
def test_ranks_match_one(case, ranks, strategy, name, recompute):
    cli, job = case
    options = ["--parallel", strategy, "--recompute", recompute, *(LORA if name == "lora" else [])]
    options += ["--shard-size", 2] if strategy == "hsdp" else []
    result = cli.json(*job, *options, launcher=mpirun(ranks))
    assert [result["execution"][key] for key in ["ranks", "parallel", "recompute"]] == [ranks, strategy, recompute]
    assert_same_training(cli, name, result)


@pytest.mark.parametrize("variables", [{}, {"ACCELBENCH_NATIVE_COLLECTIVES": "1"}])
def test_the_calls_that_gpus_make(case, variables):
    cli, job = case
    options = ["--parallel", "fsdp", "--kernels", "reference", "--recompute", 2]
    done = cli(*job, *options, "--output", "ranks.json", launcher=mpirun(3), env=SPYING | variables)
    calls = set(re.findall(r"LibTorch: (all-gather|reduce-scatter)", done.stderr))
    assert calls == ({"all-gather", "reduce-scatter"} if variables else set())
    assert_same_training(cli, "full", cli.read("ranks.json"))


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
@pytest.mark.parametrize("options", [[], LORA])
def test_recomputation_changes_no_bit(cli, options, precision):
    job = ["convergence", *QUICK, "--steps", 4, "--precision", precision, *options]
    kept, recomputed = cli.json(*job), cli.json(*job, "--recompute", "full")
    assert all(kept[key] == recomputed[key] for key in ["loss_trajectory", "grad_norm_trajectory", "fingerprint"])


@pytest.mark.parametrize("options", [[], ["--reduce-in", "bf16"], ["--precision", "bf16-pure"]])
def test_sharding_in_bf16_passes_the_strict_verdict(cli, options):
    job = ["convergence", *QUICK, "--steps", 30, "--global-batch", 4]
    cli(*job, *(options if "--precision" in options else []), "--output", "alone.json")
    run_ranks(cli, 2, *job, "--parallel", "fsdp", *options)
    cli("compare", "--strict", "alone.json", "ranks.json")


def test_sharded_ranks_read_and_save_the_same_weights(case):
    cli, job = case
    cli(*job, "--save-model", "trained")
    job = [*job, "--model", "trained"]
    alone = cli.json(*job, "--steps", 0)
    sharded = run_ranks(cli, 3, *job, "--steps", 0, "--parallel", "fsdp", "--save-model", "copied")
    assert sharded["workload"] == alone["workload"] and sharded["eval_loss"] == pytest.approx(alone["eval_loss"])
    assert len({(cli.folder / name / "model.safetensors").read_bytes() for name in ["trained", "copied"]}) == 1


@pytest.mark.parametrize(("options", "bytes_each"), [([], 16), (["--lora-rank", 1], 2)])
def test_model_state_falls_with_the_ranks(cli, options, bytes_each):
    job = ["convergence", *QUICK, "--model", "wide", "--layers", 1, "--steps", 1, "--parallel", "fsdp", *options]
    for ranks in (2, 3):
        result = run_ranks(cli, ranks, *job, "--eval-samples", 0)
        state = result["memory"]["model_state_bytes"]
        assert state == pytest.approx(bytes_each * result["workload"]["model"]["parameters"] / ranks, rel=0.02)
        planned = cli.json("plan", *job[1:], "--devices", ranks)["memory"]
        assert state == sum(planned[f"{part}_bytes"] for part in ["weights", "gradients", "optimiser"])


def test_throughput_is_the_whole_jobs_and_names_a_straggler(cli):
    job = ["throughput", "--accelerator", "cpu", "--seq-len", 1024, "--steps", 8, "--warmup", 2, "--replicates", 1]
    ranks = start_ranks(cli, *[[*job, "--threads", 1]] * 2)
    await_line(ranks[0], "auto chose ddp")
    # Rank 1 gets a fraction of its core.
    while ranks[1].poll() is None:
        for change, seconds in [(signal.SIGSTOP, 0.012), (signal.SIGCONT, 0.002)]:
            ranks[1].send_signal(change)
            time.sleep(seconds)
    assert finish(ranks)[0] == [0, 0]
    result = cli.read("throughput_results.json")
    rates = result["throughput"]
    assert rates["tokens_per_sec"] == pytest.approx(2 * rates["tokens_per_sec_per_accelerator"])
    assert rates["tokens_per_sec"] == pytest.approx(1024 * rates["samples_per_sec"])
    assert 8 / rates["samples_per_sec_per_accelerator"] >= sum(rates["step_times_s"])
    assert [rank["rank"] for rank in rates["ranks"]] == [0, 1] and rates["straggler"]["rank"] == 1
    assert rates["ranks"][0]["communication_share"] > rates["ranks"][1]["communication_share"]
    assert rates["phase_shares"]["communication"] > 0


def test_probe_gives_bus_bandwidth_as_nccl_tests_counts_it(cli):
    found = run_ranks(cli, 2, "probe", *QUICK, "--checkpoint-dir", "storage")
    moved = {(row["name"], row["size"]): row["gb_per_s"] * 1e9 * row["seconds"] for row in found["collectives"]}
    for name, share in [("all-reduce", 1), ("reduce-scatter", 0.5), ("all-gather", 0.5)]:
        assert moved[name, "1.0 MiB"] == pytest.approx(share * 2**20)
    assert [row["name"] for row in found["storage"]] == ["write", "read"]
    assert not list((cli.folder / "storage").iterdir())
