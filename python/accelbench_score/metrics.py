"""sacrebleu's BLEU and chrF, and the counts of each sample from which accelbench can resample them."""

import re
from typing import Any

from accelbench_worker import Refusal
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.helpers import extract_all_char_ngrams

# Thai, Lao, Burmese, Khmer, kana and Han.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


class Metrics:
    def __init__(self, tokeniser: str) -> None:
        self.tokeniser = tokeniser
        try:
            self.bleu = BLEU(tokenize=tokeniser, force=True)
        except RuntimeError:
            extra = f"sacrebleu[{tokeniser[:2]}]"
            raise Refusal(f"--bleu-tokeniser {tokeniser} needs MeCab. Run `pip install '{extra}'`") from None
        self.chrf = CHRF()

    def counts(self, output: str, reference: str) -> dict[str, list[int]]:
        words = self.bleu.corpus_score([output], [[reference]])
        characters = []
        orders = (extract_all_char_ngrams(text, self.chrf.char_order) for text in (output, reference))
        for given, wanted in zip(*orders, strict=True):
            # sacrebleu leaves out an order for which the reference is too short.
            characters += [given.total() if wanted else 0, wanted.total(), (given & wanted).total()]
        return {"bleu": [words.sys_len, words.ref_len, *words.counts, *words.totals], "chrf": characters}

    def totals(self, outputs: list[str], references: list[str]) -> dict[str, Any]:
        metrics = {"bleu": self.bleu, "chrf": self.chrf}
        scores = {name: metric.corpus_score(outputs, [references]).score for name, metric in metrics.items()}
        signatures = {name: metric.get_signature().format() for name, metric in metrics.items()}
        return {"scores": scores, "signatures": signatures, "warnings": self.warnings(references)}

    def warnings(self, references: list[str]) -> list[str]:
        text = "".join("".join(references).split())
        if self.tokeniser not in ("13a", "intl", "none") or 4 * len(UNSPACED.findall(text)) <= len(text):
            return []
        return ["the references have no spaces between words, so BLEU needs --bleu-tokeniser zh, ja-mecab or char"]
