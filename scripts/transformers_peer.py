"""Trains with Transformers and PyTorch's AdamW, on the recipe of an accelbench result.

It writes a file that `accelbench compare` reads. docs/methodology.md shows its use.
"""

import argparse
import json
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

IGNORED = -100
Sample = tuple[list[int], list[int]]


def read_samples(path: Path) -> Iterator[Sample]:
    """The ids and labels in a file that --save-data wrote."""
    if path.suffix == ".npy":
        for row in np.load(path, mmap_mode="r"):
            yield row.tolist(), row.tolist()
        return
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            sample = json.loads(line)
            yield sample["input_ids"], sample.get("labels", sample["input_ids"])


def pad(rows: list[list[int]], length: int, filler: int, device: str) -> torch.Tensor:
    return torch.tensor([row[:length] + [filler] * (length - len(row)) for row in rows], device=device)


def load_model(source: Path, layers: int, dtype: torch.dtype, device: str) -> Any:
    """A folder gives its weights, and a config.json random ones."""
    if source.is_dir():
        model: Any = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
        return model.to(device).train()
    config = transformers.AutoConfig.from_pretrained(source, num_hidden_layers=layers)
    with torch.device(device):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).train()


def add_adapters(model: Any, lora: dict[str, Any], saved: Path | None) -> Any:
    """PEFT's: those that --save-model wrote, or fresh ones."""
    import peft

    if saved:
        return peft.PeftModel.from_pretrained(model, saved, is_trainable=True)
    config = peft.LoraConfig(r=lora["rank"], lora_alpha=lora["alpha"], target_modules=lora["targets"])
    return peft.get_peft_model(model, config)


def make_optimiser(model: Any, recipe: dict[str, Any], steps: int) -> tuple[torch.optim.AdamW, Any]:
    optimiser = torch.optim.AdamW(model.parameters(), lr=recipe["lr"], weight_decay=recipe["weight_decay"], fused=True)
    name = "constant_with_warmup" if recipe["schedule"] == "constant" else recipe["schedule"]
    return optimiser, transformers.get_scheduler(name, optimiser, recipe["lr_warmup"], steps)


def train(
    result: dict[str, Any],
    source: Path,
    data: Path,
    precision: str,
    device: str,
    compiled: bool,
    adapter: Path | None = None,
) -> dict[str, Any]:
    workload, execution = result["workload"], result["execution"]
    length, batch_size = workload["seq_len"], execution["batch_size"]
    torch.set_num_threads(execution["threads"])
    model = load_model(
        source, workload["model"]["layers"], torch.bfloat16 if precision == "bf16-pure" else torch.float32, device
    )
    if "lora" in workload:
        model = add_adapters(model, workload["lora"], adapter)
    forward = torch.compile(model) if compiled else model
    optimiser, schedule = make_optimiser(model, workload["optimiser"], workload["steps"])
    untimed = (result["throughput"] or {}).get("warmup_steps", 0)

    def now() -> float:
        if device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    samples = read_samples(data)
    batches = []
    for _ in range(workload["steps"]):
        ids, labels = zip(*islice(samples, workload["global_batch"]), strict=True)
        batches.append((pad(list(ids), length, 0, device), pad(list(labels), length, IGNORED, device)))

    losses, norms, started = [], [], now()
    for step, (step_ids, step_labels) in enumerate(batches):
        if step == untimed:
            started = now()
        targets = (step_labels[:, 1:] != IGNORED).sum()
        total = torch.zeros((), device=device)
        for part_ids, part_labels in zip(step_ids.split(batch_size), step_labels.split(batch_size), strict=True):
            with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
                loss = forward(input_ids=part_ids, labels=part_labels, num_items_in_batch=targets, use_cache=False).loss
            loss.backward()
            total += loss.detach()
        norms.append(
            torch.nn.utils.clip_grad_norm_(model.parameters(), workload["optimiser"]["clip_grad"] or float("inf"))
        )
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(total)
    seconds = now() - started

    trajectory = [loss.item() for loss in losses]
    return {
        "accelerator": f"transformers {transformers.__version__} on {device}",
        "final_loss": trajectory[-1],
        "mean_loss": sum(trajectory) / len(trajectory),
        "loss_trajectory": trajectory,
        "grad_norm_trajectory": [norm.item() for norm in norms],
        "samples_per_sec": (len(batches) - untimed) * workload["global_batch"] / seconds,
        "torch": torch.__version__,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path, help="the accelbench result whose recipe to repeat")
    parser.add_argument("--model", type=Path, required=True, help="the initial weights' folder, or a config.json")
    parser.add_argument("--adapter", type=Path, help="for LoRA, the initial adapters' folder")
    parser.add_argument("--data", type=Path, required=True, help="the file that --save-data wrote")
    parser.add_argument("--precision", choices=["bf16", "fp32", "bf16-pure"], default="bf16")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="cuda also means ROCm")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    found = train(
        json.loads(args.result.read_text()),
        args.model,
        args.data,
        args.precision,
        args.device,
        args.compile,
        args.adapter,
    )
    args.output.write_text(json.dumps(found, indent=2) + "\n")


if __name__ == "__main__":
    main()
