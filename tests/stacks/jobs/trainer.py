"""Transformers' Trainer or TRL's, on samples of uneven length. The words on the command line choose how it trains."""

import sys

import common
import torch
import transformers

WORDS = dict([*word.split("="), True][:2] for word in sys.argv[1:])


def tokeniser():
    from tokenizers import Tokenizer, models

    words = Tokenizer(models.WordLevel({str(token): token for token in range(common.VOCAB)}, unk_token="0"))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="0", eos_token="2")


torch.manual_seed(0)
torch.set_num_threads(1)
model = common.tiny_llama()
if "lora" in WORDS:
    import peft

    model = peft.get_peft_model(model, peft.LoraConfig(r=4, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))
samples = [{"input_ids": ids, "labels": ids} for ids in common.rows(160)]
settings = {
    "output_dir": "out",
    "max_steps": 12,
    "per_device_train_batch_size": int(WORDS.get("batch", 2)),
    "gradient_accumulation_steps": int(WORDS.get("accumulate", 2)),
    "learning_rate": 1e-2,
    "warmup_steps": 1,
    "logging_steps": 1,
    "use_cpu": True,
    "disable_tqdm": True,
    "bf16": "bf16" in WORDS,
    "gradient_checkpointing": "checkpoint" in WORDS,
    "save_steps": 7,
    "eval_strategy": "steps",
    "eval_steps": 5,
    "eval_on_start": True,
}
if "compile" in WORDS:
    settings["torch_compile_backend"] = WORDS["compile"]
if "trl" in WORDS:
    import datasets
    import trl

    rows = datasets.Dataset.from_list([{"input_ids": sample["input_ids"]} for sample in samples])
    data = {"train_dataset": rows, "eval_dataset": rows.take(4), "processing_class": tokeniser()}
    trainer = trl.SFTTrainer(model, trl.SFTConfig(**settings), **data)
else:
    collator = transformers.DataCollatorForSeq2Seq(tokeniser())
    arguments = transformers.TrainingArguments(**settings, include_num_input_tokens_seen="non_padding")
    trainer = transformers.Trainer(model, arguments, collator, samples, samples[:4])
trainer.train()
logs = [entry for entry in trainer.state.log_history if "loss" in entry]
columns = ([entry[key] for entry in logs] for key in ("loss", "grad_norm"))
common.write_log(model, *columns, tokens=[entry.get("num_tokens") or entry["num_input_tokens_seen"] for entry in logs])
