"""`plan` on every family, against the parameters that Transformers builds on the meta device."""

import peft
import pytest
import torch
import transformers
from executable import ROOT

PLAN = ["plan", "--accelerator", "h100"]
ODD = {"vocab_size": 131, "hidden_size": 60, "intermediate_size": 77, "num_hidden_layers": 5, "pad_token_id": 0}
ODD |= {"num_attention_heads": 6, "num_key_value_heads": 2, "attention_bias": True, "tie_word_embeddings": True}
ODD |= {"num_local_experts": 5, "num_experts_per_tok": 2, "moe_intermediate_size": 19, "mlp_bias": True}
ODDITIES = {
    "qwen3_moe": {"decoder_sparse_step": 2, "mlp_only_layers": [3]},
    "deepseek_v3": {"q_lora_rank": None, "n_shared_experts": 2, "first_k_dense_replace": 1, "v_head_dim": 24},
}
FAMILIES = sorted(path.stem for path in (ROOT / "src/job/families").glob("*.cpp"))


def built(config):
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**config))


@pytest.mark.parametrize("family", FAMILIES)
def test_parameters_of_the_default_sizes_and_of_odd_ones(cli, family):
    defaults = {"vocab_size": transformers.AutoConfig.for_model(family).vocab_size}
    for sizes in [defaults, ODD | ODDITIES.get(family, {})]:
        config = {"model_type": family, **sizes}
        planned = cli.json(*PLAN, "--model", cli.write("config.json", config))
        assert planned["parameters"] == built(config).num_parameters()


@pytest.mark.parametrize(
    ("name", "total", "active"),
    [("mixtral-8x7b", 46_702_792_704, 12_879_925_248), ("qwen3-30b-a3b", 30_532_122_624, 3_353_032_704)],
)
def test_the_built_in_mixtures(cli, name, total, active):
    planned = cli.json(*PLAN, "--model", name)
    assert (planned["parameters"], planned["active_parameters"], planned["notes"]) == (total, active, [])


@pytest.mark.parametrize(("outer", "inner"), [("gemma3", "gemma3_text"), ("mistral3", "mistral"), ("llava", "llama")])
@pytest.mark.parametrize("is_tied", [None, True, False])
def test_a_text_config(cli, outer, inner, is_tied):
    config = {"model_type": outer, "text_config": {"model_type": inner, "hidden_size": 64, "num_hidden_layers": 2}}
    config |= {} if is_tied is None else {"tie_word_embeddings": is_tied}
    with torch.device("meta"):
        model = transformers.AutoModelForImageTextToText.from_config(transformers.AutoConfig.for_model(**config))
    of_text = [
        weight.numel() for name, weight in model.named_parameters() if "language_model" in name or "lm_head" in name
    ]
    planned = cli.json(*PLAN, "--model", cli.write("config.json", config))
    assert planned["parameters"] == sum(of_text) and "only the language model" in planned["notes"][0]


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"model_type": "gpt_oss"}, "--engine transformers"),
        ({"model_type": "gpt_oss", "quantization_config": {"quant_method": "mxfp4"}}, "--engine transformers"),
        ({"model_type": "llama", "attention_dropout": 0.1}, "--engine transformers"),
        ({"model_type": "llama", "rope_scaling": {"type": "dynamic", "factor": 2}}, "--engine transformers"),
        ({"model_type": "qwen3", "quantization_config": {"quant_method": "bitsandbytes"}}, "unquantised"),
    ],
)
def test_a_model_that_is_only_counted_says_so(cli, keys, note):
    path = cli.write("config.json", ODD | keys)
    assert note in " ".join(cli.json(*PLAN, "--model", path)["notes"])
    assert next(iter(keys.keys() - {"model_type"}), "model_type") in cli.refusal("convergence", "--model", path)


def test_an_adapter_is_planned_on_its_base(cli):
    adapter = {"peft_type": "LORA", "r": 4, "lora_alpha": 8, "target_modules": ["q_proj", "w1", "w3", "gate"]}
    (cli.folder / "adapter").mkdir()
    path = cli.write("adapter/adapter_config.json", adapter | {"base_model_name_or_path": "tiny-moe"})
    expected = cli.json(*PLAN, "--model", "tiny-moe", "--lora-rank", 4, "--lora-targets", "q,gate,up,router")
    for name in [path, "adapter"]:
        planned = cli.json(*PLAN, "--model", name)
        assert (planned["memory"], planned["workload"]) == (expected["memory"], expected["workload"])
    assert planned["trainable_parameters"] == 2 * 4 * (128 + 72 + 8 * 2 * 160)
    cli.write(
        path, adapter | {"base_model_name_or_path": "tiny-moe", "modules_to_save": ["lm_head"], "use_dora": False}
    )
    assert "(which leave out its modules_to_save), and that cannot be planned" in cli.refusal(*PLAN, "--model", path)
    cli.write(path, adapter | {"base_model_name_or_path": "./gone"})
    for command in [PLAN, ["convergence"]]:
        assert "PEFT adapter for './gone', with --lora-rank 4 --lora-alpha 8" in cli.refusal(
            *command, "--model", "adapter"
        )


@pytest.mark.parametrize("family", ["gpt_oss", "gemma2", "olmo2", "phi3"])
def test_all_linear_is_what_peft_adapts(cli, family):
    config = {"model_type": family, **ODD}
    adapted = peft.get_peft_model(built(config), peft.LoraConfig(r=3, target_modules="all-linear"))
    planned = cli.json(*PLAN, "--model", cli.write("config.json", config), "--lora-rank", 3, "--lora-targets", "all")
    assert planned["trainable_parameters"] == adapted.get_nb_trainable_parameters()[0]


def test_a_mixture_in_fp8_needs_another_stack(cli):
    job = [*PLAN, "--model", "tiny-moe", "--precision"]
    assert [cli.json(*job, precision)["needs_other_stack"] for precision in ["bf16", "fp8"]] == [False, True]
