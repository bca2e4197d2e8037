"""What a model's folder may hold, and what --save-model does to one."""

import shutil

import numpy as np
import pytest
from file_harness import contents
from harness import Command
from safetensors.numpy import load_file, save_file
from token_files import TRAIN

SAVE = [*TRAIN, "--steps", 0, "--eval-samples", 0, "--save-model"]
MODEL = ["config.json", "model.safetensors"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("saved"))
    cli(*SAVE, "model", "--seed", 1)
    return cli.folder / "model"


@pytest.fixture
def folder(cli, saved):
    return shutil.copytree(saved, cli.folder / "model")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def mode(path):
    return path.stat().st_mode & 0o7777


def test_a_folder_with_an_adapter_is_refused(cli, folder):
    cli.write("model/adapter_config.json", {"peft_type": "LORA"})
    assert "holds an adapter" in cli.refusal(*TRAIN, "--model", folder)
    (folder / "config.json").unlink()
    assert "is a PEFT adapter" in cli.refusal(*TRAIN, "--model", folder)


@pytest.mark.parametrize("name", ["model.layers.0.self_attn.q_proj.bias", "model.layers.2.input_layernorm.weight"])
def test_a_tensor_that_the_config_leaves_out_is_refused(cli, folder, name):
    weights = folder / "model.safetensors"
    save_file(load_file(weights) | {name: np.ones(64, np.float32)}, weights)
    assert f"no use for the tensor '{name}'" in cli.refusal(*TRAIN, "--model", folder)


def test_links_are_replaced_and_their_targets_are_not(cli, folder, saved):
    links = cli.folder / "links"
    links.mkdir()
    for name in MODEL:
        (links / name).symlink_to(f"../model/{name}")
    (links / "tokenizer.json").symlink_to(cli.write("blob", "tokeniser"))
    assert "one of the inputs" in cli.refusal(*SAVE, "model", "--model", "links")
    cli(*SAVE, "links", "--model", "model", "--layers", 1)
    assert contents(folder) == contents(saved)
    assert [(links / name).is_symlink() for name in names(links)] == [False, False, True]
    assert cli.read("links/config.json")["num_hidden_layers"] == 1

    (cli.folder / "latest").symlink_to("model")
    assert "is a link to" in cli.refusal(*SAVE, "latest/")


def test_a_run_that_fails_leaves_the_folder_as_it_was(cli, folder, saved):
    cli(*SAVE, folder, "--steps", 4, "--lr", 1e30, "--lr-warmup", 0, exits=1)
    assert contents(folder) == contents(saved) and names(folder) == MODEL


@pytest.mark.parametrize("is_working_folder", [False, True])
def test_a_save_replaces_the_whole_model_and_nothing_else(cli, folder, is_working_folder):
    (folder / "model.safetensors").rename(folder / "first.safetensors")
    cli.write("model/model.safetensors.index.json", {"weight_map": {"lm_head.weight": "first.safetensors"}})
    for name in ["model-00002-of-00002.safetensors", "pytorch_model.bin", "adapter_config.json"]:
        cli.write(f"model/{name}", "stale")
    for path in folder.iterdir():
        path.chmod(0o600)
    earlier = contents(folder)
    (folder / "notes").mkdir()
    own = {"tokenizer.json": b"a", "probes.safetensors": b"b", "notes/config.json": b"c", ".gitattributes": b"d"}
    for name, content in own.items():
        cli.write(f"model/{name}", content)
    folder.chmod(0o750)

    if is_working_folder:
        Command(folder)(*SAVE, ".", "--output", "result.json")
    else:
        cli(*SAVE, "model", "--output", "model/result.json")
    backup = (folder if is_working_folder else cli.folder) / "model.bak1"
    assert contents(backup) == earlier
    shutil.rmtree(backup)
    assert names(folder) == sorted([*MODEL, "result.json", *(name.split("/")[0] for name in own)])
    assert own.items() <= contents(folder).items() and "lm_head.weight" in load_file(folder / "model.safetensors")
    assert [mode(folder / name) for name in [".", *MODEL]] == [0o750, 0o600, 0o600]


def test_another_output_may_not_be_a_file_of_the_model(cli):
    assert "would replace 'new/config.json'" in cli.refusal(*SAVE, "new", "--output", "new/config.json")


def test_a_private_file_is_followed_by_a_private_one(cli):
    cli.write("tokens", "earlier").chmod(0o600)
    cli(*TRAIN, "--steps", 1, "--save-data", "tokens")
    assert mode(cli.folder / "tokens") == 0o600 and "input_ids" in (cli.folder / "tokens").read_text()
