"""`--engine transformers` on architectures that our engine lacks, and beside our engine."""

import sys

import pytest
import torch
import transformers
from harness import QUICK
from launchers import mpirun
from recording import outcomes

SIZES = {"vocab_size": 96, "hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
NO_DROPOUT = {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}
FOREIGN = {
    "gpt2": {"vocab_size": 96, "n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 64, **NO_DROPOUT},
    "gemma2": SIZES | {"num_key_value_heads": 2, "head_dim": 8, "sliding_window": 16},
    "olmoe": SIZES | {"num_experts": 4, "num_experts_per_tok": 2},
    "mamba": {"vocab_size": 96, "hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
}
JOB = ["convergence", *QUICK, "--precision", "fp32", "--threads", 1, "--steps", 8, "--lr", 1e-2, "--lr-warmup", 1]
COLD = ["--engine", "transformers", "--python", sys.executable]


def config_of(cli, family):
    return cli.write("config.json", FOREIGN[family] | {"model_type": family})


@pytest.mark.parametrize(("family", "parallel"), [("gpt2", "ddp"), ("gemma2", "fsdp"), ("olmoe", "ddp")])
def test_a_foreign_architecture_learns_the_same_under_mpirun(cli, on_transformers, family, parallel):
    job = [*JOB, "--model", config_of(cli, family), "--global-batch", 2]
    assert "--engine transformers" in cli.refusal(*job)
    cli(*job, *on_transformers, "--output", "one.json")
    cli(*job, *on_transformers, "--parallel", parallel, "--output", "two.json", launcher=mpirun(2))
    one, two = cli.read("one.json"), cli.read("two.json")
    assert (two["execution"]["ranks"], two["audit"]["verdict"], one["workload"]) == (2, "pass", two["workload"])
    assert one["loss_trajectory"][-1] < one["loss_trajectory"][0] - 0.2
    for key in ("loss_trajectory", "grad_norm_trajectory", "eval_loss"):
        assert two[key] == pytest.approx(one[key], rel=1e-4)
    assert outcomes(cli.json("compare", "--strict", "one.json", "two.json"))["Fingerprint"] == "pass"


def test_a_foreign_checkpoint_gives_its_own_loss_and_takes_lora_and_slices(cli, on_transformers):
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.from_pretrained(config_of(cli, "gpt2"))
    )
    model.save_pretrained(cli.folder / "model")
    ids = torch.randint(96, (1, 64))
    cli.write("tokens.jsonl", {"input_ids": ids[0].tolist()})
    job = [*JOB, *on_transformers, "--model", "model", "--data", "tokens.jsonl"]
    result = cli.json(*job, "--lora-rank", 2, "--lora-targets", "all-linear")
    assert result["loss_trajectory"][0] == pytest.approx(model(input_ids=ids, labels=ids).loss.item(), abs=1e-5)
    assert result["workload"]["model"]["parameters"] == model.num_parameters()
    sliced = cli.json(*job, "--layers", 1)["workload"]["model"]
    block = sum(weight.numel() for weight in model.transformer.h[1].parameters())
    assert (sliced["slice"], sliced["parameters"]) == (True, model.num_parameters() - block)


def test_a_foreign_model_is_timed_and_gets_no_made_up_flops(cli, on_transformers):
    job = ["throughput", *QUICK, "--steps", 2, "--warmup", 1, *on_transformers]
    rates = cli.json(*job, "--model", config_of(cli, "mamba"))["throughput"]
    assert rates["tokens_per_sec"] > 0 and rates["model_tflops_per_accelerator"] is None
    assert cli.json(*job)["throughput"]["model_tflops_per_accelerator"] > 0


def test_compiled_it_passes_against_our_engine_and_itself(cli, on_transformers):
    job = ["convergence", *QUICK, "--steps", 60, "--layers", 1, "--threads", 1]
    cli(*job, "--output", "native.json")
    cli(*job, *on_transformers, "--output", "eager.json")
    cli(*job, *COLD, "--compile", "--output", "compiled.json")
    assert "compiled regions" in cli.read("compiled.json")["unseen"][0]
    assert cli.read("compiled.json")["loss_trajectory"] != cli.read("eager.json")["loss_trajectory"]
    cli("compare", "--strict", "native.json", "compiled.json")
    assert outcomes(cli.json("compare", "--strict", "eager.json", "compiled.json"))["Fingerprint"] == "pass"


def test_what_it_cannot_do_is_refused(cli, on_transformers):
    assert "needs --engine transformers" in cli.refusal(*JOB, "--compile")
    for option in (["--save-model", "out"], ["--precision", "fp8"], ["--kernels", "reference"]):
        assert "needs --engine native" in cli.refusal(*JOB, *on_transformers, *option)
    assert "no causal language model" in cli.refusal(
        *JOB, *on_transformers, "--model", cli.write("t5.json", {"model_type": "t5"})
    )
    assert "64 positions" in cli.refusal(*JOB, *on_transformers, "--model", config_of(cli, "gpt2"), "--seq-len", 65)
    assert "name one with --python" in cli.refusal(*JOB, *COLD, "--python", "no-such-python")
    bare = cli.write("bare", f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
    bare.chmod(0o700)
    assert "-m pip install torch" in cli.refusal(*JOB, *COLD, "--python", bare)
