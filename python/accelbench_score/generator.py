"""Greedy generation, whatever the model's own generation config asks for."""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

import sacrebleu
import torch
import transformers
from accelbench_recorder.facts import device_facts, versions
from accelbench_worker import Refusal

from accelbench_score import models
from accelbench_score.tasks import Task, digest_of, end_of_turn, prompt_of, text_of, without_eos


class Generator:
    def __init__(self, tasks: list[Task], name: str, base: str | None, tokeniser: str | None, precision: str | None):
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.base = models.base_of(name, base)
        self.tokeniser = models.load_tokeniser([tokeniser] if tokeniser else [name, *filter(None, [self.base])])
        self.tasks = [without_eos(self.tokeniser, task) for task in tasks]
        self.prompts = [prompt_of(self.tokeniser, task) for task in self.tasks]
        self.precision = precision or ("bf16" if torch.cuda.is_available() else "fp32")
        model = models.load_weights(self.base or name, self.precision)

        own_stops = model.generation_config.eos_token_id
        stops = {self.tokeniser.eos_token_id, *(own_stops if isinstance(own_stops, list) else [own_stops])}
        self.stops: list[int] = sorted(stops.union(end_of_turn(self.tokeniser, tasks[0])) - {None})
        # generate() takes from this whatever it is not told.
        model.generation_config = transformers.GenerationConfig()

        self.context = getattr(model.config.get_text_config(decoder=True), "max_position_embeddings", 0) or sys.maxsize
        vocabulary = model.get_input_embeddings().num_embeddings
        if self.base and len(self.tokeniser) > vocabulary:  # the adapter was tuned with added tokens
            vocabulary = model.resize_token_embeddings(len(self.tokeniser), mean_resizing=False).num_embeddings
        for task, prompt in zip(tasks, self.prompts, strict=True):
            if len(prompt.ids) >= self.context:
                raise Refusal(f"{task.place}: its {len(prompt.ids)} tokens fill the model's context of {self.context}")
            if max(prompt.ids) >= vocabulary:
                raise Refusal(
                    f"{task.place}: the model has no token {max(prompt.ids)}, so the tokeniser is not its own"
                )
        self.model = (models.add_adapter(model, name) if self.base else model).eval()

    def describe(self) -> dict[str, Any]:
        prompts_digest = digest_of([prompt.ids for prompt in self.prompts])
        return {
            "base": self.base,
            "device": device_facts(self.model.device),
            "execution": {"precision": self.precision, "stop_tokens": self.stops, "prompts_digest": prompts_digest},
            "versions": versions() | {"sacrebleu": sacrebleu.__version__},
        }

    def batches(self, size: int, max_new_tokens: int) -> Iterator[tuple[list[int], int]]:
        """Rows of like length, and their limit. The longest come first, so that a lack of memory shows at once."""
        lengths = [len(prompt.ids) for prompt in self.prompts]
        order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
        for limit, group in itertools.groupby(order, lambda row: min(max_new_tokens, self.context - lengths[row])):
            while rows := list(itertools.islice(group, size)):  # noqa: B031
                yield rows, limit

    def answer(self, rows: list[int], limit: int) -> list[dict[str, Any]]:
        prompts = [self.prompts[row] for row in rows]
        width, pad = max(len(prompt.ids) for prompt in prompts), min(self.stops, default=0)
        ids = [[pad] * (width - len(prompt.ids)) + prompt.ids for prompt in prompts]
        mask = [[0] * (width - len(prompt.ids)) + [1] * len(prompt.ids) for prompt in prompts]
        config = transformers.GenerationConfig(
            do_sample=False, max_new_tokens=limit, eos_token_id=self.stops or None, pad_token_id=pad, use_cache=True
        )
        try:
            with torch.inference_mode():
                found = self.model.generate(
                    input_ids=torch.tensor(ids, device=self.model.device),
                    attention_mask=torch.tensor(mask, device=self.model.device),
                    generation_config=config,
                )
        except torch.OutOfMemoryError:
            raise Refusal("the device is out of memory; lower --batch-size or --max-new-tokens") from None
        answers = []
        for prompt, new in zip(prompts, found[:, width:].tolist(), strict=True):
            kept = list(itertools.takewhile(lambda token: token not in self.stops, new))
            output = text_of(self.tokeniser, kept).removeprefix(prompt.lead)
            answers.append({"output": output, "tokens": len(kept), "hit_limit": len(kept) == limit})
        return answers
