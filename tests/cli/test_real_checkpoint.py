"""Fine-tuning a published checkpoint on real text, against Transformers."""

import sys

import pytest
from huggingface_hub.errors import LocalEntryNotFoundError
from real_checkpoint import MODEL, download_checkpoint, write_tokens


@pytest.fixture(scope="module")
def checkpoint():
    try:
        return download_checkpoint()
    except LocalEntryNotFoundError as error:
        pytest.skip(f"{MODEL} is not cached, and the Hub cannot be reached: {error}")


def test_losses_match(cli, checkpoint, on_transformers):
    tokens = write_tokens(checkpoint, cli.folder)
    job = ["convergence", "--accelerator", "cpu", "--model", MODEL, "--data", tokens, "--seq-len", 64]
    job += ["--steps", 6, "--lr", 5e-5, "--lr-warmup", 1, "--precision", "fp32"]
    ours, peer = cli.json(*job, "--python", sys.executable), cli.json(*job, *on_transformers, "--no-audit")
    assert peer["workload"] == ours["workload"]
    # Random weights would start at log(49152) = 10.8.
    assert ours["loss_trajectory"][0] < 4
    assert ours["loss_trajectory"] == pytest.approx(peer["loss_trajectory"], rel=0, abs=1e-4)
    assert ours["grad_norm_trajectory"] == pytest.approx(peer["grad_norm_trajectory"], rel=1e-3)
