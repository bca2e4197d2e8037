"""Which samples of a file are trained on and held out, and which of their tokens are targets."""

import json

import numpy as np
import pytest
from large_files import LLAMA
from launchers import await_line, finish
from token_files import TRAIN, json_lines, lines, npy

ROWS = np.random.default_rng(0).integers(10, 127, (8, 64))
PAD, EOS = 3, 4


def train(cli, content, *options):
    return cli.json(*TRAIN, "--steps", 2, "--batch-size", 2, "--data", cli.write("tokens", content), *options)


def used(cli):
    return [json.loads(line) for line in (cli.folder / "used").read_text().splitlines()]


def test_trained_samples_are_never_held_out(cli):
    unseen = train(cli, npy(ROWS[:4]), "--eval-data", cli.write("unseen", npy(ROWS[4:])))["eval"]
    assert unseen["samples"] == 4
    assert train(cli, npy(ROWS), "--eval-data", "tokens")["eval"] == unseen
    repeating = train(cli, npy(ROWS[[0, 1, 2, 3, 0, 4, 1, 5, 6, 3, 7]]), "--eval-samples", 4)
    assert repeating["eval"] == unseen and "3 samples are left out" in repeating["warnings"][0]


def test_a_run_with_nothing_unseen_is_refused(cli):
    job = [*TRAIN, "--steps", 4]
    cli.write("twice", npy(ROWS[[0, 1, 2, 3] * 2]))
    assert "no unseen samples" in cli.refusal(*job, "--data", "twice", "--eval-samples", 2)
    cli.write("masked", lines({"input_ids": row, "completion_mask": [0] * 9 + [1] * 55} for row in ROWS[:4].tolist()))
    assert "does not train on" in cli.refusal(*job, "--data", "twice", "--eval-data", "masked")
    cli(*job, "--save-data", "generated")
    assert "does not train on" in cli.refusal(*job, "--eval-data", "generated")


def test_samples_without_a_target_are_dropped_and_counted(cli):
    long_prompt = {"input_ids": [9] * 70, "labels": [-100] * 64 + [9] * 6}
    rows = [sample for row in ROWS.tolist() for sample in [long_prompt, long_prompt, {"input_ids": row}]]
    found, clean = (train(cli, content, "--eval-samples", 2) for content in [lines(rows), npy(ROWS)])
    for key in ["workload", "loss_trajectory", "eval"]:
        assert found[key] == clean[key]
    assert "8 of 12 samples have no target within --seq-len 64" in found["warnings"][0]


def padded(token, left=False):
    """Rows with 1, 8, 20 and 40 tokens of padding, and the same without it."""
    rows = [row[:length] for row, length in zip(ROWS.tolist(), [63, 56, 44, 24], strict=False)]
    filled = [[token] * (64 - len(row)) + row if left else row + [token] * (64 - len(row)) for row in rows]
    return np.array(filled), rows


def test_padding_is_masked_where_nothing_but_its_token_marks_it(cli):
    model = ["--model", cli.write("config.json", LLAMA | {"pad_token_id": PAD, "eos_token_id": [EOS]})]
    right, rows = padded(PAD)
    clean = train(cli, lines({"input_ids": row} for row in rows), *model)
    for content in [npy(right), json_lines(right), npy(np.asfortranarray(padded(PAD, left=True)[0]))]:
        found = train(cli, content, *model)
        assert found["workload"] == clean["workload"] and found["loss_trajectory"] == clean["loss_trajectory"]

    train(cli, npy(padded(EOS)[0]), *model, "--save-data", "used")
    assert [row["labels"].count(-100) for row in used(cli)] == [0, 8, 20, 40]
    train(cli, lines({"input_ids": row, "labels": row} for row in right.tolist()), *model, "--save-data", "used")
    assert [row["labels"] for row in used(cli)] == right.tolist()
    assert "name a .jsonl" in cli.refusal(*TRAIN, *model, "--data", "tokens", "--save-data", "used.npy")


def test_padding_that_the_model_does_not_name_is_refused(cli):
    cli(*TRAIN, "--steps", 0, "--save-model", "model")
    job = [*TRAIN, "--steps", 4, "--model", "model", "--data", cli.write("tokens", npy(padded(PAD)[0]))]
    assert "3 of 4 samples end in a run of token 3" in cli.refusal(*job)
    cli.write("model/generation_config.json", {"pad_token_id": PAD})
    cli(*job, "--save-data", "used")
    assert [row["labels"].count(-100) for row in used(cli)] == [1, 8, 20, 40]


@pytest.mark.parametrize("form", [npy, json_lines])
@pytest.mark.parametrize("is_emptied", [True, False])
def test_a_file_that_changes_fails_the_run(cli, form, is_emptied):
    path, other = cli.write("tokens", form(ROWS)), cli.write("other", form(ROWS[::-1]))
    process = cli.start(*TRAIN, "--steps", 20_000, "--data", "tokens")
    await_line(process, "step 1/")
    with path.open("wb" if is_emptied else "r+b") as file:
        file.write(b"" if is_emptied else other.read_bytes())
    codes, errors = finish([process])
    assert codes == [3] and "'tokens' changed during the run" in errors
    assert cli.read("convergence_results.json")["status"] == "failed"
