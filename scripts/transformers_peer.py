"""Trains with Transformers and PyTorch's AdamW, on the recipe of an accelbench result.

It writes a file that `accelbench compare` reads. Under torchrun it uses PyTorch's DDP or FSDP, as the result did.
 docs/methodology.md shows its use.
"""

import argparse
import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

IGNORED = -100
Sample = tuple[list[int], list[int]]


@dataclass
class Setup:
    """What the result does not say."""

    model: Path
    data: Path
    precision: str
    device: str = "cpu"
    compiled: bool = False
    liger: bool = False
    adapter: Path | None = None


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


def distribute(model: Any, strategy: str, precision: str) -> Any:
    if strategy == "ddp":
        return torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    policy = MixedPrecisionPolicy(torch.bfloat16, torch.float32) if precision == "bf16" else MixedPrecisionPolicy()
    for part in [*model.model.layers, model]:
        fully_shard(part, mp_policy=policy)
    return model


def prepare_model(result: dict[str, Any], setup: Setup) -> Any:
    workload, execution = result["workload"], result["execution"]
    dtype = torch.bfloat16 if setup.precision == "bf16-pure" else torch.float32
    model = load_model(setup.model, workload["model"]["layers"], dtype, setup.device)
    if setup.liger:
        from liger_kernel.transformers import _apply_liger_kernel_to_instance

        _apply_liger_kernel_to_instance(model)
    if execution["recompute"] == "full":
        model.gradient_checkpointing_enable({"use_reentrant": False})
    if "lora" in workload:
        model = add_adapters(model, workload["lora"], setup.adapter)
    return distribute(model, execution["parallel"], setup.precision) if torch.distributed.is_initialized() else model


def peak_bytes(device: str) -> int:
    if device != "cpu":
        return int(torch.cuda.max_memory_allocated())
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def train(result: dict[str, Any], setup: Setup) -> dict[str, Any]:
    workload, execution, device = result["workload"], result["execution"], setup.device
    is_shared = torch.distributed.is_initialized()
    rank, ranks = (torch.distributed.get_rank(), torch.distributed.get_world_size()) if is_shared else (0, 1)
    torch.set_num_threads(execution["threads"])
    model = prepare_model(result, setup)
    forward = torch.compile(model) if setup.compiled else model
    optimiser, schedule = make_optimiser(model, workload["optimiser"], workload["steps"])
    clip = workload["optimiser"]["clip_grad"] or float("inf")
    untimed = (result["throughput"] or {}).get("warmup_steps", 0)

    def now() -> float:
        if device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    samples = read_samples(setup.data)
    batches = []
    for _ in range(workload["steps"]):
        rows = zip(*islice(samples, workload["global_batch"]), strict=True)
        batches.append(
            [
                pad(list(part), workload["seq_len"], filler, device)
                for part, filler in zip(rows, [0, IGNORED], strict=True)
            ]
        )

    losses, norms, started = [], [], now()
    for step, batch in enumerate(batches):
        if step == untimed:
            started = now()
        # DDP and FSDP take the mean over the ranks.
        targets = (batch[1][:, 1:] != IGNORED).sum() / ranks
        total = torch.zeros((), device=device)
        parts = list(zip(*(whole.chunk(ranks)[rank].split(execution["batch_size"]) for whole in batch), strict=True))
        for index, (ids, labels) in enumerate(parts):
            holds_back = hasattr(model, "no_sync") and index + 1 < len(parts)
            with model.no_sync() if holds_back else contextlib.nullcontext():
                with torch.autocast(device, torch.bfloat16, enabled=setup.precision == "bf16"):
                    loss = forward(input_ids=ids, labels=labels, num_items_in_batch=targets, use_cache=False).loss
                loss.backward()
            total += loss.detach() / ranks
        norms.append(torch.nn.utils.clip_grad_norm_(model.parameters(), clip))
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        if is_shared:
            torch.distributed.all_reduce(total)
        losses.append(total)
        if step == 0:
            print(f"step 1/{len(batches)}  loss {total.item():.4f}", file=sys.stderr, flush=True)
    seconds = now() - started

    trajectory = [loss.item() for loss in losses]
    return {
        "accelerator": f"transformers {transformers.__version__} on {device}",
        "final_loss": trajectory[-1],
        "mean_loss": sum(trajectory) / len(trajectory),
        "loss_trajectory": trajectory,
        "grad_norm_trajectory": [norm.item() for norm in norms],
        "samples_per_sec": (len(batches) - untimed) * workload["global_batch"] / seconds,
        "peak_bytes": peak_bytes(device),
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
    parser.add_argument("--liger", action="store_true", help="use Liger Kernel, on a GPU")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        if args.device == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        torch.distributed.init_process_group("gloo" if args.device == "cpu" else "nccl")
    setup = Setup(args.model, args.data, args.precision, args.device, args.compile, args.liger, args.adapter)
    found = train(json.loads(args.result.read_text()), setup)
    if int(os.environ.get("RANK", 0)) == 0:
        args.output.write_text(json.dumps(found, indent=2) + "\n")
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        os._exit(0)  # an orderly exit can abort while Gloo's threads still run


if __name__ == "__main__":
    main()
