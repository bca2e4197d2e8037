"""`compare` on the results of lm-evaluation-harness."""

import json
import math
import shutil

import numpy as np
import pytest
from compare_harness import compare, failures
from executable import ROOT
from score_harness import GOOD, bootstrap

# Version 0.4.13 wrote these, for the models of test_score.py and three local tasks, of which `pick` is a group.
REAL = ROOT / "tests" / "formats" / "lm-eval"


@pytest.fixture
def real(cli):
    shutil.copytree(REAL, cli.folder, dirs_exist_ok=True)
    return [next((cli.folder / side).glob("results_*.json")) for side in ["ref", "fault"]]


def logged(results, tasks, metric):
    paths = sorted(results.parent.glob(f"samples_{tasks}_*"))
    return [json.loads(line)[metric] for path in paths for line in path.read_text().splitlines()]


def edit_samples(results, task, change):
    [path] = results.parent.glob(f"samples_{task}_*")
    path.write_text("\n".join(change(path.read_text().splitlines())))


def results(value, error=0.001, metric="acc", higher=True, samples=10_000, **fields):
    return {
        "results": {"t": {"alias": "t", f"{metric},none": value, f"{metric}_stderr,none": error}},
        "n-shot": {"t": 0},
        "versions": {"t": 1.0},
        "higher_is_better": {"t": {metric: higher}},
        "n-samples": {"t": {"effective": samples}},
        **fields,
    }


def test_real_results_are_paired_by_their_samples(cli, real):
    edit_samples(real[1], "words", reversed)
    found = cli.json("compare", *real, exits=1)
    assert failures(found) == ["words/exact_match", "words/bleu"]
    scores = {score["name"]: score for score in found["scores"]}
    shutil.copytree(REAL, cli.folder, dirs_exist_ok=True)
    for name, tasks, formula in [
        ("pick/acc", "pick", np.mean),
        ("words/exact_match", "words", np.mean),
        ("text/word_perplexity", "text", lambda rows: math.exp(-rows[:, 0].sum() / rows[:, 1].sum())),
        ("text/bits_per_byte", "text", lambda rows: -rows[:, 0].sum() / rows[:, 1].sum() / math.log(2)),
    ]:
        expected = bootstrap(formula, *(logged(side, tasks, name.split("/")[1]) for side in real))
        assert scores.pop(name)["change_interval"] == pytest.approx(expected)
    assert [(name, score["method"]) for name, score in scores.items()] == [("words/bleu", "standard_errors")]


def test_without_all_its_samples_a_score_falls_back_on_its_standard_error(cli, real):
    edit_samples(real[1], "words", lambda lines: lines[1:])
    found = cli.json("compare", *real, "--scores", "words/exact_match", exits=1)
    [score] = [score for score in found["scores"] if score["outcome"] != "skipped"]
    assert score["change_interval"] == pytest.approx({"low": -0.6 - 0.22028, "high": -0.6 + 0.22028}, abs=1e-5)


def test_other_prompts_or_another_tool_are_not_comparable(cli, real):
    edit_samples(
        real[1], "pick_b", lambda lines: [line.replace('"prompt_hash": "', '"prompt_hash": "0') for line in lines]
    )
    assert "behind pick/acc differ" in cli.refusal("compare", *real)
    assert "is from lm-evaluation-harness" in cli.refusal("compare", real[0], cli.write("own.json", GOOD))


@pytest.mark.parametrize(
    "change",
    [
        {"n-shot": {"t": 5}},
        {"versions": {"t": 2.0}},
        {"n-samples": {"t": {"effective": 500}}},
        {"chat_template_sha": "abc"},
        {"configs": {"t": {"generation_kwargs": {"max_gen_toks": 8}}}},
        {"results": {"u": {"acc,none": 0.6}}},
        {"results": {"t": {"f1,none": 0.6}}},
    ],
)
def test_another_task_is_not_comparable(cli, change):
    assert compare(cli, results(0.6), results(0.6, **change), exits=2)["verdict"] == "not_comparable"


@pytest.mark.parametrize(
    ("first", "second", "options", "exits"),
    [
        (0.6, 0.59, {}, 0),
        (0.6, 0.55, {}, 1),
        (0.6, math.nan, {}, 1),
        (0.6, 0.6, {"error": 0.02}, 4),
        (0.6, 0.6, {"error": "N/A"}, 4),
        (0.6, 0.6, {"samples": 10}, 4),
        (0.6, 0.6, {"higher": None}, 4),
        (0.01, 0.01, {}, 4),
        (2, 2, {"metric": "bleu"}, 4),
        (10, 9, {"metric": "perplexity", "higher": False}, 0),
        (10, 11, {"metric": "perplexity", "higher": False}, 1),
    ],
)
def test_the_verdict_from_standard_errors(cli, first, second, options, exits):
    compare(cli, results(first, **options), results(second, **options), exits=exits)


def test_hashes_that_differ_are_a_warning(cli):
    assert "hashes differ" in compare(cli, *(results(0.6, task_hashes={"t": text}) for text in "ab"))["warnings"][0]
