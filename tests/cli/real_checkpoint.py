"""A published checkpoint, and real text in its tokens."""

import subprocess
import sys
from pathlib import Path

import huggingface_hub
from executable import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "model.safetensors", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]


def download_checkpoint():
    """File by file, since a mirror of the Hub may serve a model's files and not their list."""
    paths = [huggingface_hub.hf_hub_download(MODEL, name) for name in FILES]
    return Path(paths[0]).parent


def write_tokens(checkpoint, folder):
    tokens = folder / "tokens.npy"
    texts = [ROOT / "LICENSE", *sorted((ROOT / "docs").glob("*.md"))]
    tokenise = [sys.executable, ROOT / "scripts" / "tokenise.py", "--tokeniser", checkpoint, "--output", tokens]
    subprocess.run([*tokenise, *texts], check=True)
    return tokens
