"""Bugs planted in a Trainer job on the real SmolLM2, which `compare` and the audit must name."""

import pytest
from harness import Command
from real_checkpoint import download_checkpoint, write_tokens
from recording import command, outcomes, record


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    """Records a run, and gives its comparison with a healthy one."""
    cli, checkpoint = Command(tmp_path_factory.mktemp("smol")), download_checkpoint()
    job = command("smol.py", checkpoint, write_tokens(checkpoint, cli.folder))
    record(cli, job, name="healthy.json")

    def run(*words, exits=0, compare_exits=1):
        result = record(cli, [*job, *words], exits=exits)
        return result, cli.json("compare", "--strict", "healthy.json", "result.json", exits=compare_exits)

    return run


@pytest.mark.parametrize(
    ("word", "module", "direction"),
    [
        ("no-k-gradient", "model.layers.17.self_attn.k_proj", "backward"),
        ("rope=10000", "model.rotary_emb", "forward"),
        ("norm", "model.layers.17.post_attention_layernorm", "backward"),
    ],
)
def test_a_bug_in_the_model_is_named_by_module_and_direction(smol, word, module, direction):
    result, comparison = smol(word)
    assert result["audit"]["verdict"] == "pass"
    assert comparison["first_divergence"].items() >= {"step": 0, "operation": module, "direction": direction}.items()


def test_a_slightly_wrong_operator_is_named_from_one_run(smol):
    result, comparison = smol("wrong-silu=1.001", exits=1)
    named = {"operation": "aten::silu", "module": "model.layers.0.mlp.act_fn", "direction": "forward", "layer": 0}
    assert result["audit"]["first_failure"].items() >= named.items()
    assert comparison["first_divergence"]["operation"] == named["module"]


def test_a_healthy_rerun_with_other_threads_passes(smol):
    _, comparison = smol("threads=2", compare_exits=0)
    assert outcomes(comparison).items() >= {"Audit": "pass", "Fingerprint": "pass", "First step": "pass"}.items()
