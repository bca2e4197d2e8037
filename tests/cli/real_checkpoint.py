"""A published checkpoint, and real text in its tokens."""

from pathlib import Path
from pydoc_data.topics import topics

import huggingface_hub
import numpy as np
import tokenizers
from executable import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "model.safetensors", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]


def download_checkpoint():
    """File by file, since a mirror of the Hub may serve a model's files and not their list."""
    paths = [huggingface_hub.hf_hub_download(MODEL, name) for name in FILES]
    return Path(paths[0]).parent


def write_tokens(checkpoint, folder):
    tokeniser = tokenizers.Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    # Real prose that no change to this project alters: the licence, and Python's own help.
    texts = [(ROOT / "LICENSE").read_text(), *topics.values()]
    np.save(folder / "tokens.npy", np.array(tokeniser.encode("<|im_end|>".join(texts)).ids, np.int32))
    return folder / "tokens.npy"
