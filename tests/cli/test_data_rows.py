"""A row of JSON Lines means what it does to Transformers and TRL, or is refused by the name of its key."""

import pytest
from token_files import TRAIN, lines

# The length of the prompt, and the tokens as bytes.
CHATS = [
    (11, "799f62472632e0b004598379e89d175890f2a0b60dbd642e"),
    (18, "b7f576f6bc6f2b2e3f101f2484e2ef9a13c9b365cdc2e61d"),
    (10, "ee4d37af3cbcce6ee619c847ec38684a5ad20e36b8e504e4"),
    (10, "6c11e863db8026093f6fbfebdc1ff99b0322c69735e8dd36"),
    (16, "5705e718258ded07831895828cee356e146834a6c61ab697"),
    (18, "282ff39ebbf80d104891b19edd29c147bf960b22e1b76af6"),
    (16, "ea3f2c9f840ebf60dbaf889a93c9b319e15b1fe0e4986076"),
    (17, "386935f596c10764cf9e5703711f393b744856d31951a44b"),
]
IDS = [5, 6, 7, 8]


def chats(keys):
    """`keys` makes a row's other keys from its ids and the mask of its answer."""
    rows = [(list(bytes.fromhex(ids)), [0] * prompt + [1] * (24 - prompt)) for prompt, ids in CHATS]
    return lines({"input_ids": ids, **keys(ids, mask)} for ids, mask in rows)


def labels(ids, mask):
    return [token if is_target else -100 for token, is_target in zip(ids, mask, strict=True)]


def train(cli, text):
    job = ["--precision", "fp32", "--seq-len", 24, "--batch-size", 8, "--steps", 1, "--save-data", "used.jsonl"]
    return cli.json(*TRAIN, *job, "--data", cli.write("tokens.jsonl", text))


HARMLESS = {"token_type_ids": [0] * 24, "seq_lengths": [24], "position_ids": list(range(3, 27)), "weight": 1.0}
HARMLESS |= {"text": "hello", "label": 3, "id": 7, "messages": [{"role": "user"}], "loss_mask": None}


@pytest.mark.parametrize(
    "keys",
    [
        lambda ids, mask: {"labels": labels(ids, mask), **HARMLESS},
        lambda ids, mask: {"completion_mask": mask},
        lambda ids, mask: {"assistant_masks": mask, "attention_mask": [1] * 24},
        lambda ids, mask: {
            "labels": [-100] * 2 + ids[2:],
            "completion_mask": [1] * 2 + mask[2:],
            "assistant_masks": [1] * 24,
        },
    ],
    ids=["labels", "completion_mask", "assistant_masks", "together"],
)
def test_only_the_answers_are_trained_on(cli, keys):
    result = train(cli, chats(keys))
    # Transformers gives these two.
    assert result["loss_trajectory"] == pytest.approx([6.254326], abs=2e-6)
    assert result["grad_norm_trajectory"] == pytest.approx([1.5450], abs=1e-4)
    assert (cli.folder / "used.jsonl").read_text().count("-100") == 8 * 24 - 76
    # Stored results of these labels hold this digest.
    assert result["workload"]["data"]["digest"] == "903c7f241062ab45"


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("seq_lengths", [1, 2], "add up to the length of input_ids, 4"),
        ("cu_seq_lens_q", [0, 3, 2, 4], "rise from 0"),
        ("position_ids", [0, 0, 1], "has 3 entries"),
        ("packed_seq_lens", [1, 3], "seq_lengths or position_ids"),
        ("loss_mask", [0, 1, 1], "give completion_mask"),
        ("shift_labels", [6, 7, 8, 9], "give labels"),
        ("weight", 0.5, "weighted loss"),
        ("loss_weights", [1, 1, 2, 2], "weighted loss"),
        ("document_ids", [0, 0, 1, 1], "a value for each token"),
        ("completion_mask", [0, 0, 2, 2], "zeros and ones"),
        ("assistant_masks", [0, 1], "has 2 entries"),
    ],
)
def test_a_key_that_would_change_the_loss_is_refused(cli, key, value, cause):
    text = lines([{"input_ids": IDS}, {"input_ids": IDS, key: value}])
    message = cli.refusal(*TRAIN, "--steps", 2, "--data", cli.write("tokens", text))
    assert f"line 2: {key} " in message and cause in message


def test_labels_on_padding_are_refused(cli):
    text = lines([{"input_ids": IDS, "labels": IDS, "attention_mask": [1, 1, 1, 0]}])
    assert "put -100 where attention_mask is 0" in cli.refusal(*TRAIN, "--data", cli.write("tokens", text))


def test_lines_are_counted_through_a_long_file(cli):
    text = (lines([{"input_ids": IDS, "text": "a" * 70_000}]) + "\n").replace("\n", "\r\n") * 3 + '{"text": "a"}'
    assert "line 7: input_ids" in cli.refusal(*TRAIN, "--steps", 4, "--data", cli.write("tokens", text))
