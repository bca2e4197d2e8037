"""The Trainer on a real checkpoint and text: smol.py MODEL TOKENS [WORD...]. Some words plant a bug."""

import sys

import numpy as np
import torch
import transformers
from transformers.models.llama import modeling_llama as llama

WORDS = dict([*word.split("="), True][:2] for word in sys.argv[3:])
LAYERS = [int(layer) for layer in WORDS.get("layers", "11,17").split(",")]


class NormThatDropsATerm(torch.autograd.Function):
    """Its backward pass forgets that the root mean square depends on the input."""

    @staticmethod
    def forward(ctx, x, epsilon):
        ctx.scale = torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + epsilon)
        return x * ctx.scale

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.scale, None


def plant_bugs(model):
    rotate, sound_norm, running = llama.apply_rotary_pos_emb, llama.LlamaRMSNorm.forward, []

    def normalise(norm, x):
        if not getattr(norm, "is_faulty", False):
            return sound_norm(norm, x)
        return norm.weight * NormThatDropsATerm.apply(x.float(), norm.variance_epsilon).to(x.dtype)

    def rotate_and_detach(*arguments):
        q, k = rotate(*arguments)
        return q, k.detach() if running[-1] in LAYERS else k

    for index, layer in enumerate(model.model.layers):
        layer.register_forward_pre_hook(lambda *_, index=index: running.append(index))
        layer.post_attention_layernorm.is_faulty = index in LAYERS
    if "norm" in WORDS:
        llama.LlamaRMSNorm.forward = normalise
    if "no-k-gradient" in WORDS:
        llama.apply_rotary_pos_emb = rotate_and_detach


if "wrong-silu" in WORDS:
    library = torch.library.Library("aten", "IMPL")
    library.impl("silu", lambda x: x * torch.sigmoid(x) * float(WORDS["wrong-silu"]), "CPU")
torch.set_num_threads(int(WORDS.get("threads", 1)))
config = transformers.AutoConfig.from_pretrained(sys.argv[1], use_cache=False)
if "rope" in WORDS:
    config.rope_parameters["rope_theta"] = float(WORDS["rope"])
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], config=config, dtype=torch.float32)
plant_bugs(model)
length = int(WORDS.get("length", 48))
rows = torch.from_numpy(np.load(sys.argv[2]).reshape(-1)[: 16 * length].astype(np.int64)).view(16, length)
arguments = transformers.TrainingArguments(
    "out",
    max_steps=int(WORDS.get("steps", 2)),
    per_device_train_batch_size=int(WORDS.get("batch", 1)),
    learning_rate=2e-5,
    bf16="bf16" in WORDS,
    use_cpu=True,
    save_strategy="no",
    disable_tqdm=True,
)
transformers.Trainer(model, arguments, train_dataset=[{"input_ids": row, "labels": row} for row in rows]).train()
