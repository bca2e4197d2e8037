"""What a job is made of: its device, libraries, model and optimiser. No text of the job's is among them."""

import platform
import socket
import sys
from typing import Any

import torch

from .journal import Event
from .model import Model, unwrapped

LIBRARIES = "transformers trl peft accelerate lightning pytorch_lightning deepspeed flash_attn liger_kernel triton"
CONFIG_NAMES = ("model_type", "hidden_act", "hidden_activation", "rope_type", "type", "layer_types")


def device_facts(device: torch.device) -> Event:
    facts = {"type": device.type, "host": socket.gethostname()}
    if device.type != "cuda":
        return facts
    gpu = torch.cuda.get_device_properties(device)
    address: list[Any] = [getattr(gpu, f"pci_{part}_id", None) for part in ("domain", "bus", "device")]
    return facts | {
        "name": gpu.name,
        "architecture": gpu.gcnArchName.split(":")[0] if torch.version.hip else f"sm_{gpu.major}{gpu.minor}",
        "compute_units": gpu.multi_processor_count,
        "memory_bytes": gpu.total_memory,
        "pci_address": None if None in address else "{:04x}:{:02x}:{:02x}.0".format(*address),
        "uuid": str(gpu.uuid),
        "runtime": torch.version.hip or torch.version.cuda,
    }


def versions() -> Event:
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in ["torch", *LIBRARIES.split()]}
    return {"python": platform.python_version()} | {name: str(version) for name, version in found.items() if version}


def library_settings(device: torch.device) -> Event:
    if device.type != "cuda":
        return {}
    matmul = torch.backends.cuda.matmul
    uses_tf32 = matmul.fp32_precision == "tf32" if hasattr(matmul, "fp32_precision") else matmul.allow_tf32
    switches = {"tf32": uses_tf32, "bf16_reduced_precision_reduction": matmul.allow_bf16_reduced_precision_reduction}
    return {name: "on" if is_on else "off" for name, is_on in switches.items()}


def precision(model: Model, seen: set[torch.dtype]) -> str:
    """`seen` are the types of modules' outputs. Accelerate's autocast may be inside a compiled region."""
    if any("Float8" in type(module).__name__ for module in model.modules):
        return "fp8"
    state = getattr(sys.modules.get("accelerate.state"), "AcceleratorState", None)
    mixed = state._shared_state.get("_mixed_precision") if state else None
    if mixed == "fp8":
        return "fp8"
    stored = {weight.dtype for _, _, weight in model.parameters()}
    trained = {weight.dtype for _, _, weight in model.parameters() if weight.requires_grad}
    if torch.bfloat16 in seen | stored or mixed == "bf16":
        return "bf16-pure" if trained == {torch.bfloat16} else "bf16"
    return "fp16" if torch.float16 in seen | stored or mixed == "fp16" else "fp32"


def numbers_of(config: dict[Any, Any]) -> Event:
    """Its numbers and switches, and the few names that decide its mathematics."""
    kept = {}
    for key, value in config.items():
        if isinstance(value, dict) and key not in ("id2label", "label2id", "task_specific_params"):
            kept[str(key)] = numbers_of(value)
        elif value is None or isinstance(value, int | float) or key in CONFIG_NAMES:
            kept[str(key)] = value
    return kept


def lora_facts(model: Model) -> Event | None:
    """Of PEFT's adapters."""
    layers = [module for module in model.modules if "lora_alpha" in vars(module) and isinstance(module.r, dict)]
    layers = [layer for layer in layers if layer.r]
    if not layers:
        return None
    return {
        "rank": max(max(layer.r.values()) for layer in layers),
        "alpha": max(max(layer.lora_alpha.values()) for layer in layers),
        "targets": sorted({model.name(layer).rpartition(".")[2] for layer in layers}),
    }


def model_facts(model: Model) -> Event:
    pretrained = next((module for module in model.modules if hasattr(vars(module).get("config"), "model_type")), None)
    named = pretrained if pretrained is not None else next(map(unwrapped, model.modules), None)
    facts = {"architecture": type(named).__name__.removeprefix("FSDP"), "lora": lora_facts(model)}
    if pretrained is None:
        return facts
    config = pretrained.config
    return facts | {
        "name": getattr(config, "_name_or_path", None) or None,
        "attention": str(getattr(config, "_attn_implementation", "")),
        "config": numbers_of(config.to_dict() if hasattr(config, "to_dict") else vars(config)),
    }


def learning_rate(optimiser: Any) -> float | None:
    """One that lies on a device cannot be read without a wait."""
    rate = next((group.get("lr") for group in optimiser.param_groups if group["params"]), None)
    return None if rate is None or (torch.is_tensor(rate) and not rate.is_cpu) else float(rate)


def optimiser_facts(optimiser: Any) -> Event:
    def most(*keys: str) -> float | None:
        values = [next((group[key] for key in keys if key in group), None) for group in optimiser.param_groups]
        return max((float(one) for one in values if isinstance(one, int | float | torch.Tensor)), default=None)

    beta1, beta2, *_ = [*map(float, optimiser.param_groups[0].get("betas") or []), None, None]
    facts = {"kind": type(optimiser).__name__.lower(), "lr": most("max_lr", "initial_lr", "lr")}
    facts |= {"beta1": beta1, "beta2": beta2, "epsilon": most("eps"), "momentum": most("momentum")}
    return {key: value for key, value in (facts | {"weight_decay": most("weight_decay")}).items() if value is not None}


def compilations() -> int:
    dynamo = sys.modules.get("torch._dynamo.utils")
    return int(dynamo.counters["stats"]["unique_graphs"] + dynamo.counters["frames"]["total"]) if dynamo else 0


def has_drawn_numbers(device: torch.device) -> bool:
    """Whether a GPU's generator has been used since it was seeded."""
    return bool(device.type == "cuda" and torch.cuda.default_generators[device.index].get_offset() > 0)
