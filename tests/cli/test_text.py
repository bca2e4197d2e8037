"""Text as --data: its tokens, their cache, and the tokeniser of a saved model. tests/stacks holds them to TRL's."""

import subprocess
import sys

import pytest
from launchers import finish, start_ranks
from text_files import END, EOS, saved_rows, sentence, turns, write_tokeniser
from token_files import TRAIN, lines

RUN = [*TRAIN, "--no-audit", "--batch-size", 1, "--tokeniser", "tokeniser", "--python", sys.executable]
NO_PYTHON = ["--python", "absent"]


@pytest.fixture
def tokeniser(cli, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cli.folder / "cache"))
    return write_tokeniser(cli.folder / "tokeniser")


def trained_on(cli, data, steps, *options, **how):
    cli(*RUN, "--data", data, "--steps", steps, "--save-data", "used.jsonl", *options, **how)
    return saved_rows(cli.folder / "used.jsonl")


def targets(tokeniser, row):
    return tokeniser.decode([label for label in row["labels"] if label != -100], skip_special_tokens=False)


def test_rows_are_tokenised_once_and_whole(cli, tokeniser):
    # In a file of bare ids, the first row's end would be padding.
    cli(*TRAIN, "--steps", 0, "--save-model", "model")
    config = cli.read("model/config.json") | {"eos_token_id": EOS, "pad_token_id": EOS}
    model = ["--model", cli.write("config.json", config)]
    rows = [{"text": "the fox</s></s></s>"}, {"prompt": "the dog", "completion": " sleeps"}]
    odd = {"messages": [{"role": "Human", "content": sentence(1, 100)}]}
    cli.write("rows.jsonl", lines([*rows, {"messages": turns("the fox", "jumps")}, odd]))
    first = trained_on(cli, "rows.jsonl", 4, *model)
    assert [targets(tokeniser, row) for row in first[:3]] == [
        "<s>the fox</s></s></s>",
        " sleeps</s>",
        "<s><|start|>user\nthe fox<|end|>\n<|start|>assistant\njumps<|end|>\n",
    ]
    [entry] = (cli.folder / "cache/accelbench/tokens").iterdir()
    assert entry.stat().st_mode & 0o077 == entry.parent.stat().st_mode & 0o077 == 0

    (cli.folder / "rows.jsonl").rename(cli.folder / "moved.jsonl")
    longer = trained_on(cli, "moved.jsonl", 4, *model, *NO_PYTHON, "--seq-len", 128)
    assert longer[:3] == first[:3] and longer[3]["input_ids"][:64] == first[3]["input_ids"] != longer[3]["input_ids"]
    warnings = cli.read("convergence_results.json")["warnings"]
    assert any(warning.startswith("moved.jsonl, line 4: the role 'Human'") for warning in warnings)
    small = cli.write("small.json", config | {"vocab_size": 100})
    assert "moved.jsonl, line 1: token" in cli.refusal(*RUN, "--data", "moved.jsonl", *NO_PYTHON, "--model", small)

    def needs_python(*options):
        return "needs Python" in cli.refusal(*RUN, "--data", "moved.jsonl", *NO_PYTHON, *options)

    assert needs_python("--assistant-only")
    for path in [cli.folder / "moved.jsonl", cli.folder / "tokeniser/chat_template.jinja"]:
        whole = path.read_bytes()
        path.write_bytes(whole + b"\n")
        assert needs_python()
        path.write_bytes(whole)
    whole = entry.read_bytes()
    for damaged in [b"", whole[:-1], whole[:4] + bytes([whole[4] ^ 1]) + whole[5:]]:
        entry.write_bytes(damaged)
        assert needs_python()
    assert trained_on(cli, "moved.jsonl", 4, *model) == first


def test_ranks_share_one_tokenising_of_the_assistants_turns(cli, tokeniser):
    cli.write("chat.jsonl", lines([{"messages": turns("a", sentence(n, 2), "b", "fox")} for n in range(2)]))
    job = [*RUN, "--data", "chat.jsonl", "--assistant-only", "--steps", 1, "--save-data", "used.jsonl"]
    counting = cli.write("python", f'#!/bin/sh\necho >>starts\nexec {sys.executable} "$@"\n')
    counting.chmod(0o700)
    codes, errors = finish(start_ranks(cli, *[[*job, "--python", counting, "--save-model", "tuned"]] * 2))
    assert codes == [0, 0] and (cli.folder / "starts").read_text() == "\n", errors
    found = [targets(tokeniser, row) for row in saved_rows(cli.folder / "used.jsonl")]
    assert found == [f"{sentence(n, 2)}<|end|>\nfox<|end|>\n" for n in range(2)]
    assert {EOS, END} <= set(cli.read("tuned/generation_config.json")["eos_token_id"])


def test_plain_text_from_a_pipe_is_one_stream_even_without_a_cache(cli, tokeniser):
    text = "\n\n".join(sentence(n, 9) for n in range(30))
    cli.write("cache", "not a folder")
    with subprocess.Popen(
        ["cat", cli.write("book", text.replace("\n", "\r\n").encode("utf-16"))], stdout=subprocess.PIPE
    ) as cat:
        rows = trained_on(cli, "/dev/stdin", 3, stdin=cat.stdout)
    assert [token for row in rows for token in row["labels"]] == tokeniser.encode(text).ids[: 3 * 64]


def test_a_bad_row_is_refused_with_its_line_and_nothing_is_cached(cli, tokeniser):
    cli.write("rows.jsonl", lines([{"text": "fox"}]) + "\n" + lines([{"text": "half \ud83d"}]))
    assert "rows.jsonl, line 3: it has '\\ud83d'" in cli.refusal(*RUN, "--data", "rows.jsonl", "--steps", 1)
    assert list((cli.folder / "cache/accelbench/tokens").iterdir()) == []


def test_rows_of_ids_in_a_json_array_need_no_tokeniser(cli):
    rows = [{"input_ids": [5, 6, 7], "labels": [-100, 6, 7]}, {"input_ids": [5, 6], "labels": [6]}]
    message = cli.refusal(*TRAIN, "--data", cli.write("rows.json", rows))
    assert "rows.json, row 2: labels has 1 entries" in message


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('{"text": "fox"}', [], "tiny has no tokeniser for its text. Name one with --tokeniser"),
        ('{"text": "fox"}', ["--tokeniser", "."], "it must be a folder with a tokenizer.json"),
        ('{"input_ids": [5, 6]}', ["--assistant-only"], "it needs data with messages"),
        ("5 6 7\n8 9 10\n", [], "only numbers"),
        (b"ELF\1\0\0\0\7", [], "in no known format"),
    ],
)
def test_what_cannot_be_tokenised_is_refused_without_python(cli, content, options, cause):
    assert cause in cli.refusal(*TRAIN, "--data", cli.write("rows", content), *NO_PYTHON, *options)


@pytest.mark.parametrize("lora", [[], ["--lora-rank", 2]], ids=["full", "lora"])
def test_a_saved_tokeniser_replaces_all_of_an_earlier_one(cli, tokeniser, lora):
    save = [*TRAIN, "--steps", 0, "--eval-samples", 0, *NO_PYTHON, "--save-model"]
    (cli.folder / "tokeniser/additional_chat_templates").mkdir()
    cli.write("tokeniser/additional_chat_templates/tool_use.jinja", "tools")
    cli(*save, "base", "--tokenizer", "tokeniser")
    cli.write("base/generation_config.json", {"temperature": 0.5})
    (cli.folder / "tuned").mkdir()
    for name in ["tokenizer.json", "merges.txt", "notes.txt"]:
        cli.write(f"tuned/{name}", "earlier")
    cli(*save, "tuned", "--model", "base", *lora)
    for path in (cli.folder / "tokeniser").rglob("*.*"):
        assert (cli.folder / "tuned" / path.relative_to(cli.folder / "tokeniser")).read_bytes() == path.read_bytes()
    assert cli.read("tuned/generation_config.json") == {"temperature": 0.5}
    assert (cli.folder / "tuned/notes.txt").exists() and not (cli.folder / "tuned/merges.txt").exists()
    assert {path.name for path in (cli.folder / "tuned.bak1").iterdir()} == {"tokenizer.json", "merges.txt"}
    assert "one of the inputs or outputs" in cli.refusal(
        *save, "new", "--model", "base", "--output", "new/tokenizer.json"
    )
