"""A file's rows in TRL's forms, into which Alpaca's and ShareGPT's are converted."""

import ast
import contextlib
import json
from collections.abc import Iterator
from typing import Any

from accelbench_worker import Refusal

from accelbench_text.containers import DataFile, Row

COLUMNS = ("text", "messages", "prompt", "completion", "conversations", "instruction", "input", "output", "input_ids")
SHAREGPT_ROLES = {"human": "user", "gpt": "assistant", "chatgpt": "assistant", "observation": "tool"} | {
    role: role for role in ("system", "user", "assistant", "tool")
}
# The prompts that Stanford's Alpaca was trained on.
ALPACA = (
    "Below is an instruction that describes a task{}. Write a response that appropriately completes the request.\n\n"
    "### Instruction:\n{}\n\n{}### Response:"
)
ALPACA_WITH_INPUT = ", paired with an input that provides further context"


def read_rows(file: DataFile) -> Iterator[Row]:
    """The `fields` of each are one of these:

    - `text`;
    - `prompt` and `completion`, as strings;
    - `messages`, or `prompt` and `completion` as lists of them, with `tools` and `chat_template_kwargs` if given;
    - `input_ids`, and all that came with them.
    """
    is_table = file.container() == "csv"
    for row in file.rows(COLUMNS):
        try:
            yield row._replace(fields=converted(from_cells(row.fields) if is_table else row.fields))
        except ValueError as error:
            raise Refusal(f"{row.place}: {error}") from None


def parsed(value: Any) -> Any:
    """The list or object that a string spells, in JSON or as pandas writes it. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(value.strip() if parse is json.loads else value.strip().replace("}\n {", "}, {"))
    return value


def from_cells(cells: dict[str, str]) -> dict[str, Any]:
    """An empty cell is a missing value, except that an answer may be empty."""
    fields: dict[str, Any] = {key: cell for key, cell in cells.items() if cell or key in ("completion", "output")}
    if "input_ids" in fields:
        return {key: parsed(cell) for key, cell in fields.items()}
    for key in ("prompt", "completion"):
        value = parsed(fields.get(key))
        if value and isinstance(value, list) and all(isinstance(item, dict) and "role" in item for item in value):
            fields[key] = value
    return fields


def present(fields: dict[str, Any]) -> dict[str, Any]:
    """Tables write null or NaN where a row has no value."""
    return {key: value for key, value in fields.items() if value is not None and value == value}


def converted(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise ValueError("a row must be a JSON object")
    row = present(fields)
    if "input_ids" in row:
        return row
    if "prompt" in row and "completion" in row:
        if isinstance(row["prompt"], str) and isinstance(row["completion"], str):
            return {"prompt": row["prompt"], "completion": row["completion"]}
        if not isinstance(row["prompt"], list) or not isinstance(row["completion"], list):
            raise ValueError("prompt and completion must both be strings, or both be lists of messages")
        return {key: messages(row, key) for key in ("prompt", "completion")} | template_inputs(row)
    if "messages" in row:
        return {"messages": messages(row, "messages")} | template_inputs(row)
    if "conversations" in row:
        turns = messages(row, "conversations")
        if row.get("system") and turns[0]["role"] != "system":
            turns.insert(0, {"role": "system", "content": string(row, "system")})
        return {"messages": turns} | template_inputs(row)
    if "instruction" in row and "output" in row:
        return from_alpaca(row)
    if "text" in row:
        return {"text": string(row, "text")}
    raise ValueError(
        "a row needs text, messages, prompt and completion, conversations, instruction and output, or input_ids. "
        f"This one has {', '.join(map(str, list(row)[:10]))[:200] or 'no value'}"
    )


def string(row: dict[str, Any], key: str) -> str:
    if not isinstance(value := row[key], str):
        raise ValueError(f"{key} must be a string, and is {value!r:.60}")
    return value


def from_alpaca(row: dict[str, Any]) -> dict[str, Any]:
    for key in ("system", "history"):
        if parsed(row.get(key)):
            raise ValueError(f"Alpaca's prompt has no place for {key}; give the row as messages")
    context = "input" in row and string(row, "input")
    prompt = ALPACA.format(
        ALPACA_WITH_INPUT if context else "",
        string(row, "instruction"),
        f"### Input:\n{context}\n\n" if context else "",
    )
    return {"prompt": prompt, "completion": string(row, "output")}


def messages(row: dict[str, Any], key: str) -> list[dict[str, Any]]:
    turns = parsed(row[key])
    if not isinstance(turns, list) or not turns or not all(isinstance(turn, dict) for turn in turns):
        raise ValueError(f"{key} must be a list of messages, each with a role and content, and is {turns!r:.60}")
    return [message(present(turn), f"message {number} of {key}") for number, turn in enumerate(turns, 1)]


def message(turn: dict[str, Any], subject: str) -> dict[str, Any]:
    if "from" in turn:
        speaker = str(turn.pop("from"))
        if speaker.lower() not in SHAREGPT_ROLES:
            raise ValueError(f"{subject} is from {speaker!r:.60}, which is not one of {', '.join(SHAREGPT_ROLES)}")
        turn |= {"role": SHAREGPT_ROLES[speaker.lower()], "content": turn.pop("value", None)}
    if not isinstance(turn.get("role"), str):
        raise ValueError(f"{subject} has no role")
    if turn.get("weight", 1) not in (1, True) and turn["role"] == "assistant":
        raise ValueError(f"{subject} has a weight, and a weighted loss is not supported")
    content = turn.get("content")
    if isinstance(content, list):
        if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
            raise ValueError(f"{subject} has content that is not text")
    elif not isinstance(content, str) and not (content is None and turn.get("tool_calls")):
        raise ValueError(f"{subject} has no string as its content")
    return turn


def template_inputs(row: dict[str, Any]) -> dict[str, Any]:
    inputs = {}
    for key, kind, wanted in (("tools", list, "a list"), ("chat_template_kwargs", dict, "an object")):
        if value := parsed(row.get(key)):
            if not isinstance(value, kind):
                raise ValueError(f"{key} must be {wanted}, and is {value!r:.60}")
            inputs[key] = present(value) if isinstance(value, dict) else value
    return inputs
