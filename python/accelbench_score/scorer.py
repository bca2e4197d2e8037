"""What src/cli/score.cpp calls, in this order."""

import importlib
from typing import Any

from accelbench_score.metrics import Metrics
from accelbench_score.tasks import digest_of, read_tasks


class Scorer:
    def read(self, path: str, most: int | None, bleu_tokeniser: str) -> dict[str, Any]:
        self.metrics = Metrics(bleu_tokeniser)
        self.tasks = read_tasks(path, most)
        # It brings PyTorch, so it comes after the quick checks; but our own files are gone after the first call.
        importlib.import_module("accelbench_score.generator")
        self.outputs = [""] * len(self.tasks)
        questions = [[task.prompt, task.reference, task.template_options] for task in self.tasks]
        return {"samples": len(self.tasks), "digest": digest_of(questions)}

    def load(self, max_new_tokens: int, batch_size: int, **model: Any) -> dict[str, Any]:
        from accelbench_score.generator import Generator

        self.generator = Generator(self.tasks, **model)
        self.tasks = self.generator.tasks
        self.batches = self.generator.batches(batch_size, max_new_tokens)
        return self.generator.describe()

    def generate(self) -> list[dict[str, Any]]:
        """The samples of the next batch."""
        rows, limit = next(self.batches)
        samples = []
        for row, answer in zip(rows, self.generator.answer(rows, limit), strict=True):
            task, self.outputs[row] = self.tasks[row], answer["output"]
            counts = self.metrics.counts(answer["output"], task.reference)
            samples.append(
                {"row": row + 1, "prompt": task.prompt, "reference": task.reference, **answer, "statistics": counts}
            )
        return samples

    def totals(self) -> dict[str, Any]:
        return self.metrics.totals(self.outputs, [task.reference for task in self.tasks])
