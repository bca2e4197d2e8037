"""Figures that change only on purpose.

After such a change, renew them with `PYTHONPATH=scripts scripts/python tests/cli/pins.py`.
"""

import json
import tempfile
from pathlib import Path

from executable import ROOT
from harness import Command
from launchers import finish, rank_variables

PINS = ROOT / "tests" / "pins"

SMALL = {"vocab_size": 131, "hidden_size": 60, "intermediate_size": 77, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 6, "num_key_value_heads": 2}
LLAMA3_ROPE = {"factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 32}
WINDOW = {"use_sliding_window": True, "sliding_window": 7, "max_window_layers": 1}
CONFIGS = {
    "llama3.json": {**SMALL, "model_type": "llama", "attention_bias": True, "mlp_bias": True, "pad_token_id": 3}
    | {"rope_scaling": {"rope_type": "llama3", **LLAMA3_ROPE}},
    "qwen3.json": {**SMALL, **WINDOW, "model_type": "qwen3", "head_dim": 18, "tie_word_embeddings": True},
    "qwen2.json": {"model_type": "qwen2", "hidden_size": 4096, **WINDOW, "sliding_window": 512},
    "mistral.json": {"model_type": "mistral", "hidden_size": 4096},
    "mixtral.json": {"model_type": "mixtral", "hidden_size": 4096},
}

PLANS = [
    f"--accelerator {accelerator} --model {model} {options}".strip()
    for accelerator, model, options in [
        ("h100", "tiny", ""),
        ("h100", "wide", "--precision fp32 --batch-size 4"),
        ("h100", "smollm2-135m", "--batch-size max"),
        ("h100", "smollm2-135m", "--devices 8 --parallel fsdp --kernels reference --attention math"),
        ("h100", "llama2-7b", ""),
        ("h100", "llama2-7b", "--precision bf16-pure --recompute 8"),
        ("h100", "llama2-7b", "--devices 8 --parallel ddp --precision fp8"),
        ("h100", "llama2-13b", "--devices 4 --parallel fsdp --reduce-in bf16 --grad-accum 4"),
        ("h100", "llama2-70b", "--layers 4 --global-batch 8"),
        ("h100", "llama2-70b", "--devices 32 --parallel hsdp --shard-size 16 --recompute auto"),
        ("h100", "llama3.1-8b", "--lora-rank 16"),
        ("h100", "llama3.1-8b", "--devices 3 --parallel fsdp --seq-len 8192 --kv-heads grouped"),
        ("mi300x", "llama2-70b", "--devices 8 --lora-rank 16 --lora-targets all-linear --recompute full"),
        ("mi300x", "llama3.1-70b", "--devices 16 --precision fp8 --graph"),
        ("mi300x", "mistral.json", "--seq-len 16384"),
        ("mi300x", "qwen2.json", "--devices 2"),
        ("mi300x", "mixtral.json", "--devices 8"),
        ("mi300x", "mixtral.json", "--lora-rank 8 --precision bf16-pure"),
        ("mi300x", "qwen3.json", "--devices 3 --parallel fsdp --lora-rank 3 --lora-targets k_proj,up_proj"),
        ("mi300x", "llama3.json", "--precision fp32"),
    ]
]
PLANNED = ["workload", "execution", "parameters", "active_parameters", "trainable_parameters", "flops_per_token"]
PLANNED += ["checkpoint_bytes", "memory", "fits", "smallest_setup", "ceiling", "bandwidth_needed"]

# The number of ranks, and the options.
RUNS = {
    "tiny": (1, "--precision fp32"),
    "bf16": (1, "--data uniform --schedule cosine --seed 7 --batch-size 2"),
    "qwen3": (1, "--precision fp32 --model qwen3.json --grad-accum 2 --recompute 1"),
    "lora": (1, "--precision fp32 --model llama3.json --lora-rank 3 --lora-targets all-linear"),
    "fsdp": (2, "--precision fp32 --model llama3.json --parallel fsdp"),
}
RECIPE = "convergence --accelerator cpu --seq-len 80 --steps 4 --lr 3e-3 --lr-warmup 1 --eval-samples 2 --threads 1"
# With AVX2 the GEMMs and attention are ours, so no fp32 value passes through MKL or oneDNN, and glibc picks the
# same expf and logf on every such CPU.
ONE_ARITHMETIC = {"ACCELBENCH_CPU_ISA": "avx2", "ATEN_CPU_CAPABILITY": "avx2"}
CURVES = ["loss_trajectory", "grad_norm_trajectory", "eval_loss"]


def pinned(name):
    return json.loads((PINS / name).read_text())


def write_configs(cli):
    for name, config in CONFIGS.items():
        cli.write(name, config)


def plan(cli, options):
    write_configs(cli)
    found = cli.json("plan", *options.split())
    return {key: found[key] for key in PLANNED}


def train(cli, name, env):
    write_configs(cli)
    ranks, options = RUNS[name]
    words = [*RECIPE.split(), *options.split(), "--output", f"{name}-result.json"]
    codes, errors = finish([cli.start(*words, env=env | rank) for rank in rank_variables(ranks)])
    assert codes == [0] * ranks, errors
    return cli.read(f"{name}-result.json")


def write_pins(name, cases):
    """One line for each figure, so that a diff names what changed."""
    blocks = [
        f" {json.dumps(case)}: {{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in pins.items())
        for case, pins in cases.items()
    ]
    (PINS / name).write_text("{\n" + "\n },\n".join(blocks) + "\n }\n}\n")


def renew():
    with tempfile.TemporaryDirectory() as folder:
        cli = Command(Path(folder))
        write_pins("plans.json", {options: plan(cli, options) for options in PLANS})
        results = {name: train(cli, name, ONE_ARITHMETIC) for name in RUNS}
    kept = ["workload", *CURVES, "fingerprint"]
    write_pins("training.json", {name: {key: result[key] for key in kept} for name, result in results.items()})


if __name__ == "__main__":
    renew()
