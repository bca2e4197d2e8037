"""The tokens and targets of text, against the dataset that TRL's SFTTrainer prepares, and a saved model in use."""

import csv
import json
import sys
from pathlib import Path

import datasets
import pytest
import transformers
import trl
from accelbench_text.encoding import Encoder
from harness import Command
from row_kinds import CHATS, KINDS, chat
from text_files import MARKED, UNMARKED, saved_rows, turns, write_tokeniser
from token_files import TRAIN, lines

RUN = [*TRAIN, "--seq-len", 256, "--no-audit", "--batch-size", 1, "--python", sys.executable]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("models"))
    for name, template in [("unmarked", UNMARKED), ("marked", MARKED)]:
        write_tokeniser(cli.folder / name, template)
        cli(*TRAIN, "--steps", 0, "--tokeniser", name, "--save-model", name)
    return cli.folder


def prepared_by_trl(models, kinds, **options):
    rows = []
    for ours, theirs in kinds.values():
        config = trl.SFTConfig(models / "out", max_length=256, use_cpu=True, bf16=False, report_to=[], **options)
        dataset = datasets.Dataset.from_list(theirs or ours)
        trainer = trl.SFTTrainer(str(models / "marked"), config, train_dataset=dataset)
        rows += trainer.train_dataset.select_columns(["input_ids", "labels"]).to_list()
    return rows


def prepared_by_us(cli, model, name, kinds, *options):
    rows = [row for ours, _ in kinds.values() for row in ours]
    keys = sorted({key for row in rows for key in row})
    # A column has one type in Parquet, so its rows are of kinds that agree.
    if name.endswith(".parquet"):
        datasets.Dataset.from_dict({key: [row.get(key) for row in rows] for key in keys}).to_parquet(cli.folder / name)
    elif name.endswith(".csv"):
        with open(cli.folder / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, keys)
            writer.writeheader()
            writer.writerows({key: v if isinstance(v, str) else json.dumps(v) for key, v in r.items()} for r in rows)
    else:
        cli.write(name, lines(rows) if name.endswith(".jsonl") else rows)
    cli(*RUN, "--model", model, "--data", name, "--steps", len(rows), "--save-data", "used.jsonl", *options)
    return saved_rows(cli.folder / "used.jsonl")


def test_every_kind_of_row_in_every_container(cli, models):
    expected = prepared_by_trl(models, KINDS)
    for name in ["rows.jsonl", "rows.json", "rows.csv"]:
        assert prepared_by_us(cli, models / "unmarked", name, KINDS) == expected, name
    by_kind = {kind: expected[3 * at : 3 * at + 3] for at, kind in enumerate(KINDS)}
    by_kind["ids"] = by_kind["strings"]
    for left_out in [{"turns"}, set(KINDS) - {"turns"}]:
        kinds = {kind: rows for kind, rows in (KINDS | {"ids": (by_kind["ids"], None)}).items() if kind not in left_out}
        assert prepared_by_us(cli, models / "unmarked", "rows.parquet", kinds) == sum(map(by_kind.get, kinds), [])


def test_the_assistants_turns_with_and_without_marks(cli, models):
    expected = prepared_by_trl(models, CHATS, assistant_only_loss=True)
    for model in ["marked", "unmarked"]:
        assert prepared_by_us(cli, models / model, "rows.jsonl", CHATS, "--assistant-only") == expected, model


@pytest.mark.parametrize("family", ["smollm2", "llama3", "llama3_1", "qwen2_5", "mistral", "gemma3", "qwen3"])
def test_a_published_template_has_the_targets_of_trls_marked_copy(models, family):
    tokeniser = transformers.AutoTokenizer.from_pretrained(models / "unmarked")
    tokeniser.add_tokens(["<|im_start|>", "<|im_end|>", "<|eot_id|>", "<end_of_turn>"], special_tokens=True)
    tokeniser.chat_template = (Path(trl.__file__).parent / "chat_templates" / f"{family}.jinja").read_text()
    marked = trl.chat_template_utils.get_training_chat_template(tokeniser, require_prefix_preservation=False)
    encoder = Encoder(tokeniser, family, assistant_only=True)
    for messages in [chat(0), chat(1)]:
        # Qwen3 gives only the last answer its empty thoughts.
        if family == "qwen3" and len(messages) > 2:
            with pytest.raises(ValueError, match="rewrites what comes before the end of message 2"):
                encoder.draft({"messages": messages})
            continue
        encoder.encode([draft := encoder.draft({"messages": messages})])
        expected = tokeniser.apply_chat_template(messages, chat_template=marked, return_assistant_tokens_mask=True)
        assert encoder.finish(draft, "") == (expected["input_ids"], expected["assistant_masks"])


@pytest.mark.parametrize("lora", [[], ["--lora-rank", 2]], ids=["full", "lora"])
def test_pipeline_loads_a_saved_model(cli, models, lora):
    cli.write("chat.jsonl", lines([{"messages": turns("the dog", "sleeps")}]))
    training = ["--data", "chat.jsonl", "--steps", 60, "--lr", 0.01, "--lr-warmup", 0, "--precision", "fp32"]
    base = models / "unmarked"
    if lora:  # adapters cannot move a random head far, so they start from a model that knows another answer
        cli.write(
            "other.jsonl", lines({"messages": turns("the dog", answer)} for answer in ["jumps", "jumps", "sleeps"])
        )
        cli(*RUN, "--model", base, *training, "--data", "other.jsonl", "--batch-size", 3, "--save-model", "base")
        base = cli.folder / "base"
    cli(*RUN, "--model", base, *training, *lora, "--save-model", "tuned")
    generate = transformers.pipeline("text-generation", str(cli.folder / "tuned"), device="cpu")
    [answer] = generate(turns("the dog"), do_sample=False, max_new_tokens=20)
    assert answer["generated_text"] == turns("the dog", "sleeps")
