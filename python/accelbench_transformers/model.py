"""Builds the job's model with Transformers and PEFT, and divides it between the ranks with PyTorch."""

import datetime
import json
import math
import os
import re
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
import transformers
from torch.nn import Module

from .weights import fill_seeded

Settings = dict[str, Any]
LINEAR_MODULES = 7  # those that --lora-targets all-linear names
EXPERT_GEMMS = {"grouped": "grouped_mm", "loop": "eager"}


def config_of(values: Settings, layers: int | None) -> tuple[Any, int]:
    """With only its first layers, and how many it had. A model's own code is never run."""
    kind = (
        transformers.CONFIG_MAPPING[values["model_type"]]
        if values.get("model_type") in transformers.CONFIG_MAPPING
        else None
    )
    if kind is None or kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        version, name = transformers.__version__, values.get("model_type")
        raise ValueError(f"Transformers {version} has no causal language model with model_type {name!r}")
    if "quantization_config" in values:
        raise ValueError("quantised models are not supported; use the unquantised release, or `accelbench record`")
    config = kind.from_dict(values)
    text = config.get_text_config(decoder=True)
    full_layers = text.num_hidden_layers
    if layers is not None and layers < full_layers:
        for name, value in list(vars(text).items()):
            if isinstance(value, list) and len(value) == full_layers and "layer" in name:
                setattr(text, name, value[:layers])
        text.num_hidden_layers = layers
    text.use_cache = False
    return config, full_layers


def describe(path: str, layers: int | None) -> Settings:
    with open(path, "rb") as file:
        config, full_layers = config_of(json.load(file), layers)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    text, embedding = config.get_text_config(decoder=True), model.get_input_embeddings()
    pad_token = getattr(text, "pad_token_id", None)
    return {
        "model_type": config.model_type,
        "architecture": type(model).__name__,
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "full_layers": full_layers,
        "vocab_size": min(text.vocab_size, embedding.num_embeddings),
        "hidden_size": getattr(text, "hidden_size", embedding.embedding_dim),
        "init_stddev": getattr(text, "initializer_range", None) or 0.02,
        "pad_token": pad_token if isinstance(pad_token, int) and 0 <= pad_token < text.vocab_size else None,
    }


def load(settings: Settings) -> Module:
    config, _ = config_of(settings["config"], settings["layers"])
    if (weight := settings["aux_loss_weight"]) is not None:
        config.output_router_logits, config.router_aux_loss_coef = weight > 0, weight
    if settings["expert_gemms"] in EXPERT_GEMMS:
        config._experts_implementation = EXPERT_GEMMS[settings["expert_gemms"]]
    dtype = torch.bfloat16 if settings["precision"] == "bf16-pure" else torch.float32
    # A foreign model may draw its vectors, which every CPU does alike. A sharded one may not fit one device.
    on_host = settings["is_foreign"] or settings["shard_size"] > 1
    torch.manual_seed(settings["seed"])
    if settings["weights"]:
        model, found = transformers.AutoModelForCausalLM.from_pretrained(
            settings["weights"], config=config, dtype=dtype, output_loading_info=True
        )
        if missing := sorted(found["missing_keys"]):
            raise ValueError(f"{settings['weights']} lacks {len(missing)} tensors, such as {missing[0]}")
    else:
        with torch.device("cpu" if on_host else settings["device"]):
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    positions = getattr(config, "max_position_embeddings", None) or math.inf
    tables = [one for one in model.modules() if isinstance(one, torch.nn.Embedding)]
    if settings["seq_len"] > positions and any(0 <= table.num_embeddings - positions <= 2 for table in tables[1:]):
        raise ValueError(f"it has learned {positions} positions, so --seq-len can be no more")
    if settings["liger"]:
        from liger_kernel.transformers import _apply_liger_kernel_to_instance

        _apply_liger_kernel_to_instance(model)
    if settings["recompute"]:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    if lora := settings["lora"]:
        import peft

        is_all = settings["is_foreign"] and len(lora["targets"]) == LINEAR_MODULES
        targets = "all-linear" if is_all else lora["targets"]
        adapters = peft.LoraConfig(r=lora["rank"], lora_alpha=lora["alpha"], target_modules=targets)
        model = peft.get_peft_model(model, adapters, autocast_adapter_dtype=False)
    return model.train()


def expert_gemms(config: Any) -> str | None:
    if getattr(config, "num_experts_per_tok", None) is None:
        return None
    return "grouped" if getattr(config, "_experts_implementation", None) == EXPERT_GEMMS["grouped"] else "loop"


def expert_matrices(name: str, fused: torch.Tensor, is_mixtral: bool) -> dict[str, torch.Tensor]:
    """Transformers 5 holds a layer's experts in two tensors, and saves each expert's matrices by themselves."""
    experts, _, kind = name.rpartition(".")
    gate, up, down = ("w1", "w3", "w2") if is_mixtral else ("gate_proj", "up_proj", "down_proj")
    modules = [down] if kind == "down_proj" else [gate, up]
    return {
        f"{experts}.{expert}.{module}.weight": matrix
        for expert, matrices in enumerate(fused)
        for module, matrix in zip(modules, matrices.chunk(len(modules)), strict=True)
    }


def seeded_weights(model: Module, settings: Settings) -> dict[str, Callable[[int], None]]:
    """The matrices that come from the seed, by their names in a saved model. Each is filled from its key."""
    device = torch.device(settings["device"])
    pad_rows = {id(one.weight): one.padding_idx for one in model.modules() if isinstance(one, torch.nn.Embedding)}

    def filler(weight: torch.Tensor, stddev: float) -> Callable[[int], None]:
        def fill(key: int) -> None:
            fill_seeded(weight, key, stddev, device)
            if pad_rows.get(id(weight)) is not None:
                weight.detach()[pad_rows[id(weight)]] = 0

        return fill

    is_mixtral = settings["config"]["model_type"] == "mixtral" and not settings["is_foreign"]

    def stored_name(name: str) -> str:
        return name.replace(".mlp.", ".block_sparse_moe.") if is_mixtral else name

    found = {}
    for name, weight in model.named_parameters():
        if ".lora_A." in name:
            found[stored_name(name.replace(".default.", "."))] = filler(weight, 1 / math.sqrt(3 * weight.shape[-1]))
        elif weight.dim() > 1 and ".lora_" not in name and not settings["weights"]:
            own_name = stored_name(re.sub(r"\.base_layer\b", "", name.removeprefix("base_model.model.")))
            is_fused = weight.dim() == 3 and not settings["is_foreign"]
            parts = expert_matrices(own_name, weight.detach(), is_mixtral) if is_fused else {own_name: weight}
            found |= {key: filler(part, settings["init_stddev"]) for key, part in parts.items()}
    return found


def distribute(model: Module, settings: Settings) -> Module:
    device, meeting = torch.device(settings["device"]), settings["meeting"]
    if not meeting:
        return model.to(device)
    os.environ.setdefault("GLOO_SOCKET_IFNAME", meeting["interface"])
    timeout = datetime.timedelta(seconds=meeting["timeout_s"])
    store = dist.PrefixStore(meeting["prefix"], dist.TCPStore(meeting["host"], meeting["port"], timeout=timeout))
    ranks, shards = settings["ranks"], settings["shard_size"]
    backend = "gloo" if device.type == "cpu" else "nccl"
    dist.init_process_group(backend, store=store, rank=settings["rank"], world_size=ranks, timeout=timeout)
    if shards == 1:
        # A router may leave an expert without a token.
        is_sparse = any(
            "expert" in name and isinstance(one, torch.nn.ModuleList) for name, one in model.named_modules()
        )
        return torch.nn.parallel.DistributedDataParallel(
            model.to(device), gradient_as_bucket_view=True, find_unused_parameters=is_sparse
        )
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    shape = {"shard": shards} if shards == ranks else {"replicate": ranks // shards, "shard": shards}
    mesh = dist.init_device_mesh(device.type, tuple(shape.values()), mesh_dim_names=tuple(shape))
    reduced = torch.bfloat16 if settings["reduces_in_bf16"] else torch.float32
    policy = (
        MixedPrecisionPolicy(torch.bfloat16, reduced) if settings["precision"] == "bf16" else MixedPrecisionPolicy()
    )
    blocks = [one for one in model.modules() if type(one).__name__ in (model._no_split_modules or ())]
    for part in [*reversed(blocks), model]:
        fully_shard(part, mesh=mesh, mp_policy=policy)
    return model
