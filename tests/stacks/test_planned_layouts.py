"""`plan`'s model state for other stacks' layouts, against what PyTorch's own parallelism holds on four CPU ranks."""

import subprocess
import sys

import pytest
from harness import Command
from recording import JOBS

DENSE = {"model_type": "llama", "vocab_size": 1000, "hidden_size": 64, "intermediate_size": 176}
DENSE |= {"num_hidden_layers": 8, "num_attention_heads": 8, "num_key_value_heads": 4}
MIXTURE = DENSE | {"model_type": "mixtral", "num_hidden_layers": 2, "num_local_experts": 8, "num_experts_per_tok": 1}
CASES = {
    "--tensor-parallel 4": {"config": DENSE, "tp": 4},
    "--tensor-parallel 2 --parallel ddp": {"config": DENSE | {"tie_word_embeddings": True}, "tp": 2},
    "--pipeline-parallel 4": {"config": DENSE, "pp": 4},
    "--tensor-parallel 2 --pipeline-parallel 2": {"config": DENSE, "tp": 2, "pp": 2},
    "--pipeline-parallel 4 --virtual-stages 2": {"config": DENSE, "pp": 4, "vp": 2},
    "--tensor-parallel 2 --parallel fsdp": {"config": DENSE, "tp": 2, "fsdp": True},
    "--expert-parallel 4": {"config": MIXTURE},
}


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("layouts"))
    subprocess.run([sys.executable, JOBS / "layouts.py", cli.write("cases.json", CASES)], check=True, timeout=300)
    return [cli.read(f"rank-{rank}.json") for rank in range(4)]


@pytest.mark.parametrize("options", CASES)
def test_each_rank_holds_the_planned_model_state(cli, held, options):
    job = ["--model", cli.write("config.json", CASES[options]["config"]), "--precision", "fp32", "--devices", 4]
    stages = cli.json("plan", "--accelerator", "h100", *job, *options.split())["stages"]
    planned = [stages[rank * len(stages) // 4]["model_state_bytes"] for rank in range(4)]
    measured = [rank[options] for rank in held]
    print(f"{options}: planned {planned}, held {measured}")
    # The plan leaves out only AdamW's step counts.
    assert planned == pytest.approx(measured, rel=0.001)
