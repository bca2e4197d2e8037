"""What the training jobs share. None of them knows of accelbench: each logs its own numbers, as a user's would."""

import hashlib
import json
import os
import random

import torch

VOCAB = 96


def rows(count, seed=0, longest=24, shortest=None):
    """A language that can be learned: each token mostly follows from the last."""
    draw = random.Random(seed)
    for _ in range(count):
        ids = [draw.randrange(1, VOCAB)]
        for _ in range(draw.randint(shortest or longest // 2, longest) - 1):
            ids.append(ids[-1] % 7 * 5 + 1 if draw.random() < 0.9 else draw.randrange(1, VOCAB))
        yield ids


def tiny_llama(**changes):
    import transformers

    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": VOCAB}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "pad_token_id": 0, "use_cache": False}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, **heads, **changes))


def write_log(model, losses, norms, **more):
    """With a hash of the final weights and the random state, so that two runs can be held together bit for bit."""
    state = hashlib.sha256(bytes(torch.get_rng_state().tolist()))
    for weight in model.state_dict().values():
        whole = weight.full_tensor() if hasattr(weight, "full_tensor") else weight
        state.update(whole.float().numpy().tobytes())
    if os.environ.get("RANK", "0") == "0":
        with open("log.json", "w") as file:
            json.dump({"losses": losses, "norms": norms, "state": state.hexdigest(), **more}, file)
