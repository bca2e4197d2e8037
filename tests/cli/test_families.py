"""Mixtures of experts, Gemma 3, Phi-3, YaRN and LongRoPE against the real Transformers."""

import json
import random
import shutil

import peft
import pytest
import torch
import transformers
from launchers import run_ranks
from peers import FP32, ODD, assert_matches_in_fp32, cases_of

LONG_ROPE = {"type": "longrope", "short_factor": [1, 1.2, 1.5], "long_factor": [1.1, 3, 9]}
AUXILIARY = {"output_router_logits": True, "router_aux_loss_coef": 0.3}
SHAPES = {
    "mixtral-odd": {
        **ODD,
        **AUXILIARY,
        "model_type": "mixtral",
        "num_local_experts": 5,
        "num_experts_per_tok": 2,
        "sliding_window": 11,
    },
    "qwen3-moe-odd": {
        **ODD,
        "model_type": "qwen3_moe",
        "num_hidden_layers": 3,
        "mlp_only_layers": [1],
        "head_dim": 18,
        "num_experts": 7,
        "num_experts_per_tok": 3,
        "moe_intermediate_size": 19,
        "tie_word_embeddings": True,
        "rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 24},
    },
    # Its sizes suit the grouped GEMM.
    "qwen3-moe-even": {
        **ODD,
        **AUXILIARY,
        "model_type": "qwen3_moe",
        "hidden_size": 72,
        "num_hidden_layers": 4,
        "decoder_sparse_step": 2,
        "num_local_experts": 6,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 24,
        "norm_topk_prob": True,
    },
    "gemma3-odd": {
        **ODD,
        "model_type": "gemma3_text",
        "num_hidden_layers": 3,
        "head_dim": 14,
        "query_pre_attn_scalar": 9,
        "sliding_window": 7,
        "sliding_window_pattern": 2,
        "rope_local_base_freq": 50.0,
        "rope_scaling": {"rope_type": "linear", "factor": 8.0},
    },
    # Some micro-batches are longer than the original context, and some are not.
    "phi3-odd": {
        **ODD,
        "model_type": "phi3",
        "pad_token_id": 130,
        "partial_rotary_factor": 0.6,
        "sliding_window": 20,
        "original_max_position_embeddings": 34,
        "rope_scaling": LONG_ROPE,
    },
    "yarn-odd": {
        **ODD,
        "model_type": "llama",
        "rope_parameters": {
            "rope_type": "yarn",
            "rope_theta": 300.0,
            "factor": 16.0,
            "original_max_position_embeddings": 128,
            "beta_fast": 8,
            "mscale": 2.0,
            "mscale_all_dim": 0.7,
            "truncate": False,
        },
    },
}
FAMILIES = [name for name in SHAPES if name != "yarn-odd"]
MIXTURES = FAMILIES[:3]


@pytest.fixture(scope="module")
def cases(tmp_path_factory, on_transformers):
    return cases_of(SHAPES, tmp_path_factory, on_transformers)


def loaded(folder):
    model, loading = transformers.AutoModelForCausalLM.from_pretrained(
        folder, output_loading_info=True, experts_implementation="eager"
    )
    assert not any(loading.values())
    return model


def plain_losses(case, model, lr=1e-3, gradient_masks=()):
    """The recipe as a user's loop, with Transformers' own mask, loss and padding to the longest row."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, lr, weight_decay=5)
    schedule, losses = transformers.get_linear_schedule_with_warmup(optimiser, 2, 12), []
    for step in range(12):
        loss = case.mean_loss(model, [(4 * step, 2), (4 * step + 2, 2)])
        loss.backward()
        for weight, mask in gradient_masks:
            weight.grad *= mask
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("name", SHAPES)
def test_fp32(cases, name):
    case = cases(name)
    for options in [[], ["--kernels", "reference"], ["--pad"], ["--recompute", "full"]]:
        ours = case.ours(*FP32, *options)
        assert_matches_in_fp32(ours, case.peer(*FP32))
        assert ours["audit"]["verdict"] == "pass"
    assert ours["loss_trajectory"] == pytest.approx(plain_losses(case, loaded(case.weights)), rel=0, abs=1e-4)
    if name in MIXTURES:
        assert ours["expert_load"][0]["idle_experts"] >= 1 and ours["execution"]["expert_gemms"] == "loop"


@pytest.mark.parametrize("name", FAMILIES)
def test_bf16(cases, name):
    ours = cases(name).ours()
    assert ours["audit"]["verdict"] == "pass"
    assert ours["loss_trajectory"] == pytest.approx(cases(name).peer(*FP32)["loss_trajectory"], rel=0, abs=1e-2)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("mixtral-odd", ["--parallel", "ddp"]),
        ("mixtral-odd", ["--parallel", "fsdp", "--recompute", "full"]),
        ("qwen3-moe-odd", ["--parallel", "fsdp", "--recompute", 2]),
        ("gemma3-odd", ["--parallel", "fsdp"]),
        ("phi3-odd", ["--parallel", "fsdp"]),
    ],
)
def test_three_ranks(cases, name, layout):
    case = cases(name)
    ours = run_ranks(case.cli, 3, *case.command(), *FP32, "--grad-accum", 1, *layout)
    assert_matches_in_fp32(ours, case.peer(*FP32, "--grad-accum", 3))
    assert ours["expert_load"] == case.ours(*FP32, "--grad-accum", 3)["expert_load"]


@pytest.mark.parametrize("name", FAMILIES)
def test_saved_weights_load_in_transformers(cases, name, tmp_path):
    ours = cases(name).ours(*FP32, "--eval-samples", 3, "--save-model", tmp_path)
    assert ours["eval_loss"] == pytest.approx(cases(name).held_out_loss(loaded(tmp_path)), abs=1e-5)


@pytest.mark.parametrize("name", FAMILIES)
def test_transformers_5s_own_config_and_layout_are_the_same_model(cases, name, tmp_path):
    case = cases(name)
    loaded(case.weights).save_pretrained(tmp_path, save_original_format=False)
    assert (b"experts.gate_up_proj" in (tmp_path / "model.safetensors").read_bytes()) == (name in MIXTURES)
    ours, expected = case.ours(*FP32, "--model", tmp_path, "--steps", 2), case.ours(*FP32, "--steps", 2)
    assert ours["workload"]["digest"] == expected["workload"]["digest"]
    assert ours["loss_trajectory"] == expected["loss_trajectory"]
    assert case.ours(*FP32, "--model", tmp_path, "--steps", 1, "--layers", 1)["status"] == "complete"


def test_fused_experts_of_another_shape_are_refused(cases, tmp_path):
    case = cases("mixtral-odd")
    loaded(case.weights).save_pretrained(tmp_path, save_original_format=False)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"intermediate_size": 76}))
    assert "gate_up_proj has shape [5,154,60]" in case.cli.refusal(*case.command(), "--model", tmp_path)


@pytest.mark.parametrize("name", ["mixtral-odd", "gemma3-odd", "phi3-odd"])
def test_packing(cases, name, tmp_path):
    draw = random.Random(1)
    rows = [{"input_ids": [draw.randrange(40) for _ in range(draw.randint(4, 36))]} for _ in range(130)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = (*FP32, "--data", tmp_path / "rows.jsonl", "--pack")
    assert_matches_in_fp32(cases(name).ours(*options), cases(name).peer(*options))


@pytest.mark.parametrize(
    ("name", "targets"),
    [("mixtral-odd", "q,v,o"), ("qwen3-moe-odd", "k,router"), ("gemma3-odd", "all-linear"), ("phi3-odd", "all-linear")],
)
def test_lora(cases, name, targets, tmp_path):
    case, lora = cases(name), [*FP32, "--lora-rank", 5, "--lora-targets", targets, "--lr", 1e-2]
    ours = case.ours(*lora, "--recompute", 2, "--eval-samples", 3, "--save-model", tmp_path)
    assert_matches_in_fp32(ours, case.peer(*lora))
    tuned = peft.PeftModel.from_pretrained(loaded(case.weights), tmp_path)
    assert ours["eval_loss"] == pytest.approx(case.held_out_loss(tuned), abs=1e-5)


@pytest.mark.parametrize("name", MIXTURES)
def test_lora_on_the_experts(cases, name, tmp_path):
    """PEFT holds an expert's two adapters for gate and up as one, whose B is zero outside their blocks."""
    case, lora = cases(name), [*FP32, "--lora-rank", 8, "--lora-targets", "all-linear", "--lr", 1e-2]
    case.ours(*lora, "--steps", 0, "--save-model", tmp_path / "initial")
    model = peft.PeftModel.from_pretrained(loaded(case.weights), tmp_path / "initial", is_trainable=True)
    masks = []
    for key, weight in model.named_parameters():
        if "experts.base_layer.lora_B" in key:
            blocks = torch.eye(2).repeat_interleave(len(weight) // 2, 0).repeat_interleave(weight.size(1) // 2, 1)
            masks.append((weight, blocks))
    expected = plain_losses(case, model, 1e-2, masks)
    ours = case.ours(*lora, "--eval-samples", 3, "--save-model", tmp_path / "tuned")
    assert masks and ours["loss_trajectory"] == pytest.approx(expected, rel=0, abs=1e-4)
    tuned = peft.PeftModel.from_pretrained(loaded(case.weights), tmp_path / "tuned")
    assert ours["eval_loss"] == pytest.approx(case.held_out_loss(tuned), abs=1e-5)


def test_the_grouped_gemm_gives_what_the_loop_gives(cases):
    case = cases("qwen3-moe-even")
    for options in [[], ["--lora-rank", 8, "--lora-targets", "all-linear", "--lr", 1e-2]]:
        grouped = case.ours(*FP32, *options, "--expert-gemms", "grouped")
        assert grouped["execution"]["expert_gemms"] == "grouped"
        assert "grouped_gemm" in [kernel["name"] for kernel in grouped["audit"]["kernels"]]
        assert grouped["loss_trajectory"] == pytest.approx(case.ours(*FP32, *options)["loss_trajectory"], abs=1e-5)
    odd = cases("mixtral-odd")
    assert "hidden_size is 60" in odd.cli.refusal(*odd.command(), "--expert-gemms", "grouped")


@pytest.mark.parametrize("name", ["mixtral-odd", "qwen3-moe-odd", "gemma3-odd", "phi3-odd"])
def test_seeded_weights_are_the_same_on_both_engines(cases, name, tmp_path):
    case = cases(name)
    options = (*FP32, "--model", shutil.copy(case.weights / "config.json", tmp_path), "--steps", 3)
    assert_matches_in_fp32(case.ours(*options), case.peer(*options))


@pytest.mark.parametrize(
    ("name", "lora"), [("qwen3-moe-odd", []), ("gemma3-odd", []), ("phi3-odd", ["--lora-rank", 3])]
)
def test_a_checkpoint_of_hsdp_resumes_on_one_rank(cases, name, lora, tmp_path):
    case, job = cases(name), [*FP32, *lora, "--steps", 4, "--checkpoint-dir", tmp_path]
    hsdp = ["--grad-accum", 1, "--parallel", "hsdp", "--shard-size", 2, "--checkpoint-every", 2]
    whole = run_ranks(case.cli, 4, *case.command(), *job, *hsdp)
    shutil.rmtree(max(path for path in tmp_path.iterdir() if path.is_dir()))
    resumed = case.ours(*job, "--grad-accum", 4, "--resume")
    assert resumed["execution"]["resumed_from_step"] == 2
    assert resumed["loss_trajectory"] == pytest.approx(whole["loss_trajectory"], abs=1e-5)
    assert_matches_in_fp32(whole, case.peer(*FP32, *lora, "--steps", 4, "--grad-accum", 4))


@pytest.mark.parametrize("is_original", [True, False])
def test_the_language_model_of_a_multimodal_gemma(cases, tmp_path, is_original):
    case, folder = cases("gemma3-odd"), tmp_path / "multimodal"
    text = loaded(case.weights)
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Gemma3Config(
        text_config=text.config.to_dict(), vision_config={**vision, "image_size": 32}, mm_tokens_per_image=4
    )
    whole = transformers.Gemma3ForConditionalGeneration(config)
    whole.model.language_model.load_state_dict(text.model.state_dict())
    whole.save_pretrained(folder, save_original_format=is_original)
    job = [*FP32, "--model", folder, "--eval-samples", 3]

    ours = case.ours(*job, "--save-model", tmp_path / "text")
    assert ours["loss_trajectory"] == pytest.approx(plain_losses(case, whole), rel=0, abs=1e-4)
    assert "neither trained nor saved" in ours["warnings"][0]
    assert ours["eval_loss"] == pytest.approx(case.held_out_loss(loaded(tmp_path / "text")), abs=1e-5)
    ours = case.ours(*job, "--lora-rank", 4, "--lr", 1e-2, "--save-model", tmp_path / "adapter")
    tuned = peft.PeftModel.from_pretrained(loaded(folder), tmp_path / "adapter")
    assert ours["eval_loss"] == pytest.approx(case.held_out_loss(tuned), abs=1e-5)
