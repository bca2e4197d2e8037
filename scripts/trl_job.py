"""Times one epoch of TRL's SFTTrainer, after a warm-up. chat_benchmark.py runs it.

Its arguments are a mode, the rows, a model folder, and the accelbench result whose job it repeats. It prints the
seconds and the peak memory as JSON.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import datasets
import peft
import torch
import transformers
import trl


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class Stopwatch(transformers.TrainerCallback):  # type: ignore[misc]
    """The first epoch is the warm-up. It is one step, unless there are shapes to compile."""

    def __init__(self, compiles: bool) -> None:
        self.compiles, self.epochs = compiles, 0
        self.started_s = self.ended_s = 0.0

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        self.epochs += 1
        self.started_s = now()

    def on_step_end(self, _args: Any, _state: Any, control: Any, *_: Any, **__: Any) -> None:
        self.ended_s = now()
        control.should_epoch_stop = self.epochs == 1 and not self.compiles


def batching(words: list[str], ours: dict[str, Any], tokens: int) -> dict[str, Any]:
    """Every mode has about the same tokens in a step."""
    size, rows = ours["execution"]["batch_size"], ours["workload"]["global_batch"]
    if "packed" in words:
        return {
            "packing": True,
            "per_device_train_batch_size": 1,
            "gradient_accumulation_steps": -(-tokens // ours["workload"]["seq_len"]),
        }
    size = 1 if "single" in words else size
    return {
        "per_device_train_batch_size": size,
        "gradient_accumulation_steps": rows // size,
        "train_sampling_strategy": "group_by_length" if "grouped" in words else "sequential",
    }


def tokeniser() -> Any:
    """The rows are tokens already, so it only names the padding."""
    import tokenizers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"pad": 0, "end": 1}, unk_token="pad"))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad", eos_token="end")


def main() -> None:
    mode, rows_path, weights, result_path = sys.argv[1:]
    words, ours = mode.split("-"), json.loads(Path(result_path).read_text())
    workload, precision, on_cpu = ours["workload"], ours["execution"]["precision"], ours["accelerator"] == "cpu"
    torch.set_num_threads(ours["execution"]["threads"])
    rows = [json.loads(line) for line in Path(rows_path).read_text().splitlines()]
    step_tokens = sum(len(row["input_ids"]) for row in rows) * workload["global_batch"] // len(rows)
    lora, is_pure = workload.get("lora"), "pure" in words or precision == "bf16-pure"
    is_narrow = is_pure or (lora and precision != "fp32")
    model = transformers.AutoModelForCausalLM.from_pretrained(
        weights, dtype=torch.bfloat16 if is_narrow else torch.float32
    )
    adapters = lora and peft.LoraConfig(r=lora["rank"], lora_alpha=lora["alpha"], target_modules=lora["targets"])
    watch = Stopwatch("compiled" in words)
    with tempfile.TemporaryDirectory() as folder:
        settings = trl.SFTConfig(
            folder,
            num_train_epochs=2,
            max_length=workload["seq_len"],
            completion_only_loss=True,
            learning_rate=workload["optimiser"]["lr"],
            bf16=precision != "fp32" and not is_pure,
            gradient_checkpointing=False,
            torch_compile="compiled" in words,
            use_cpu=on_cpu,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            **batching(words, ours, step_tokens),
        )
        data = datasets.Dataset.from_list(rows)
        trl.SFTTrainer(
            model, settings, train_dataset=data, processing_class=tokeniser(), peft_config=adapters, callbacks=[watch]
        ).train()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 if on_cpu else torch.cuda.max_memory_allocated()
    print(json.dumps({"seconds": watch.ended_s - watch.started_s, "peak_bytes": peak}))


main()
