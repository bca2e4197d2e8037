"""Loads a model or an adapter, and its tokeniser. No code of a model's own is ever run."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers
from accelbench_worker import Refusal

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
TOKENISER_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model", "tekken.json")


def file_of(source: str, name: str) -> Path | None:
    """A file of a folder, or of a repository on the Hub."""
    if Path(source).is_dir():
        return Path(source, name) if Path(source, name).is_file() else None
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
        raise Refusal(f"{source} is neither a folder nor a Hub name, ORG/NAME")
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(source, name))
    except huggingface_hub.errors.EntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise Refusal(f"{source} is not a folder, and the Hub does not give it: {first_line(error)}") from None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def base_of(name: str, given: str | None) -> str | None:
    """The model to which `name` belongs, if it is an adapter."""
    config = file_of(name, "adapter_config.json")
    if config is None:
        if given:
            raise Refusal(f"--base-model is for an adapter, and {name} has no adapter_config.json")
        if file_of(name, "config.json") is None:
            where = "" if Path(name).is_dir() else "; it is not a folder, nor in the Hub's cache or within its reach"
            raise Refusal(f"{name} has no config.json and no adapter_config.json{where}")
        return None
    try:
        base = given or str(json.loads(config.read_bytes())["base_model_name_or_path"])
        if file_of(base, "config.json") is None:
            raise Refusal(f"{base} has no config.json")
    except (Refusal, ValueError, KeyError) as error:
        raise Refusal(f"cannot find the base model of {name}: {error}. Name it with --base-model") from None
    return base


def load_tokeniser(sources: list[str]) -> Any:
    # Without these files, Transformers makes a tokeniser that has no vocabulary.
    source = next((one for one in sources if any(file_of(one, name) for name in TOKENISER_FILES)), None)
    if source is None:
        raise Refusal(f"there is no tokeniser in {' or '.join(sources)}; name one with --tokeniser")
    try:
        return transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError, KeyError) as error:
        raise Refusal(f"cannot load the tokeniser of {source}: {first_line(error)}") from None


def load_weights(name: str, precision: str) -> Any:
    placement = {}
    if torch.cuda.is_available():
        __import__("accelerate")
        placement["device_map"] = "auto"
    try:
        model, found = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=DTYPES[precision], trust_remote_code=False, output_loading_info=True, **placement
        )
    except (ImportError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise Refusal(f"cannot load {name}: {first_line(error)}") from None
    if missing := sorted(found["missing_keys"]):
        raise Refusal(f"{name} lacks {len(missing)} tensors, such as {missing[0]}")
    return model


def add_adapter(model: Any, name: str) -> Any:
    import peft

    with warnings.catch_warnings():
        # PEFT would go on with only a part of the adapter.
        warnings.filterwarnings("error", message=".*(missing|unexpected) adapter keys")
        try:
            return peft.PeftModel.from_pretrained(model, name)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            raise Refusal(f"cannot put {name} on its base model: {' '.join(str(error).split()):.400}") from None
