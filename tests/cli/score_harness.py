"""Score files for `compare`, from sacrebleu's own counts, and a bootstrap of them that shares no code with ours."""

import functools
import random
import re

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

METRICS = {"bleu": BLEU(), "chrf": CHRF()}
WORDS = "amber birch cedar dune ember fjord grove heath islet jade knoll larch marsh north oasis peak quay".split()  # noqa: SIM905


def sentences(count, seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=draw.randint(6, 12))) for _ in range(count)]


def spoiled(texts, share, seed):
    """With each word of about that share of the texts changed, half of the time."""
    draw = random.Random(seed)
    return [
        " ".join(draw.choice([word, "wrong"]) for word in text.split()) if draw.random() < share else text
        for text in texts
    ]


def rouge_l(reference, output):
    wanted, given = (re.findall("[a-z0-9]+", text.lower()) for text in (reference, output))

    @functools.cache
    def common(i, j):
        if i == len(wanted) or j == len(given):
            return 0
        return 1 + common(i + 1, j + 1) if wanted[i] == given[j] else max(common(i + 1, j), common(i, j + 1))

    return 2 * common(0, 0) / (len(wanted) + len(given)) if wanted and given else 0


def statistics_of(references, outputs):
    """For each score, a row of numbers for each sample."""
    pairs = list(zip(references, outputs, strict=True))
    return {name: metric._extract_corpus_statistics(outputs, [references]) for name, metric in METRICS.items()} | {
        "rouge_l": [[rouge_l(*pair)] for pair in pairs],
        "exact_match": [[float(reference.strip() == output.strip())] for reference, output in pairs],
    }


def score_of(name, rows):
    if name in METRICS:
        return METRICS[name]._compute_score_from_stats(np.sum(rows, axis=0).tolist()).score
    return float(np.mean(rows))


def score_file(references, outputs, prompts=None, **fields):
    counts = statistics_of(references, outputs)
    samples = [
        {"row": row + 1, "prompt": prompts[row] if prompts else f"question {row}", "reference": references[row]}
        | {"output": outputs[row], "statistics": {name: counts[name][row] for name in METRICS}}
        for row in range(len(references))
    ]
    return {
        "schema": "accelbench.score/1",
        "status": "complete",
        "model": {"name": "/home/someone/tuned"},
        "data": {"name": "/home/someone/test.jsonl", "samples": len(samples), "digest": "d"},
        "generation": {"max_new_tokens": 256},
        "scores": {name: score_of(name, rows) for name, rows in counts.items()},
        "signatures": {name: metric.get_signature().format() for name, metric in METRICS.items()},
        "samples": samples,
        **fields,
    }


def bootstrap(score, reference_rows, candidate_rows):
    """NumPy's legacy generator is the Mersenne Twister of C++, so it makes the draws that the manual describes."""
    count, sides = len(reference_rows), (np.array(reference_rows), np.array(candidate_rows))
    words = np.random.RandomState(1).randint(2**32, size=(2000, count), dtype=np.uint32)
    changes = [score(sides[1][draw]) - score(sides[0][draw]) for draw in (words.astype(np.int64) * count) >> 32]
    return dict(zip(["low", "high"], np.percentile(changes, [2.5, 97.5]), strict=True))


REFERENCES = sentences(200)
GOOD = score_file(REFERENCES, spoiled(REFERENCES, 0.2, 1))
BAD = score_file(REFERENCES, spoiled(REFERENCES, 0.7, 2))
