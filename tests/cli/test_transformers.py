"""Training steps against the real Transformers and PyTorch's AdamW, from the same weights and tokens."""

import peft
import pytest
import transformers
from peers import EVEN, FP32, ODD, assert_matches_in_fp32, cases_of, padded_batch

LLAMA3_ROPE = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}
SHAPES = {
    "llama3-odd": {**ODD, "model_type": "llama", "rope_scaling": {"rope_type": "llama3", **LLAMA3_ROPE}},
    "llama3-even": {
        **EVEN,
        "model_type": "llama",
        "tie_word_embeddings": True,
        "rope_parameters": {"rope_type": "llama3", "rope_theta": 500000.0, **LLAMA3_ROPE},
    },
    "llama-biases": {
        **ODD,
        "model_type": "llama",
        "attention_bias": True,
        "mlp_bias": True,
        "pad_token_id": 3,
        "rope_scaling": {"type": "linear", "factor": 4.0},
    },
    "mistral-odd": {**ODD, "model_type": "mistral", "sliding_window": 9},
    "mistral-even": {**EVEN, "model_type": "mistral", "sliding_window": 64},
    "qwen2-odd": {
        **ODD,
        "model_type": "qwen2",
        "use_sliding_window": True,
        "sliding_window": 7,
        "max_window_layers": 1,
    },
    "qwen2-even": {**EVEN, "model_type": "qwen2", "tie_word_embeddings": True},
    "qwen3-odd": {**ODD, "model_type": "qwen3", "head_dim": 18},
    "qwen3-even": {**EVEN, "model_type": "qwen3", "head_dim": 128},
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory, on_transformers):
    return cases_of(SHAPES, tmp_path_factory, on_transformers)


@pytest.mark.parametrize("kernels", ["fused", "reference"])
@pytest.mark.parametrize("name", SHAPES)
def test_fp32(cases, name, kernels):
    ours = cases(name).ours("--precision", "fp32", "--kernels", kernels)
    assert len(ours["loss_trajectory"]) == 12
    assert_matches_in_fp32(ours, cases(name).peer(*FP32))


@pytest.mark.parametrize("kernels", ["fused", "reference"])
@pytest.mark.parametrize("name", SHAPES)
def test_bf16(cases, name, kernels):
    ours = cases(name).ours("--kernels", kernels)
    assert ours["loss_trajectory"] == pytest.approx(cases(name).peer()["loss_trajectory"], rel=0, abs=1e-2)


@pytest.mark.parametrize(
    ("recipe", "kernels"),
    [
        (["--schedule", "cosine", "--clip-grad", 0], []),
        (["--schedule", "constant", "--lr-warmup", 0, "--clip-grad", 0.1], []),
        ([], ["--attention", "math"]),
        ([], ["--kv-heads", "repeated"]),
    ],
)
def test_other_settings(cases, recipe, kernels):
    assert_matches_in_fp32(
        cases("mistral-odd").ours(*FP32, *recipe, *kernels), cases("mistral-odd").peer(*FP32, *recipe)
    )


def test_portable_kernels(cases):
    ours = cases("qwen3-odd").ours("--precision", "fp32", env={"ACCELBENCH_CPU_ISA": "baseline"})
    assert ours["execution"]["kernel_set"] == "baseline"
    assert_matches_in_fp32(ours, cases("qwen3-odd").peer(*FP32))


@pytest.mark.parametrize("change", [["--weight-decay", 0], ["--clip-grad", 0], ["--schedule", "cosine"]])
def test_the_tolerance_would_show_a_wrong_recipe(cases, change):
    ours, peer = cases("llama3-odd").ours(*FP32, *change), cases("llama3-odd").peer(*FP32)
    assert ours["loss_trajectory"] != pytest.approx(peer["loss_trajectory"], rel=0, abs=1e-4)


@pytest.mark.parametrize("name", ["llama-biases", "qwen2-even", "qwen3-odd"])
def test_saved_weights_give_the_held_out_loss(cases, name, tmp_path):
    case = cases(name)
    ours = case.ours("--precision", "fp32", "--eval-samples", 3, "--save-model", tmp_path)
    model, loading = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(loading.values())
    assert ours["eval_loss"] == pytest.approx(case.held_out_loss(model), abs=1e-5)
    assert ours["eval_loss"] == pytest.approx(case.peer(*FP32, "--eval-samples", 3)["eval_loss"], abs=1e-4)


def test_seeded_weights_and_generated_data_are_the_same_on_both_engines_and_can_be_saved(cli, on_transformers):
    job = ["convergence", "--accelerator", "cpu", "--seq-len", 64, *FP32, "--data", "uniform"]
    cli(*job, "--steps", 0, "--save-model", "initial")
    ours = cli.json(*job, "--steps", 12, "--save-data", "tokens.jsonl")
    assert_matches_in_fp32(ours, cli.json(*job, "--steps", 12, *on_transformers))
    model = transformers.AutoModelForCausalLM.from_pretrained(cli.folder / "initial")
    batch = padded_batch((cli.folder / "tokens.jsonl").read_text().splitlines()[:1], 64)
    assert ours["loss_trajectory"][0] == pytest.approx(model(**batch).loss.item(), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "lora"),
    [
        ("llama-biases", ["--lora-rank", 5, "--lora-alpha", 7, "--lora-targets", "all-linear"]),
        ("qwen3-odd", ["--lora-rank", 24]),
        ("llama3-even", ["--lora-rank", 16, "--lora-targets", "k_proj,o_proj,up_proj", "--recompute", "full"]),
    ],
)
def test_lora_matches_peft(cases, name, lora, tmp_path):
    case, lora = cases(name), [*lora, "--lr", 1e-2]
    for precision in ["fp32", "bf16"]:
        ours = case.ours(*lora, "--precision", precision, "--eval-samples", 3, "--save-model", tmp_path)
        peer = case.peer(*lora, "--precision", precision)
        if precision == "fp32":
            assert_matches_in_fp32(ours, peer)
            tuned = peft.PeftModel.from_pretrained(
                transformers.AutoModelForCausalLM.from_pretrained(case.weights), tmp_path
            )
            assert ours["eval_loss"] == pytest.approx(case.held_out_loss(tuned), abs=1e-5)
        assert ours["loss_trajectory"] == pytest.approx(peer["loss_trajectory"], rel=0, abs=1e-2)
    assert ours["loss_trajectory"][-1] < case.ours(*lora, "--lr", 0)["loss_trajectory"][-1] - 0.1


def test_a_folder_is_read_and_left_as_transformers_would_take_it(cli):
    job = ["convergence", "--accelerator", "cpu", "--seq-len", 64, "--precision", "fp32", "--steps", 0]
    folder = cli.folder / "model"
    cli(*job, "--seed", 1, "--save-model", folder)
    expected = cli.json(*job, "--model", folder)["eval_loss"]
    (folder / "model.safetensors").rename(folder / "other.safetensors")
    cli(*job, "--save-model", folder)
    cli.write("model/config.json", cli.read("model/config.json") | {"transformers_weights": "other.safetensors"})
    assert cli.json(*job, "--model", folder)["eval_loss"] == expected

    saved = cli.json(*job, "--model", folder, "--layers", 1, "--lora-rank", 2, "--save-model", folder)
    assert "need their base" in saved["warnings"][0]
    assert cli.read("model/adapter_config.json")["layers_to_transform"] == [0]
    assert "merge_and_unload" in cli.refusal(*job, "--model", folder)
    (folder / "adapter_config.json").rename(cli.folder / "adapter_config.json")
    cli(*job, "--model", folder, "--save-model", "copy")
    assert "transformers_weights" not in cli.read("copy/config.json")
    cli(*job, "--save-model", folder)
    assert sorted(path.name for path in folder.iterdir()) == ["config.json", "model.safetensors"]
