"""A row of training data as a prompt and its reference, and the tokens from which the model answers."""

import hashlib
import itertools
import json
from typing import Any, NamedTuple

from accelbench_text.containers import DataFile
from accelbench_text.rows import read_rows
from accelbench_worker import Refusal

Messages = list[dict[str, Any]]


class Task(NamedTuple):
    place: str
    prompt: str | Messages
    whole: str | Messages  # with its answer, as training sees it
    reference: str
    template_options: dict[str, Any]


class Prompt(NamedTuple):
    ids: list[int]
    lead: str  # what training puts between these tokens and the answer, such as an empty <think> block


def task_of(place: str, fields: dict[str, Any]) -> Task:
    if "input_ids" in fields or "text" in fields:
        kind = "input_ids" if "input_ids" in fields else "text"
        raise Refusal(f"{place}: a row of {kind} has no prompt and answer; give messages, or prompt and completion")
    if isinstance(fields.get("prompt"), str):
        return Task(place, fields["prompt"], fields["prompt"] + fields["completion"], fields["completion"], {})
    turns = fields.get("messages") or fields["prompt"] + fields["completion"]
    first = len(fields.get("prompt", turns[:1]))
    last = max((index for index in range(first, len(turns)) if turns[index]["role"] == "assistant"), default=None)
    if last is None:
        raise Refusal(f"{place}: no turn of the assistant follows a prompt, so there is no reference")
    if turns[last].get("tool_calls"):
        raise Refusal(f"{place}: the assistant's last turn calls a tool, and only text can be scored")
    content = turns[last]["content"]
    reference = content if isinstance(content, str) else "".join(part["text"] for part in content)
    options = {"tools": fields.get("tools"), **fields.get("chat_template_kwargs", {})}
    return Task(place, turns[:last], turns[: last + 1], reference, options)


def read_tasks(path: str, most: int | None) -> list[Task]:
    tasks = [task_of(row.place, row.fields) for row in itertools.islice(read_rows(DataFile(path)), most)]
    if not tasks:
        raise Refusal(f"{path}: it has no rows")
    for task in tasks:
        try:
            json.dumps(task.whole, ensure_ascii=False).encode()
        except (UnicodeError, TypeError) as error:
            raise Refusal(f"{task.place}: it holds something that is not text: {error}") from None
    return tasks


def digest_of(values: Any) -> str:
    """Files hold it, so it must never change."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def tokens_of(tokeniser: Any, content: str | Messages, options: dict[str, Any], is_prompt: bool) -> list[int]:
    if isinstance(content, str):
        has_start = tokeniser.bos_token is not None and content.startswith(tokeniser.bos_token)
        return list(tokeniser(content, add_special_tokens=not has_start)["input_ids"])
    found = tokeniser.apply_chat_template(content, return_dict=True, add_generation_prompt=is_prompt, **options)
    return list(found["input_ids"])


def text_of(tokeniser: Any, ids: list[int]) -> str:
    return str(tokeniser.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))


def without_eos(tokeniser: Any, task: Task) -> Task:
    """A completion may spell its own EOS, which no output holds."""
    reference, eos = task.reference.rstrip(), tokeniser.eos_token
    return task._replace(reference=reference.removesuffix(eos)) if eos and reference.endswith(eos) else task


def prompt_of(tokeniser: Any, task: Task) -> Prompt:
    """As in TRL, the prompt ends where its own tokens part from those of the whole row."""
    if not isinstance(task.prompt, str) and not tokeniser.chat_template:
        raise Refusal(f"{task.place}: the tokeniser has no chat template; name one that has with --tokeniser")
    try:
        alone = tokens_of(tokeniser, task.prompt, task.template_options, is_prompt=True)
        whole = tokens_of(tokeniser, task.whole, task.template_options, is_prompt=False)
    except Exception as error:
        raise Refusal(f"{task.place}: the tokeniser or its chat template refuses it: {error}") from None
    shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(alone, whole, strict=False)))
    if shared == 0:
        raise Refusal(f"{task.place}: its prompt has no token")
    answer = task.reference.strip()
    return Prompt(whole[:shared], text_of(tokeniser, whole[shared:]).rpartition(answer)[0] if answer else "")


def end_of_turn(tokeniser: Any, task: Task) -> list[int]:
    """The special token with which the template closes an answer. A base model's EOS may be another."""
    if isinstance(task.prompt, str):
        return []
    mark = "accelbench"
    turns = [*task.prompt, {"role": "assistant", "content": mark}]
    closing = tokeniser.apply_chat_template(turns, tokenize=False, **task.template_options).rpartition(mark)[2]
    ids = tokeniser(closing.strip(), add_special_tokens=False)["input_ids"][:1]
    return [token for token in ids if getattr(tokeniser.added_tokens_decoder.get(token), "special", False)]
