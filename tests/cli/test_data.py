"""Generated data, and users' token files."""

import struct

import numpy as np
import pytest
from harness import QUICK
from token_files import TRAIN, json_lines, lines, npy

TOKENS = np.random.default_rng(0).integers(0, 127, (6, 64))


def train(cli, content, *options, command="convergence"):
    return cli.json(command, *QUICK, "--steps", 3, "--batch-size", 2, "--data", cli.write("tokens", content), *options)


def test_every_form_of_the_same_tokens_trains_alike(cli):
    clean = train(cli, npy(TOKENS), "--save-data", "used.npy")
    assert np.array_equal(np.load(cli.folder / "used.npy"), TOKENS)
    for content in [
        npy(TOKENS.astype(np.uint16).ravel()),
        npy(TOKENS.astype(np.int8)),
        npy(np.asfortranarray(TOKENS.astype(">i4"))),
        json_lines(TOKENS),
        json_lines(TOKENS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        json_lines(TOKENS).encode("utf-16"),
    ]:
        found = train(cli, content)
        assert found["workload"]["digest"] == clean["workload"]["digest"]
        assert found["loss_trajectory"] == clean["loss_trajectory"]
    assert train(cli, npy(TOKENS[::-1]))["workload"]["digest"] != clean["workload"]["digest"]


def megatron_index(code, item_bytes):
    """Documents of 100, 200 and 84 tokens."""
    return b"MMIDIDX\0\0" + struct.pack(
        "<QBQQ3i3q4q", 1, code, 3, 4, 100, 200, 84, 0, 100 * item_bytes, 300 * item_bytes, *range(4)
    )


def test_the_files_of_other_trainers_are_streams(cli):
    narrow, wide = TOKENS.astype("<u2").tobytes(), TOKENS.astype("<i4").tobytes()
    files = {
        "nano.bin": narrow,
        "a.bin": narrow,
        "a.idx": megatron_index(8, 2),
        "b.1.bin": wide,
        "b.1.idx": megatron_index(4, 4),
    }
    files["llmc.bin"] = struct.pack("<3i", 20240520, 1, TOKENS.size).ljust(1024, b"\0") + narrow
    for name, content in files.items():
        cli.write(name, content)
    job = [*TRAIN, "--steps", 1, "--batch-size", 6, "--no-audit", "--python", "absent", "--data"]
    for name in ["nano.bin", "llmc.bin", "a.idx", "b.1.bin", "b.1"]:
        cli(*job, name, "--save-data", "used.npy")
        assert np.array_equal(np.load(cli.folder / "used.npy"), TOKENS), name
    assert "one of the inputs" in cli.refusal(*job, "a", "--output", "a.bin")
    for name, content, cause in [
        ("nano.bin", narrow[:-1], "whole number of 16-bit tokens"),
        ("nano.bin", wide, "wider than the 16 bits"),
        ("llmc.bin", files["llmc.bin"][:-2], "its header says 384"),
        ("a.bin", narrow[:-2], "a.idx describes 768"),
        ("a.idx", files["a.idx"][:50], "cut short"),
        ("a.idx", megatron_index(7, 4), "not an integer"),
    ]:
        assert cause in cli.refusal(*job, cli.write(name, content))


def test_padding_is_not_throughput(cli):
    short = [row[:16].tolist() for row in TOKENS]
    losses = []
    for samples in [
        [{"input_ids": ids} for ids in short],
        [{"input_ids": ids + [200] * 48, "labels": ids + [-100] * 48} for ids in short],
        [{"input_ids": [200] * 48 + ids, "attention_mask": [0] * 48 + [1] * 16} for ids in short],
    ]:
        found = train(cli, lines(samples), "--warmup", 1, "--replicates", 1, command="throughput")
        rates = found["throughput"]
        assert rates["tokens_per_sec"] == pytest.approx(16 * rates["samples_per_sec"])
        assert rates["padding_share"] == 0.75
        losses.append(found["loss_trajectory"])
    assert losses[1] == pytest.approx(losses[0]) and losses[2] == losses[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(TOKENS.astype(np.float32)), "must be integers"),
        (npy(TOKENS.reshape(2, 3, 64)), "one or two dimensions"),
        (npy(TOKENS)[:-9], "cut short"),
        (npy(TOKENS + 10**6), "outside the model's vocabulary"),
        (json_lines(TOKENS[:2]) + '{"text": "hello"}\n', "line 3: input_ids"),
        (lines([{"input_ids": [1, 2, 3], "labels": [1, 2]}]), "labels has 2 entries"),
        (lines([{"input_ids": [1, 2], "labels": [-100, -100]}]), "no target"),
        ("", "empty"),
    ],
    ids=lambda value: value if len(value) < 35 else "",
)
def test_a_bad_file_is_refused_and_an_earlier_result_kept(cli, content, cause):
    earlier = cli.write("convergence_results.json", "earlier")
    assert cause in cli.refusal("convergence", *QUICK, "--steps", 6, "--data", cli.write("tokens", content))
    assert earlier.read_text() == "earlier"


def test_a_short_file_repeats_with_a_warning(cli):
    assert any("so they repeat" in warning for warning in train(cli, npy(TOKENS[:2]))["warnings"])


def test_the_last_token_explains_only_part_of_the_synthetic_data(cli):
    cli(
        "convergence",
        "--accelerator",
        "cpu",
        "--seq-len",
        512,
        "--steps",
        2,
        "--global-batch",
        40,
        "--save-data",
        "t.npy",
    )
    tokens = np.load(cli.folder / "t.npy")
    active = np.unique(tokens, return_inverse=True)[1].reshape(tokens.shape)

    def entropy_given(distances):
        """Of the next token, counted from the data."""
        columns = [active[:, 4 - distance : active.shape[1] - distance].ravel() for distance in [*distances, 0]]
        counts = np.zeros([active.max() + 1] * len(columns))
        np.add.at(counts, tuple(columns), 1)
        return -np.log(counts[tuple(columns)] / counts.sum(-1)[tuple(columns[:-1])]).mean()

    assert entropy_given([]) - 0.2 > entropy_given([1]) > entropy_given([1, 2]) + 0.2
