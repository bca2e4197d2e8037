"""`score`, on very small models that are tuned here."""

import json
import shutil
import signal

import psutil
import pytest
import sacrebleu
import torch
import transformers
from compare_harness import failures
from executable import ROOT
from formats import key_paths
from harness import Command
from score_harness import statistics_of
from text_files import turns
from tiny_task import pairs, save_base, token_rows
from token_files import lines
from warm_python import warm_python

TUNING = "--accelerator cpu --seq-len 16 --batch-size 16 --steps 200 --lr 5e-3 --threads 1 --no-audit".split()  # noqa: SIM905
TEST_PAIRS = pairs(100, seed=2)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A folder with an untrained model and its data, and a function that scores there."""
    cli = Command(tmp_path_factory.mktemp("lab"))
    with warm_python(cli.folder) as python:
        save_base(cli.folder / "base")
        cli.write("train.jsonl", token_rows(3200, seed=1))
        cli.write("test.jsonl", lines({"messages": turns(*pair)} for pair in TEST_PAIRS))
        cli.scoring = ["score", "--python", python, "--max-new-tokens", 8]
        yield cli


def tune_and_score(lab, name, *options):
    lab(
        "convergence",
        "--model",
        "base",
        "--data",
        "train.jsonl",
        *TUNING,
        *options,
        "--save-model",
        name,
        "--output",
        f"{name}.json",
    )
    lab(*lab.scoring, "--model", name, "--tokeniser", "base", "--data", "test.jsonl", "--output", f"{name}-scores.json")
    return lab.read(f"{name}-scores.json")


def outputs_of(scores):
    return [sample["output"] for sample in scores["samples"]]


def test_a_planted_fault_fails_and_a_healthy_rerun_passes(lab):
    reference = tune_and_score(lab, "fp32", "--precision", "fp32")
    assert reference["scores"]["exact_match"] > 0.95 and reference["hit_limit"] == 0
    tune_and_score(lab, "bf16", "--precision", "bf16")
    lab("compare", "fp32-scores.json", "bf16-scores.json")
    faulty = tune_and_score(lab, "fault", "--precision", "fp32", "--inject-fault", "no-rope")
    assert "BLEU" in failures(lab.json("compare", "fp32-scores.json", "fault-scores.json", exits=1))

    references, outputs = [answer for _, answer in TEST_PAIRS], outputs_of(faulty)
    assert [sample["reference"] for sample in faulty["samples"]] == references
    assert faulty["scores"]["bleu"] == sacrebleu.corpus_bleu(outputs, [references]).score
    assert faulty["scores"]["chrf"] == sacrebleu.corpus_chrf(outputs, [references]).score
    counts = statistics_of(references, outputs)
    assert faulty["scores"]["exact_match"] == sum(row[0] for row in counts["exact_match"]) / 100
    for name in ["bleu", "chrf"]:
        assert [sample["statistics"][name] for sample in faulty["samples"]] == counts[name]
    assert faulty["signatures"]["bleu"].startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:")


def test_a_file_has_the_keys_and_the_digest_of_a_released_one(lab):
    released = lab.read(ROOT / "tests" / "formats" / "score-1" / "reference.json")
    found = lab.json(*lab.scoring, "--model", "base", "--data", "test.jsonl", "--samples", 20)
    assert key_paths(released | {"environment": {}}) <= key_paths(found) and found["data"] == released["data"]


def test_an_adapter_is_put_on_its_base_model(lab):
    found = tune_and_score(lab, "lora", "--precision", "fp32", "--lora-rank", 8, "--lora-targets", "all-linear")
    assert found["model"] == {"name": "lora", "base": "base"} and found["scores"]["exact_match"] > 0.8
    config = lab.read("lora/adapter_config.json")
    scoring = [*lab.scoring, "--model", "lora", "--data", "test.jsonl"]
    lab.write("lora/adapter_config.json", config | {"base_model_name_or_path": "moved"})
    assert "Name it with --base-model" in lab.refusal(*scoring)
    lab.write("lora/adapter_config.json", config | {"target_modules": ["q_proj"]})
    assert "cannot put lora on its base model" in lab.refusal(*scoring)


def test_outputs_are_greedy_in_any_batch_whatever_the_model_asks_for(lab):
    save_base(lab.folder / "wild", max_position_embeddings=16)
    wishes = {"do_sample": True, "num_beams": 3, "repetition_penalty": 5.0, "no_repeat_ngram_size": 1, "min_length": 14}
    lab.write("wild/generation_config.json", wishes | {"eos_token_id": [1, 20], "suppress_tokens": [7, 8, 9]})
    rows = pairs(24, seed=3, lengths=range(1, 11))
    lab.write("ragged.jsonl", lines({"messages": turns(*pair)} for pair in rows))
    found = lab.json(*lab.scoring, "--model", "wild", "--data", "ragged.jsonl", "--batch-size", 7)
    assert found["execution"]["stop_tokens"] == [1, 4, 20]

    model = transformers.AutoModelForCausalLM.from_pretrained(lab.folder / "wild")
    tokeniser = transformers.AutoTokenizer.from_pretrained(lab.folder / "wild")
    for sample, pair in zip(found["samples"], rows, strict=True):
        ids, new = tokeniser.apply_chat_template(turns(*pair)[:1], add_generation_prompt=True)["input_ids"], []
        limit = min(8, 16 - len(ids))
        while len(new) < limit and (token := model(torch.tensor([ids + new])).logits[0, -1].argmax()) not in [1, 4, 20]:
            new.append(int(token))
        expected = (tokeniser.decode(new, skip_special_tokens=True), len(new) == limit)
        assert (sample["output"], sample["hit_limit"]) == expected
    cut = sum(sample["hit_limit"] for sample in found["samples"])
    assert 0 < cut == found["hit_limit"] < 24 and f"{cut} of 24 outputs were cut off" in found["warnings"][0]


def newest_worker():
    servers = [child for child in psutil.Process().children() if child.cmdline()[-1].endswith("warm_python.py")]
    return max((worker for server in servers for worker in server.children()), key=psutil.Process.create_time)


@pytest.mark.parametrize(("status", "exits"), [("interrupted", 143), ("running", -9), ("failed", 3)])
def test_a_run_that_ends_early_keeps_its_outputs_and_has_no_scores(lab, status, exits):
    lab.write("many.jsonl", lines({"prompt": question, "completion": " one</s>"} for question, _ in pairs(1000, 4)))
    process = lab.start(*lab.scoring, "--model", "base", "--data", "many.jsonl", "--batch-size", 1, "--output", status)
    next(line for line in process.stderr if "sample 1/1000" in line)
    victim = newest_worker() if status == "failed" else process
    victim.send_signal(signal.SIGTERM if status == "interrupted" else signal.SIGKILL)
    process.communicate()
    found = lab.read(status)
    assert (process.returncode, found["status"], found["scores"]) == (exits, status, None)
    assert 0 < len(found["samples"]) < 1000 and found["samples"][0]["reference"] == " one"
    lab("compare", status, lab.write("copy.json", found), exits=4)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([{"messages": turns("1", "one")}, {"text": "a"}], "line 2: a row of text has no prompt"),
        ([{"messages": turns("1", "one")[:1]}], "line 1: no turn of the assistant"),
        ([{"question": "1"}], "line 1: a row needs"),
        ([], "no rows"),
    ],
)
def test_the_data_is_checked_before_the_model(lab, rows, complaint):
    lab.write("bad.jsonl", lines(rows))
    assert complaint in lab.refusal(*lab.scoring, "--model", "absent", "--data", "bad.jsonl")


def test_a_model_that_cannot_be_scored_is_refused_with_the_cause(lab):
    def refusal(model, *options):
        return lab.refusal(*lab.scoring, "--model", model, "--data", "test.jsonl", *options)

    assert "neither a folder nor a Hub name" in refusal("absent")
    assert "which is one of the inputs" in refusal("absent", "--output", "test.jsonl")
    shutil.copytree(lab.folder / "base", lab.folder / "odd", ignore=shutil.ignore_patterns("tokenizer*"))
    assert "name one with --tokeniser" in refusal("odd")
    config = lab.read("base/config.json")
    lab.write("odd/config.json", config | {"num_hidden_layers": 3})
    assert "lacks 9 tensors" in refusal("odd", "--tokeniser", "base")
    lab.write("odd/own.py", "open('ran', 'w')")
    own_code = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    lab.write("odd/config.json", json.dumps(config | own_code))
    assert "custom code" in refusal("odd", "--tokeniser", "base") and not (lab.folder / "ran").exists()
