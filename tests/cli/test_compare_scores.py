"""`compare` on two outputs of `score`."""

import functools
import xml.etree.ElementTree as xml

import pytest
from compare_harness import LOSSES, compare, failures, outcomes, result, scaled, speed
from executable import ROOT
from markdown_it import MarkdownIt
from score_harness import BAD, GOOD, REFERENCES, bootstrap, score_file, score_of, sentences, spoiled, statistics_of

NAMES = ["BLEU", "chrF", "ROUGE-L", "Exact match"]
OUTPUTS = [sample["output"] for sample in GOOD["samples"]]


def with_first_ruined(count, of=200):
    return score_file(REFERENCES[:of], ["wrong"] * count + REFERENCES[count:of])


def test_each_interval_is_that_of_an_independent_bootstrap(cli):
    # Short and empty outputs reach BLEU's smoothing and brevity penalty, and chrF's missing orders.
    references = [*REFERENCES[:27], "a", "to be", "Ünï-code, K 3.50"]
    sides = [spoiled(references, 0.5, 3), [*REFERENCES[:1], *(text[:9] for text in references[1:-1]), ""]]
    found = compare(cli, *(score_file(references, outputs) for outputs in sides), exits=1)
    counts = [statistics_of(references, outputs) for outputs in sides]
    assert [score["name"] for score in found["scores"]] == ["bleu", "chrf", "rouge_l", "exact_match"]
    for score in found["scores"]:
        name = score["name"]
        rows = [side[name] for side in counts]
        assert [score["reference"], score["candidate"]] == pytest.approx([score_of(name, side) for side in rows])
        assert score["change_interval"] == pytest.approx(bootstrap(functools.partial(score_of, name), *rows))
        assert score["margin"] == pytest.approx(0.05 * score["reference"]) and score["method"] == "paired_bootstrap"


def test_a_worse_model_fails_and_a_better_or_equal_one_passes(cli):
    found = compare(cli, GOOD, BAD, exits=1)
    assert (found["kind"], failures(found), found["platforms"]) == ("scores", NAMES, [])
    assert set(outcomes(compare(cli, BAD, GOOD)).values()) == {"pass"}
    same = compare(cli, GOOD, GOOD)
    assert same["outputs"] == {"samples": 200, "differing": 0, "worst": []} and not same["warnings"]


@pytest.mark.parametrize(("ruined", "exits"), [(1, 0), (4, 0), (7, 4), (15, 4), (20, 1)])
def test_the_whole_interval_must_lie_on_one_side_of_the_margin(cli, ruined, exits):
    found = compare(cli, with_first_ruined(0), with_first_ruined(ruined), "--scores", "exact_match", exits=exits)
    assert [outcomes(found)[name] for name in NAMES[:3]] == ["skipped"] * 3
    assert found["outputs"]["differing"] == ruined


def test_the_margin_follows_its_options(cli):
    pair = with_first_ruined(0), with_first_ruined(30)
    compare(cli, *pair, exits=1)
    compare(cli, *pair, "--threshold", "25%")
    compare(cli, *pair, "--threshold", "25%", "--score-margin", "5%", exits=1)


def test_a_few_samples_prove_little(cli):
    assert "19 samples are too few" in compare(cli, *[with_first_ruined(0, of=19)] * 2, exits=4)["reason"]
    compare(cli, with_first_ruined(0, of=19), with_first_ruined(19, of=19), exits=4)
    [warning] = compare(cli, *[with_first_ruined(0, of=20)] * 2)["warnings"]
    assert "can miss a fault in 15%" in warning
    assert "needs 60" in compare(cli, with_first_ruined(1, of=59), with_first_ruined(0, of=59), exits=4)["reason"]
    compare(cli, with_first_ruined(1, of=60), with_first_ruined(0, of=60))


@pytest.mark.parametrize("output", ["", "it is hard to say what the right answer to this would be"])
def test_two_models_that_cannot_do_the_task_are_no_evidence(cli, output):
    useless = score_file(REFERENCES, [output] * 200)
    assert "could show a worse model" in compare(cli, useless, useless, exits=4)["reason"]


def test_rouge_has_no_say_on_text_that_it_cannot_read(cli):
    references = [
        f"{row} " + text.translate({code: code + 975 for code in range(97, 123)}) for row, text in enumerate(REFERENCES)
    ]
    numbers_only = score_file(references, [str(row) for row in range(200)])
    assert numbers_only["scores"]["rouge_l"] == 1
    whole = score_file(references, references)
    assert outcomes(compare(cli, whole, numbers_only, exits=1))["ROUGE-L"] == "skipped"
    compare(cli, whole, numbers_only, "--scores", "rouge_l", exits=4)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"data": GOOD["data"] | {"digest": "e"}}, "data.digest"),
        ({"generation": {"max_new_tokens": 64}}, "generation.max_new_tokens (256 against 64)"),
        ({"generation": {"max_new_tokens": 256, "later_key": 1}}, "generation.later_key"),
        ({"signatures": {name: text.replace("13a", "zh") for name, text in GOOD["signatures"].items()}}, "tok:zh"),
        (score_file(sentences(200, seed=5), OUTPUTS), "prompts or references"),
        (score_file(REFERENCES[:100], OUTPUTS[:100]), "data.samples"),
    ],
)
def test_other_data_or_settings_are_not_comparable(cli, change, complaint):
    found = compare(cli, GOOD, GOOD | change, exits=2)
    assert found["verdict"] == "not_comparable" and complaint in found["reason"]


def test_other_machines_and_versions_compare(cli):
    newer = {name: text.replace("version:", "version:1") for name, text in GOOD["signatures"].items()}
    first, second = ({"execution": {"precision": name, "prompts_digest": name}} for name in ["fp32", "bf16"])
    found = compare(cli, GOOD | first, GOOD | second | {"signatures": newer})
    assert [each["field"] for each in found["differences"]] == ["scoring.execution.precision"]
    assert "templates differ" in found["warnings"][0]


@pytest.mark.parametrize("status", ["running", "interrupted", "failed"])
def test_a_file_that_is_not_whole_is_inconclusive(cli, status):
    part = GOOD | {"status": status, "scores": None, "signatures": None, "samples": GOOD["samples"][:150]}
    for pair in [(GOOD, part), (part, GOOD), (part, part)]:
        assert "has 150 of its 200 outputs" in compare(cli, *pair, exits=4)["reason"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"schema": "accelbench.score/2"}, "this version reads accelbench.score/1"),
        ({"samples": GOOD["samples"][:150]}, "the file holds 150"),
        ({"samples": BAD["samples"]}, "scores.bleu is"),
        ({"samples": [sample | {"statistics": {}} for sample in GOOD["samples"]]}, "samples[0].statistics.bleu"),
    ],
)
def test_a_damaged_file_is_refused(cli, change, complaint):
    assert complaint in cli.refusal("compare", cli.write("a.json", GOOD), cli.write("b.json", GOOD | change))


def test_runs_and_their_scores_get_one_verdict(cli):
    files = {"a": result(), "b": result(), "worse": result(scaled(LOSSES, 1.2, range(50, 100)))}
    for name, content in (files | {"sa": GOOD, "sb": GOOD, "bad": BAD, "fast": speed([1, 1])}).items():
        cli.write(name, content)
    found = cli.json("compare", "a", "b", "sa", "sb")
    assert found["kind"] == "convergence" and {"Final loss", *NAMES} <= set(outcomes(found))
    assert "Final loss" in failures(cli.json("compare", "a", "worse", "sa", "sb", exits=1))
    for order in ["a b sa bad", "a sa b bad", "--baseline a sa --candidate bad b", "--baseline sa --candidate sb bad"]:
        assert failures(cli.json("compare", *order.split(), exits=1)) == NAMES
    for arguments, complaint in {
        "sa sa": "given twice",
        "a sb": "sb holds scores, and the other side has none",
        "a b worse sa": "two runs and their two score files",
        "fast fast sa sb": "scores go with convergence runs",
        "a b sa bad --final-loss-only": "it would leave out the score files",
        "a b --score-margin 1%": "none of the files is a score file",
        "sa sb --scores blue": "there is no 'blue'",
        "sa sb --strict": "it is for training runs",
    }.items():
        assert complaint in cli.refusal("compare", *arguments.split())


def test_the_samples_that_lost_most_are_shown_as_text(cli):
    hostile = "\x1b[2J\x9b\u202e\n| <script>]]> `a` ![b](c) @all"
    long = "é" * 500
    references = [long + " ends well", *REFERENCES[1:]]
    outputs = [long + " ends badly", *REFERENCES[1:7], hostile, *REFERENCES[8:]]
    prompts = [
        [{"role": "system", "content": "rules"}, {"role": "user", "content": f"ask {row}"}] for row in range(200)
    ]
    found = compare(cli, score_file(references, references, prompts), score_file(references, outputs, prompts))
    worst, slight = found["outputs"]["worst"]
    assert (worst["row"], worst["prompt"], worst["expected"]) == (8, "ask 7", REFERENCES[7])
    assert slight["candidate"].startswith("...é") and slight["candidate"].endswith("ends badly")
    table = cli("compare", "a.json", "b.json", "--markdown", "out.md", "--junit", "out.xml").stdout
    shown = "?[2J??\\n| <script>]]> `a` ![b](c) @all"
    assert shown in table and shown in xml.parse(cli.folder / "out.xml").findtext("testsuite/system-out")
    html = MarkdownIt().enable("table").render((cli.folder / "out.md").read_text())
    assert "| &lt;script&gt;]]&gt; `a` ![b](c)" in html and "<img" not in html


def test_released_files_give_the_verdicts_and_intervals_that_they_did(cli):
    folder = ROOT / "tests" / "formats" / "score-1"
    found = cli.json("compare", folder / "reference.json", folder / "fault.json", exits=1)
    for score, stored in zip(found["scores"], cli.read(folder / "compare.json")["scores"], strict=True):
        assert score.pop("change_interval") == pytest.approx(stored.pop("change_interval"), rel=1e-9)
        assert score == pytest.approx(stored)
