"""A task that a very small model learns in seconds: to put five digits into words."""

import random

import tokenizers
import torch
import transformers
from text_files import turns
from token_files import lines

NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SPECIAL = ["<s>", "</s>", "<user>", "<assistant>", "<end>"]
# As in many base models, a turn ends with another token than EOS.
TEMPLATE = (
    "<s>{% for turn in messages %}<{{ turn.role }}>{{ turn.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)


def make_tokeniser():
    words = [*SPECIAL, "?", *"0123456789", *NUMBERS]
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, unk_token="?"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    core.post_processor = tokenizers.processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    core.add_special_tokens(SPECIAL)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=TEMPLATE
    )


def save_base(folder, **changes):
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    settings = shape | {"vocab_size": 32, "bos_token_id": 0, "eos_token_id": 1, "initializer_range": 0.1} | changes
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(transformers.LlamaConfig(**settings)).save_pretrained(folder)
    make_tokeniser().save_pretrained(folder)


def pairs(count, seed, lengths=(5,)):
    draw = random.Random(seed)
    rows = [draw.choices(range(10), k=draw.choice(lengths)) for _ in range(count)]
    return [(" ".join(map(str, row)), " ".join(NUMBERS[digit] for digit in row)) for row in rows]


def token_rows(count, seed):
    tokeniser = make_tokeniser()
    rows = tokeniser.apply_chat_template([turns(*pair) for pair in pairs(count, seed)])["input_ids"]
    return lines({"input_ids": ids, "completion_mask": [0] * 9 + [1] * 6} for ids in rows)
