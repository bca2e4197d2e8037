"""A tokeniser that fits the `tiny` model, and rows of each kind."""

import json

import tokenizers

SPECIAL = ["<s>", "</s>", "<|start|>", "<|end|>"]
BOS, EOS, START, END = range(4)
TEMPLATE = """{{- bos_token }}
{%- if tools %}{{ '<|start|>tools\\n' + (tools | tojson) + '<|end|>\\n' }}{% endif %}
{%- if mood is defined %}{{ mood }}{% endif %}
{%- for message in messages %}
  {{- '<|start|>' + message.role + '\\n' }}
  {%- if message.role == 'assistant' %}BEGIN{{ message.content + '<|end|>\\n' }}FINISH
  {%- else %}{{ message.content + '<|end|>\\n' }}{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|start|>assistant\\n' }}{% endif %}"""
UNMARKED = TEMPLATE.replace("BEGIN", "").replace("FINISH", "")
MARKED = TEMPLATE.replace("BEGIN", "{% generation %}").replace("FINISH", "{% endgeneration %}")
WORDS = "the quick brown fox jumps over a lazy dog and then it sleeps in warm café light".split()  # noqa: SIM905


def sentence(seed, words=5):
    return " ".join(WORDS[(seed * 7 + at * (seed % 5 + 1)) % len(WORDS)] for at in range(words))


def turns(*contents):
    return [{"role": ["user", "assistant"][at % 2], "content": text} for at, text in enumerate(contents)]


def write_tokeniser(folder, template=UNMARKED):
    """Byte-level BPE that starts a text with its BOS, as Llama's does."""
    tokeniser = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokeniser.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokeniser.decoder = tokenizers.decoders.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=400, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokeniser.train_from_iterator([" ".join(WORDS), "user\nassistant\nsystem\n"], trainer)
    tokeniser.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", BOS)])
    folder.mkdir(exist_ok=True)
    tokeniser.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    if template:
        (folder / "chat_template.jinja").write_text(template)
    return tokeniser


def saved_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
