"""Fine-tuning a published checkpoint on real text, against Transformers."""

import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import transformers_peer
from executable import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def checkpoint():
    try:
        return Path(huggingface_hub.snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
    except Exception as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")


def test_losses_match(cli, checkpoint):
    tokens = cli.folder / "tokens.npy"
    texts = [ROOT / "LICENSE", *sorted((ROOT / "docs").glob("*.md"))]
    tokenise = [sys.executable, ROOT / "scripts" / "tokenise.py", "--tokeniser", checkpoint, "--output", tokens]
    subprocess.run([*tokenise, *texts], check=True)

    job = ["convergence", "--accelerator", "cpu", "--model", checkpoint, "--data", tokens, "--seq-len", 64]
    job += ["--steps", 6, "--lr", 5e-5, "--lr-warmup", 1, "--precision", "fp32"]
    ours = cli.json(*job, "--save-data", "used.npy")
    peer = transformers_peer.train(ours, transformers_peer.Setup(checkpoint, cli.folder / "used.npy", "fp32"))
    # Random weights would start at log(49152) = 10.8.
    assert ours["loss_trajectory"][0] < 4
    assert ours["loss_trajectory"] == pytest.approx(peer["loss_trajectory"], rel=0, abs=1e-4)
    assert ours["grad_norm_trajectory"] == pytest.approx(peer["grad_norm_trajectory"], rel=1e-3)
