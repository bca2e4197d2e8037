"""Twelve steps in fp32 against TRL's SFTTrainer, which gets the same weights and rows and makes its own batches."""

import datasets
import peft
import pytest
import transformers
import trl
from harness import Command
from row_kinds import KINDS
from text_files import MARKED, sentence, write_tokeniser
from token_files import TRAIN, lines

JOB = [*TRAIN, "--seq-len", 256, "--precision", "fp32", "--no-audit", "--lr", 3e-3, "--lr-warmup", 2]
JOB += ["--weight-decay", 0, "--adam-beta2", 0.95]
LORA = ["--lora-rank", 4, "--lora-targets", "all-linear"]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A model, and the adapters that our runs start from."""
    cli = Command(tmp_path_factory.mktemp("start"))
    write_tokeniser(cli.folder / "model", MARKED)
    cli(*TRAIN, "--steps", 0, "--tokeniser", "model", "--save-model", "model")
    cli(*JOB, *LORA, "--steps", 0, "--model", cli.folder / "model", "--save-model", "adapters")
    return cli.folder


def trained_by_trl(start, rows, has_lora, **options):
    model = transformers.AutoModelForCausalLM.from_pretrained(start / "model")
    if has_lora:
        model = peft.PeftModel.from_pretrained(model, start / "adapters", is_trainable=True)
    settings = {"learning_rate": 3e-3, "warmup_steps": 2, "adam_beta2": 0.95, "max_length": 256, "logging_steps": 1}
    settings |= {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "save_strategy": "no"}
    config = trl.SFTConfig(start / "out", disable_tqdm=True, **settings, **options)
    tokeniser = transformers.AutoTokenizer.from_pretrained(start / "model")
    trainer = trl.SFTTrainer(model, config, train_dataset=datasets.Dataset.from_list(rows), processing_class=tokeniser)
    trainer.train()
    return [entry for entry in trainer.state.log_history if "loss" in entry]


def assert_same_training(ours, theirs):
    assert len(theirs) == 12 and theirs[-1]["loss"] < theirs[0]["loss"] - 0.01
    assert ours["loss_trajectory"] == pytest.approx([step["loss"] for step in theirs], rel=0, abs=1e-4)
    assert ours["grad_norm_trajectory"] == pytest.approx([step["grad_norm"] for step in theirs], rel=1e-3)


@pytest.mark.parametrize("lora", [[], LORA], ids=["full", "lora"])
@pytest.mark.parametrize("kind", [*KINDS, "assistant-only"])
def test_each_kind_of_row(cli, start, on_transformers, kind, lora):
    """Three rows make a step of two, and then a short one."""
    only = kind == "assistant-only"
    rows, converted = KINDS["messages" if only else kind]
    data = ["--data", cli.write("rows.jsonl", lines(rows)), *on_transformers[2:], *["--assistant-only"] * only]
    ours = cli.json(*JOB, *lora, *data, "--model", start / "model", "--batch-size", 2, "--epochs", 6, "--shuffle")
    batches = {"per_device_train_batch_size": 2, "num_train_epochs": 6, "assistant_only_loss": only}
    assert_same_training(ours, trained_by_trl(start, converted or rows, lora, **batches))


@pytest.mark.parametrize("lora", [[], LORA], ids=["full", "lora"])
def test_packed_rows(cli, start, on_transformers, lora):
    """There are more rows than TRL packs at a time, and many of one length."""
    rows = [
        {"prompt": sentence(n, 1 + n % 7), "completion": " " + sentence(n + 1, 1 + n * n % 61)} for n in range(1100)
    ]
    data = ["--data", cli.write("rows.jsonl", lines(rows)), *on_transformers[2:], "--pack", "--shuffle"]
    ours = cli.json(*JOB, *lora, *data, "--model", start / "model", "--batch-size", 2, "--grad-accum", 2, "--steps", 12)
    batches = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "max_steps": 12}
    assert_same_training(ours, trained_by_trl(start, rows, lora, packing=True, **batches))


def test_a_mixture_of_experts_with_its_auxiliary_loss(cli, on_transformers):
    """Each epoch ends with a step of one micro-batch, where the others have two."""
    write_tokeniser(cli.folder / "model", MARKED)
    cli(*TRAIN, "--model", "tiny-moe", "--steps", 0, "--tokeniser", "model", "--save-model", "model")
    rows = [{"prompt": sentence(n, 1 + n % 7), "completion": " " + sentence(n + 1, 1 + n * n % 31)} for n in range(14)]
    job = [*JOB, "--model", "model", "--data", cli.write("rows.jsonl", lines(rows)), "--shuffle", "--epochs", 3]
    job += ["--batch-size", 2, "--grad-accum", 2, "--router-aux-loss-coef", 0.2]
    batches = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "num_train_epochs": 3}
    theirs = trained_by_trl(cli.folder, rows, False, router_aux_loss_coef=0.2, **batches)
    for engine in [on_transformers[2:], on_transformers]:
        assert_same_training(cli.json(*job, *engine), theirs)
