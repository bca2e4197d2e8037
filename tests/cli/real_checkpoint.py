"""A published checkpoint, and real text in its tokens."""

import subprocess
import sys
from pathlib import Path

import huggingface_hub
from executable import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download_checkpoint():
    return Path(huggingface_hub.snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))


def write_tokens(checkpoint, folder):
    tokens = folder / "tokens.npy"
    texts = [ROOT / "LICENSE", *sorted((ROOT / "docs").glob("*.md"))]
    tokenise = [sys.executable, ROOT / "scripts" / "tokenise.py", "--tokeniser", checkpoint, "--output", tokens]
    subprocess.run([*tokenise, *texts], check=True)
    return tokens
