"""How rows become batches: without padding, packed, shuffled and in epochs."""

import json
import random
import shutil

import pytest
import torch
from executable import ROOT
from launchers import run_ranks
from token_files import TRAIN, lines

JOB = [*TRAIN, "--precision", "fp32", "--lr", 3e-3, "--lr-warmup", 1]


def rows(count, seed=0, longest=16):
    draw = random.Random(seed)
    made = [[draw.randrange(3, 200) for _ in range(draw.randint(3, longest))] for _ in range(count)]
    return [{"input_ids": ids, "labels": [-100] * (len(ids) // 2) + ids[len(ids) // 2 :]} for ids in made]


def joined(group, key="seq_lengths"):
    lengths = [len(row["input_ids"]) for row in group]
    offsets = [sum(lengths[:index]) for index in range(len(group) + 1)]
    marks = {
        "seq_lengths": lengths,
        "position_ids": [position for length in lengths for position in range(length)],
        "cu_seq_lens_q": offsets + offsets[-1:],
        "seq_start_id": offsets[:-1],
        "seq_idx": [index for index, length in enumerate(lengths) for _ in range(length)],
    }
    return {name: sum((row[name] for row in group), []) for name in ("input_ids", "labels")} | {key: marks[key]}


def trained_rows(cli, *options):
    cli(*JOB, "--no-audit", *options, "--save-data", "saved.jsonl", "--output", "result.json")
    return [json.loads(line) for line in (cli.folder / "saved.jsonl").read_text().splitlines()]


def assert_alike(first, second):
    for key in ("loss_trajectory", "grad_norm_trajectory"):
        assert first[key] == pytest.approx(second[key], rel=0, abs=1e-5)


def fingerprint_outcome(cli, first, second):
    paths = cli.write("first.json", first), cli.write("second.json", second)
    verdict = json.loads(cli.start("compare", "--strict", *paths, "--output", "-").communicate()[0])
    return next(check["outcome"] for check in verdict["checks"] if check["name"] == "Fingerprint")


@pytest.mark.parametrize("lora", [[], ["--lora-rank", 4]])
def test_padded_unpadded_packed_and_divided_batches_agree(cli, lora, on_transformers):
    data = rows(24)
    job = [*JOB, *lora, "--steps", 6]
    apart = [*job, "--data", cli.write("rows.jsonl", lines(data)), "--global-batch", 4]
    cli(*apart, "--pad", "--output", "padded.json")
    padded = cli.read("padded.json")
    assert not padded["execution"]["skips_padding"] and "this run computes" in " ".join(padded["warnings"])
    runs = [cli.json(*apart, "--batch-size", 2)]
    for parallel in ("ddp", "fsdp"):
        runs.append(run_ranks(cli, 2, *apart, "--parallel", parallel))
    for run in runs:
        assert run["execution"]["skips_padding"] and not run["warnings"] and run["audit"]["verdict"] == "pass"
        assert_alike(run, padded)
        assert fingerprint_outcome(cli, padded, run) == "pass"
    packed = cli.write("packed.jsonl", lines(joined(data[first : first + 4]) for first in range(0, 24, 4)))
    for options in ([], ["--pad"], ["--kernels", "reference"], [*on_transformers, "--no-audit"]):
        assert_alike(cli.json(*job, "--data", packed, *options), padded)


def test_every_way_of_marking_sequences_gives_the_same_samples(cli):
    group = rows(3)
    digests = set()
    for key in ("seq_lengths", "position_ids", "cu_seq_lens_q", "seq_start_id", "seq_idx"):
        saved = trained_rows(cli, "--data", cli.write("packed.jsonl", lines([joined(group, key)])), "--steps", 1)
        assert saved == [joined(group)]
        digests.add(cli.read("result.json")["workload"]["digest"])
    unmarked = {name: joined(group)[name] for name in ("input_ids", "labels")}
    trained_rows(cli, "--data", cli.write("packed.jsonl", lines([unmarked])), "--steps", 1)
    assert len(digests) == 1 and cli.read("result.json")["workload"]["digest"] not in digests


def test_packing_puts_the_longest_row_where_it_fits_best(cli):
    data = [{"input_ids": list(range(3, 3 + length))} for length in (20, 40, 10, 50, 24, 70, 4)]
    saved = trained_rows(cli, "--data", cli.write("rows.jsonl", lines(data)), "--pack", "--epochs", 1)
    assert [row.get("seq_lengths") for row in saved] == [None, [50, 10, 4], [40, 24], None]
    assert [len(row["input_ids"]) for row in saved] == [64, 64, 64, 20]
    assert [index for index, label in enumerate(saved[1]["labels"]) if label == -100] == [0, 50, 60]


def test_each_epoch_has_every_row_once_in_the_trainers_order(cli):
    data = rows(10)
    job = ["--data", cli.write("rows.jsonl", lines(data)), "--global-batch", 4, "--seed", 7]
    assert trained_rows(cli, *job, "--epochs", 1.5) == data + data[:8]
    assert len(cli.read("result.json")["loss_trajectory"]) == 5
    order = [torch.randperm(10, generator=torch.Generator().manual_seed(7 + epoch)) for epoch in range(2)]
    assert trained_rows(cli, *job, "--epochs", 2, "--shuffle") == [data[index] for index in torch.cat(order)]


def test_a_shuffle_is_the_same_on_any_ranks_and_after_a_resume(cli):
    # The last step of an epoch has one row, so two ranks have nothing to train on.
    job = [*JOB, "--data", cli.write("rows.jsonl", lines(rows(13))), "--global-batch", 6, "--epochs", 2, "--shuffle"]
    saving = ["--checkpoint-dir", "saved", "--checkpoint-every", 2]
    whole = cli.json(*job, *saving)
    assert len(whole["loss_trajectory"]) == 6
    assert_alike(run_ranks(cli, 3, *job, "--parallel", "fsdp"), whole)
    sorted((cli.folder / "saved").glob("step-*"))[-1].rename(cli.folder / "last")
    resumed = cli.json(*job, *saving, "--resume")
    assert resumed["execution"]["resumed_from_step"] == 4 and resumed["loss_trajectory"] == whole["loss_trajectory"]
    assert cli.json(*job, "--seed", 1)["workload"]["digest"] != whole["workload"]["digest"]


def test_the_held_out_rows_of_a_shuffled_file_are_not_trained_on(cli):
    job = ["--data", cli.write("rows.jsonl", lines(rows(12))), "--shuffle", "--eval-samples", 8]
    assert cli.json(*JOB, *job, "--steps", 9)["eval"]["samples"] == 3
    assert "no unseen samples" in cli.refusal(*JOB, *job, "--epochs", 1)


def test_flops_count_logits_only_where_there_is_a_target(cli):
    def flops_of_a_sample(prompt, *options):
        row = {"input_ids": list(range(3, 43)), "completion_mask": [0] * prompt + [1] * (40 - prompt)}
        job = ["--accelerator", "cpu", "--data", cli.write("row.jsonl", row), "--steps", 1, "--warmup", 0, "--no-audit"]
        result = cli.json("throughput", *job, "--seq-len", 64, "--replicates", 1, *options)
        rates, model = result["throughput"], result["workload"]["model"]
        return rates["model_tflops_per_accelerator"] * 1e12 / rates["samples_per_sec"], 6 * model["vocab_size"] * model[
            "hidden_size"
        ]

    (short, of_a_logit_row), (long, _), (padded, _) = (
        flops_of_a_sample(30),
        flops_of_a_sample(10),
        flops_of_a_sample(30, "--pad"),
    )
    assert (long - short, padded - short) == pytest.approx((20 * of_a_logit_row, 30 * of_a_logit_row))


def test_adams_constants_are_pytorchs(cli, on_transformers):
    job = [*JOB, "--steps", 8, "--adam-beta1", 0.5, "--adam-beta2", 0.2, "--adam-epsilon", 1e-3]
    ours = cli.json(*job)
    assert ours["audit"]["verdict"] == "pass" and ours["workload"]["optimiser"]["beta2"] == 0.2
    assert_alike(ours, cli.json(*job, *on_transformers, "--no-audit"))
    assert_alike(ours, cli.json(*job, "--kernels", "reference"))
    assert ours["loss_trajectory"] != pytest.approx(cli.json(*job[:-6])["loss_trajectory"], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("convergence --epochs 1", "needs a file"),
        ("convergence --pack", "needs a file"),
        ("convergence --data rows.jsonl --epochs 1 --steps 3", "already says how long"),
        ("convergence --data rows.jsonl --epochs 1000000", "a run may have"),
        ("throughput --data rows.jsonl --epochs 1", "give --steps"),
        ("convergence --adam-beta2 1", "adam-beta2"),
    ],
)
def test_options_that_cannot_be_met_are_refused(cli, options, cause):
    cli.write("rows.jsonl", lines(rows(12)))
    assert cause in cli.refusal(*options.split(), "--accelerator", "cpu")


def test_a_fingerprint_that_counted_its_padding_still_compares(cli):
    shutil.copytree(ROOT / "tests/formats/padded-1", cli.folder, dirs_exist_ok=True)
    stored = cli.read("result.json")
    job = [*stored["command"].split()[1:], "--no-audit"]
    healthy, faulty = cli.json(*job), cli.json(*job, "--inject-fault", "lost-attention-grad")
    assert (stored["fingerprint"]["version"], healthy["fingerprint"]["version"]) == (1, 2)
    assert healthy["workload"] == stored["workload"]
    assert [fingerprint_outcome(cli, stored, run) for run in (healthy, faulty)] == ["pass", "fail"]
