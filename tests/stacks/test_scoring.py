"""`score` against the libraries that it must agree with: TRL's prompts, rouge-score, and the Hub's cache."""

import random
import sys

import datasets
import pytest
import tokenizers
import transformers
import trl
from accelbench_score.metrics import Metrics
from accelbench_score.tasks import prompt_of, read_tasks
from rouge_score.rouge_scorer import RougeScorer
from score_harness import score_file
from text_files import turns
from tiny_task import TEMPLATE, save_base
from token_files import lines

TURNS = [*turns("the first", "an answer"), *turns("and then", "the end")]
SHAREGPT = [{"from": {"user": "human", "assistant": "gpt"}[turn["role"]], "value": turn["content"]} for turn in TURNS]
ALPACA = (
    "Below is an instruction that describes a task. Write a response that appropriately completes the request.\n\n"
    "### Instruction:\nthe first\n\n### Response:"
)
AS_TURNS = {"prompt": TURNS[:3], "completion": TURNS[3:]}
# Each row, what TRL is given in its place, and the text that training puts before the answer.
ROWS = [
    ({"messages": [*TURNS, TURNS[0]]}, AS_TURNS, "<think></think>"),
    ({"conversations": SHAREGPT}, AS_TURNS, "<think></think>"),
    (AS_TURNS, AS_TURNS, "<think></think>"),
    ({"instruction": "the first", "output": "the end"}, {"prompt": ALPACA, "completion": "the end"}, ""),
    *[({"prompt": prompt, "completion": "the end"},) * 2 + (" ",) for prompt in ["and then ", "<s>and then "]],
]


@pytest.fixture(scope="module")
def merging_tokeniser():
    """A space joins the word after it, and the template puts more before an answer than its prompt has."""
    core = tokenizers.ByteLevelBPETokenizer()
    core.train_from_iterator(["and then the end"] * 2, special_tokens=["<s>", "</s>", "<user>", "<assistant>", "<end>"])
    core.post_processor = tokenizers.processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    template = TEMPLATE.replace(
        "{{ turn.content", "{{ '<think></think>' * (turn.role == 'assistant') }}{{ turn.content"
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(core.to_str()),
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )


@pytest.mark.parametrize(("row", "for_trl", "lead"), ROWS)
def test_a_prompt_has_the_tokens_that_trl_trains_after(cli, merging_tokeniser, row, for_trl, lead):
    save_base(cli.folder / "base", vocab_size=300)
    trainer = trl.SFTTrainer(
        str(cli.folder / "base"),
        trl.SFTConfig(cli.folder / "out", use_cpu=True, bf16=False, report_to=[]),
        train_dataset=datasets.Dataset.from_list([for_trl]),
        processing_class=merging_tokeniser,
    )
    [trained] = trainer.train_dataset
    [task] = read_tasks(str(cli.write("rows.jsonl", lines([row]))), None)
    assert task.reference == "the end"
    assert prompt_of(merging_tokeniser, task) == (trained["input_ids"][: trained["labels"].count(-100)], lead)


def test_counts_and_rouge_are_the_libraries_on_any_text(cli):
    parts = [*"aAb1 ,.-'\n\t\u00e9\u212a\u0130\u4e2d\u00a0", "the ", "The", " cat ", "&amp;", "3.50"]
    draw = random.Random(0)
    references, outputs = (["".join(draw.choices(parts, k=draw.randrange(30))) for _ in range(300)] for _ in "ro")
    file, scorer, metrics = score_file(references, outputs), RougeScorer(["rougeL"]), Metrics("13a")
    for sample in file["samples"]:
        assert metrics.counts(sample["output"], sample["reference"]) == sample["statistics"]
    rouge = sum(scorer.score(*pair)["rougeL"].fmeasure for pair in zip(references, outputs, strict=True)) / 300
    found = cli.json(
        "compare", cli.write("a.json", file), cli.write("b.json", file), "--scores", "exact_match", exits=4
    )
    expected = [*metrics.totals(outputs, references)["scores"].values(), rouge]
    assert [score["candidate"] for score in found["scores"][:3]] == pytest.approx(expected, rel=1e-12)


def test_a_hub_name_is_found_in_the_cache_and_chinese_gets_its_warnings(cli):
    repository = cli.folder / "hub" / "models--someone--tiny"
    save_base(repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    cli.write("rows.csv", "prompt,completion\n1 2 ,\u4e00\u4e8c\u4e09\u56db\n3,never read\n")
    done = cli(
        *["score", "--model", "someone/tiny", "--data", "rows.csv", "--samples", 1, "--max-new-tokens", 2],
        *["--python", sys.executable],
        env={"HF_HUB_CACHE": str(cli.folder / "hub"), "HF_HUB_OFFLINE": "1"},
    )
    assert "BLEU needs --bleu-tokeniser zh" in done.stderr and "no evidence: it reads only a to z" in done.stdout
    assert len(cli.read("score_results.json")["samples"]) == 1
    assert Metrics("zh").totals(*[["\u4e00\u4e8c\u4e09\u56db"]] * 2)["scores"]["bleu"] == pytest.approx(100)
