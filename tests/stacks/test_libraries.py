"""`record` on the real Trainer, TRL, PEFT and Lightning, against the numbers that each logs itself."""

import sys

import pytest
from recording import JOBS, assert_as_logged, assert_unchanged, command, record, timed_tokens

# The jobs evaluate after steps 4 and 9 and save after step 6, which falls into the step that follows.
TIMED_STEPS = [2, 3, 4, 6, 8, 9, 11]


def assert_tokens_as_logged(result, log):
    assert len(result["throughput"]["step_times_s"]) == len(TIMED_STEPS)
    assert timed_tokens(result) == sum(log["tokens"][step] - log["tokens"][step - 1] for step in TIMED_STEPS)


def test_the_trainer_with_autocast_and_checkpointing(cli):
    job = command("trainer.py", "bf16", "checkpoint")
    result = record(cli, job)
    assert_as_logged(result, cli.read("log.json"))
    assert_tokens_as_logged(result, cli.read("log.json"))
    assert_unchanged(cli, job)
    assert result["workload"]["optimiser"].items() >= {"kind": "adamw", "lr": 0.01, "clip_grad": 1}.items()
    assert result["execution"].items() >= {"precision": "bf16", "batch_size": 2, "grad_accum": 2}.items()
    assert result["environment"]["python"].keys() >= {"python", "torch", "transformers", "accelerate"}
    assert result["unseen"] == []
    # 6N + 6LdS, with samples of 12 to 24 tokens.
    weights, rates = 2 * (2 * 32 * 32 + 2 * 32 * 16 + 3 * 32 * 48) + 96 * 32, result["throughput"]
    attention = rates["model_tflops_per_accelerator"] * 1e12 / rates["tokens_per_sec"] - 6 * weights
    assert 15 < attention / (6 * 2 * 32) < 22


def test_trl_with_peft(cli):
    result = record(cli, command("trainer.py", "trl", "lora"))
    assert_as_logged(result, cli.read("log.json"))
    assert_tokens_as_logged(result, cli.read("log.json"))
    assert result["workload"]["lora"] == {"rank": 4, "alpha": 8, "targets": ["q_proj", "v_proj"]}
    assert result["throughput"]["model_tflops_per_accelerator"] > 0
    names = {name for group in result["fingerprint"]["weight_gradient"] for name in group}
    assert "model.layers.1.self_attn.q_proj.lora_B" in names


def test_the_trainer_under_accelerate_launch(cli):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--cpu", "--num_processes=1"]
    result = record(cli, [*launch, JOBS / "trainer.py", "lora", "compile=aot_eager"])
    assert_as_logged(result, cli.read("log.json"))
    assert result["execution"]["compile"]
    assert "compiled regions" in result["unseen"][0]


def test_the_trainer_on_two_ranks_compares_in_full_with_one_larger_batch(cli):
    result = record(cli, command("trainer.py", ranks=2))
    assert_as_logged(result, cli.read("log.json"))
    assert_tokens_as_logged(result, cli.read("log.json"))
    assert (result["execution"]["parallel"], result["workload"]["global_batch"]) == ("ddp", 8)

    record(cli, command("trainer.py", "batch=8", "accumulate=1"), name="alone.json")
    checks = {check["name"]: check for check in cli.json("compare", "--strict", "alone.json", "result.json")["checks"]}
    isolated = cli.read("alone.json")["isolated_fingerprint"]
    count = sum(len(group) - 1 for key in isolated.keys() - {"version"} for group in isolated[key])
    assert f"In isolation, {count} tensors agree" in checks["Fingerprint"]["detail"]


@pytest.mark.parametrize("words", [[], ["ddp"]])
def test_lightning(cli, words):
    result = record(cli, command("lit.py", *words))
    assert_as_logged(result, cli.read("log.json"))
    assert timed_tokens(result) == 10 * 8 * 16 * (1 + len(words))
