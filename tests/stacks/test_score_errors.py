"""How often the bootstrap's verdict is wrong, in 400 simulated tasks. `pytest -s` prints the counts."""

import json
from collections import Counter

import numpy as np
import pytest
from compare_harness import outcomes


def verdicts(cli, samples, lost, gained):
    """In each task, the candidate loses a share of all answers and gains another."""
    draws = np.random.RandomState(0).rand(400, samples)
    right = 0.8 if gained else 1
    sides = {"a": draws < right, "b": (draws >= lost) & (draws < right + gained)}
    for side, answers in sides.items():
        tasks = {f"t{task}": row for task, row in enumerate(answers)}
        for task, row in tasks.items():
            lines = (f'{{"doc_id": {doc}, "acc": {int(value)}}}\n' for doc, value in enumerate(row))
            cli.write(f"samples_{task}_{side}.jsonl", "".join(lines))
        file = {"n-shot": {}, "results": {task: {"acc,none": row.mean()} for task, row in tasks.items()}}
        file["higher_is_better"] = dict.fromkeys(tasks, {"acc": True})
        cli.write(f"results_{side}.json", file | {"n-samples": dict.fromkeys(tasks, {"effective": samples})})
    printed = cli.start("compare", "results_a.json", "results_b.json", "--output", "-").communicate()[0]
    counts = Counter(outcomes(json.loads(printed)).values())
    print(counts)
    return counts


@pytest.mark.parametrize(("samples", "lost", "gained"), [(100, 0.05, 0), (300, 0.08, 0.04)])
def test_a_model_exactly_at_the_margin_seldom_gets_a_verdict(cli, samples, lost, gained):
    """About 10 of each are expected, and more passes where the only evidence is a handful of lost answers."""
    counts = verdicts(cli, samples, lost, gained)
    assert 4 <= counts["pass"] <= (20 if gained else 32) and 4 <= counts["fail"] <= 20


def test_an_equal_model_whose_answers_differ_hardly_ever_fails(cli):
    counts = verdicts(cli, 100, 0.05, 0.05)
    assert counts["fail"] <= 2 and counts["pass"] >= 80
