"""--model ORG/NAME, against a mock of the Hub."""

import json
import shutil
import sys

import pytest
from harness import Command
from launchers import run_ranks
from mock_hub import COMMIT, TOKEN, mock_hub
from safetensors.numpy import load_file, save
from text_files import write_tokeniser
from token_files import TRAIN

RUN = [*TRAIN, "--steps", 1, "--no-audit", "--python", sys.executable, "--model"]
NO_PYTHON = ["--python", "absent"]
OFFLINE = {"HF_HUB_OFFLINE": "1"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A model in two shards."""
    cli = Command(tmp_path_factory.mktemp("model"))
    write_tokeniser(cli.folder / "tokeniser")
    cli(*TRAIN, "--steps", 0, "--seed", 1, "--tokeniser", "tokeniser", "--save-model", "model")
    found = {path.name: path.read_bytes() for path in (cli.folder / "model").glob("*.j*")}
    tensors = load_file(cli.folder / "model/model.safetensors")
    shards = {name: f"model-{at % 2}.safetensors" for at, name in enumerate(tensors)}
    for shard in set(shards.values()):
        found[shard] = save({name: tensor for name, tensor in tensors.items() if shards[name] == shard})
    return found | {"model.safetensors.index.json": json.dumps({"metadata": {}, "weight_map": shards}).encode()}


@pytest.fixture
def hub(cli, files, monkeypatch):
    copies = dict.fromkeys(["consolidated.safetensors", "original/tokenizer.model", "modeling.py"], b"unwanted")
    with mock_hub(files | copies) as server:
        for name in ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]:
            monkeypatch.delenv(name, raising=False)
        variables = {"HF_HOME": cli.folder / "hf", "XDG_CACHE_HOME": cli.folder / "cache", "HF_TOKEN": TOKEN}
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        server.snapshot = cli.folder / "hf/hub/models--org--model/snapshots" / COMMIT
        yield server


def test_only_what_is_needed_is_downloaded_and_only_once(cli, hub, files):
    plan = cli("plan", "--accelerator", "h100", "--python", sys.executable, "--model", "org/model@v1")
    assert "org/model" in plan.stdout and hub.served == ["config.json"]
    assert "lacks model.safetensors" in cli.refusal(*RUN, "org/model@v1", env=OFFLINE)

    result = run_ranks(cli, 2, *RUN, "org/model@v1", "--lora-rank", 2, "--save-model", "tuned")
    assert sorted(hub.served) == sorted(files)
    assert result["workload"]["model"]["name"] == "org/model" and "--model org/model@v1" in json.dumps(result)
    assert "snapshots" not in json.dumps(result) and TOKEN not in json.dumps(result)
    adapter = cli.read("tuned/adapter_config.json")
    assert (adapter["base_model_name_or_path"], adapter["revision"]) == ("org/model", COMMIT)
    assert (cli.folder / "tuned/tokenizer.json").read_bytes() == files["tokenizer.json"]

    named, local = cli.json(*RUN, "org/model@v1", *NO_PYTHON), cli.json(*RUN, hub.snapshot)
    assert named["loss_trajectory"] == local["loss_trajectory"] and named["warnings"] == local["warnings"]
    assert cli.json(*RUN, f"org/model@{COMMIT}", *NO_PYTHON)["workload"] == named["workload"]


def test_a_download_that_was_cut_short_is_not_taken_for_whole(cli, hub):
    hub.broken = {"model-1.safetensors"}
    assert "lacks model-1.safetensors, and it cannot be downloaded (status 400)" in cli.refusal(*RUN, "org/model")
    hub.broken = set()
    cli(*RUN, "org/model")
    (hub.snapshot / "chat_template.jinja").unlink()
    assert "lacks chat_template.jinja, and HF_HUB_OFFLINE" in cli.refusal(*RUN, "org/model", env=OFFLINE)


def test_a_mirror_needs_no_list_of_files_and_a_cache_no_python(cli, hub, files):
    hub.lists_files = False
    cli(*RUN, "org/model")
    assert sorted(hub.served) == sorted(files)
    shutil.rmtree(cli.folder / "cache")
    assert "may not be all" not in cli(*RUN, "org/model", *NO_PYTHON, env=OFFLINE).stderr
    assert "may not be all" in cli(*RUN, "org/model", *NO_PYTHON).stderr
    cli(*RUN, "tiny", "--tokeniser", "org/model", "--save-model", "saved", env=OFFLINE)
    assert (cli.folder / "saved/chat_template.jinja").exists()
    (hub.snapshot / "model-0.safetensors").unlink()
    assert "lacks model-0.safetensors" in cli.refusal(*RUN, "org/model", env=OFFLINE)


@pytest.mark.parametrize(
    ("name", "env", "cause"),
    [
        ("org/other", {}, "the Hub has no such model"),
        ("org/model@v2", {}, "no such revision"),
        ("org/model", {"HF_TOKEN": "hf_HIDDEN_wrong"}, "it is gated"),
        ("org/model", OFFLINE, "HF_HUB_OFFLINE forbids a download"),
    ],
)
def test_a_model_that_cannot_be_had_is_refused(cli, hub, name, env, cause):
    message = cli.refusal(*RUN, name, env=env)
    assert cause in message and name in message and "HIDDEN" not in message


@pytest.mark.parametrize("name", ["./org/model", "/org/model", "here/model", "org/config.json", "a/b/c", "tinny"])
def test_a_path_is_never_sent_to_the_hub(cli, hub, name):
    (cli.folder / "here").mkdir()
    assert "is not a file, a folder or a built-in model" in cli.refusal(*RUN, name)
