"""schemas/result.schema.json, held against real results of every shape that a CPU can make."""

import copy
import json
import re
import signal
import sys

import pytest
from executable import ROOT
from harness import QUICK, TRAINING_SCRIPT, Command, strict_json
from jsonschema import Draft202012Validator
from launchers import await_line, run_ranks, write_uneven_tokens

SCHEMA = json.loads((ROOT / "schemas/result.schema.json").read_text())
CONVERGENCE = ["convergence", *QUICK, "--threads", 1]
THROUGHPUT = ["throughput", *QUICK, "--threads", 1, "--steps", 2, "--warmup", 3]
UNUSUAL_MODEL = {
    "model_type": "qwen3",
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "vocab_size": 32,
    "pad_token_id": 31,
    "use_sliding_window": True,
    "sliding_window": 8,
    "max_window_layers": 1,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 16,
    },
}
SMALL = {key: UNUSUAL_MODEL[key] for key in list(UNUSUAL_MODEL)[1:9]}
LONG_ROPE = {"type": "longrope", "short_factor": [1] * 4, "long_factor": [2] * 4}
MIXTURE = {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 8, "mlp_only_layers": [0]}
LATER_MODELS = [
    {"model_type": "qwen3_moe", "output_router_logits": True, "rope_scaling": {"type": "yarn", "factor": 2}, **MIXTURE},
    {"model_type": "gemma3_text", "sliding_window_pattern": 2},
    {"model_type": "phi3", "partial_rotary_factor": 0.5, "rope_scaling": LONG_ROPE},
]
FOREIGN_MODEL = {"model_type": "gpt2", "vocab_size": 32, "n_embd": 16, "n_layer": 1, "n_head": 2}
# A made-up result with the keys that only a GPU gives. A unit test holds it to what the writer writes.
EVERY_KEY = json.loads((ROOT / "tests/formats/every-key.json").read_text())
REMOVED = object()


def objects_in(schema):
    """Each part of the schema that declares an object's keys."""
    if "properties" in schema:
        yield schema
    for part in [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]:
        yield from objects_in(part)
    if "items" in schema:
        yield from objects_in(schema["items"])


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def complaints(document, closed=False):
    """The published schema is open to later keys. Closed, it refuses any that it does not declare."""
    schema = copy.deepcopy(SCHEMA)
    for part in objects_in(schema) if closed else []:
        part["additionalProperties"] = False
    return [f"{error.json_path}: {error.message}" for error in Draft202012Validator(schema).iter_errors(document)]


def changed(document, path, value):
    part = document = copy.deepcopy(document)
    *parents, last = [int(key) if key.isdigit() else key for key in path.split("/")]
    for key in parents:
        part = part[key]
    if value is REMOVED:
        del part[last]
    else:
        part[last] = value
    return document


def recorded(cli):
    """A Python model's fingerprints have the job's own names as keys, so those are only checked for their form."""
    command = [sys.executable, cli.write("train.py", TRAINING_SCRIPT)]
    recording = strict_json(cli("record", "--output", "-", "--", *command).stdout)
    assert complaints(recording) == []
    return recording | {"fingerprint": None, "isolated_fingerprint": None}


def interrupted(cli):
    with cli.start(*CONVERGENCE, "--steps", 1_000_000, "--output", "stopped.json") as process:
        await_line(process, "step 1/")
        process.send_signal(signal.SIGTERM)
        process.communicate()
    return cli.read("stopped.json")


@pytest.fixture(scope="module")
def results(tmp_path_factory, on_transformers):
    cli = Command(tmp_path_factory.mktemp("schema"))
    kept = [*CONVERGENCE, "--steps", 4, "--checkpoint-dir", "kept", "--resume"]
    unusual = ["--model", cli.write("config.json", UNUSUAL_MODEL), "--save-model", "saved"]
    from_files = ["--model", "saved", "--data", write_uneven_tokens(cli), "--eval-every", 2, "--batch-size", 2]
    drifting = [*CONVERGENCE, "--steps", 4, "--parallel", "ddp", "--parity-every", 1, "--inject-fault", "replica-drift"]
    later = {
        model["model_type"]: cli.json(*CONVERGENCE, "--steps", 1, "--model", cli.write("later.json", SMALL | model))
        for model in LATER_MODELS
    }
    adapted_experts = ["--model", "tiny-moe", "--lora-rank", 2, "--lora-targets", "all-linear"]
    return later | {
        "balanced": cli.json(*THROUGHPUT, *adapted_experts, "--routing", "balanced"),
        "fused experts": cli.json(*THROUGHPUT, *adapted_experts, *on_transformers, "--no-audit"),
        "throughput": cli.json(*THROUGHPUT),
        "profile": cli.json(*THROUGHPUT, "--profile", "--replicates", 1, "--kernels", "reference"),
        "convergence": cli.json(*kept),
        "resumed": cli.json(*kept),
        "no steps": cli.json(*CONVERGENCE, "--steps", 0, *unusual),
        "files": cli.json(*CONVERGENCE, "--steps", 4, *from_files),
        "ordered": cli.json(*CONVERGENCE, *from_files[:4], "--epochs", 0.1, "--shuffle", "--pack"),
        "lora": cli.json(*CONVERGENCE, "--steps", 4, "--lora-rank", 2, "--recompute", 1),
        "diverged": cli.json(*CONVERGENCE, "--steps", 10, "--inject-fault", "late-nan", exits=1),
        "wrong": cli.json(*THROUGHPUT, "--inject-fault", "stale-row@1", exits=1),
        "burnt in": cli.json(*THROUGHPUT, "--duration", 0.1, "--label", "rack 7"),
        "overflowed": cli.json(*THROUGHPUT, "--lr", 1e30, exits=1),
        "interrupted": interrupted(cli),
        "two ranks": run_ranks(cli, 2, *THROUGHPUT, "--parallel", "fsdp"),
        "recorded": recorded(cli),
        "foreign": cli.json(*THROUGHPUT, *on_transformers, "--model", cli.write("gpt2.json", FOREIGN_MODEL)),
        "failed": run_ranks(cli, 2, *drifting, exits=3),
    }


def test_the_schema_is_valid_and_describes_each_key():
    Draft202012Validator.check_schema(SCHEMA)
    for part in objects_in(SCHEMA):
        assert [key for key, rule in part["properties"].items() if not rule.get("description")] == []
        assert set(part.get("required", [])) <= set(part["properties"])


def test_real_results_are_valid_and_hold_no_undeclared_key(results):
    assert {name: complaints(result, closed=True) for name, result in results.items()} == dict.fromkeys(results, [])
    assert {result["status"] for result in results.values()} == set(SCHEMA["properties"]["status"]["enum"])
    assert results["resumed"]["execution"]["resumed_from_step"] == 4
    assert results["failed"]["parity"]["failures"]


def test_the_shipped_references_are_valid():
    paths = list((ROOT / "configs/reference").glob("*.json"))
    assert paths
    for path in paths:
        assert complaints(strict_json(path.read_text()), closed=True) == [], path


def test_the_declared_keys_are_those_that_are_written(results):
    assert complaints(EVERY_KEY, closed=True) == []
    documents = [changed(result, "environment/variables", {}) for result in [*results.values(), EVERY_KEY]]
    seen = keys_in([changed(result, "environment/python", {}) for result in documents])
    assert {key for part in objects_in(SCHEMA) for key in part["properties"]} == seen


def test_the_reference_names_each_top_level_key_and_no_other():
    section = (ROOT / "docs/reference.md").read_text().split("## Result keys")[1]
    assert set(re.findall(r"`(\w+)`", section)) == set(SCHEMA["properties"])


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("throughput", "new"),
        ("throughput", "throughput/ranks/0/new"),
        ("throughput", "throughput/interval/tokens_per_sec_per_accelerator/new"),
        ("convergence", "fingerprint/forward/0/new"),
    ],
)
def test_a_later_key_is_allowed_to_readers_but_must_be_declared_here(results, name, path):
    later = changed(results[name], path, 1)
    assert complaints(later) == []
    assert "'new' was unexpected" in "".join(complaints(later, closed=True))


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("throughput", "schema", "accelbench.result/2"),
        ("throughput", "status", "done"),
        ("throughput", "kind", "convergence"),
        ("throughput", "started_at", "yesterday"),
        ("throughput", "workload/digest", "abc"),
        ("throughput", "workload/seq_len", 64.5),
        ("throughput", "workload/model/layers", REMOVED),
        ("throughput", "execution/precision", "fp16"),
        ("throughput", "environment/variables/OMP_NUM_THREADS", 2),
        ("throughput", "throughput/tokens_per_sec", -1),
        ("throughput", "throughput/tokens_per_sec_per_accelerator", "935"),
        ("throughput", "throughput/phase_shares/forward", 33.4),
        ("throughput", "throughput/interval/tokens_per_sec_per_accelerator/low", REMOVED),
        ("throughput", "telemetry", {"source": "nvml"}),
        ("convergence", "loss_trajectory", REMOVED),
        ("convergence", "loss_trajectory/1", None),
        ("convergence", "status_reason", "it stopped"),
        ("convergence", "fingerprint/forward/0/embedding", "1.5 1 2 3"),
        ("convergence", "checkpoints/saves/0/step", None),
        ("diverged", "status_reason", None),
        ("lora", "workload/lora/targets/0", "lm_head"),
        ("profile", "profile/operations/0/seconds", REMOVED),
        ("failed", "parity/failures/0/ranks", 1),
    ],
)
def test_a_damaged_result_is_refused(results, name, path, value):
    assert complaints(changed(results[name], path, value))
