"""A conversation as its chat template spells it, and where the assistant's turns lie in that."""

import importlib
import re
from typing import Any

from accelbench_text.tokeniser import closing_token

Messages = list[dict[str, Any]]
NEEDS_MARKS = "so --assistant-only needs a template with {% generation %} marks. Name its folder with --tokeniser"


class Chat:
    """Its methods raise ValueError. `inputs` are a row's further arguments to the template."""

    def __init__(self, tokeniser: Any, name: str) -> None:
        if not tokeniser.chat_template:
            raise ValueError(
                f"it has messages, and {name} has no chat template. Name a chat model's with --tokeniser, or give "
                "text, or prompt and completion as strings"
            )
        importlib.import_module("jinja2")  # Transformers does not install it
        self.tokeniser = tokeniser
        self.end_of_turn = self.find_end_of_turn()

    def apply(self, messages: Messages, inputs: dict[str, Any], **options: Any) -> Any:
        try:
            return self.tokeniser.apply_chat_template(messages, **options, **inputs)
        except Exception as error:
            raise ValueError(f"the chat template fails on it: {error}") from None

    def text(self, messages: Messages, inputs: dict[str, Any], is_prompt: bool = False) -> str:
        return str(self.apply(messages, inputs, tokenize=False, add_generation_prompt=is_prompt))

    def has_marks(self, inputs: dict[str, Any]) -> bool:
        template = self.tokeniser.get_chat_template(inputs.get("chat_template"), inputs.get("tools"))
        return bool(re.search(r"\{%-?\s*generation\s*-?%\}", template))

    def find_end_of_turn(self) -> int | None:
        """None if there is no such token, or if a prompt ends with the same one."""
        question, answer = {"role": "user", "content": "A question"}, "An answer"
        try:
            prompt = self.text([question], {}, is_prompt=True)
            ending = self.text([question, {"role": "assistant", "content": answer}], {}).rpartition(answer)[2]
        except ValueError:
            return None  # the rows may suit it better
        of_prompt, of_answer = (
            closing_token(self.tokeniser, self.tokeniser.encode(text, add_special_tokens=False))
            for text in (prompt, ending)
        )
        return None if of_answer == of_prompt else of_answer

    def assistant_spans(self, messages: Messages, inputs: dict[str, Any], whole: str) -> list[tuple[int, int]]:
        """Each is what a turn adds to the prompt for it, which is what the model would have to generate."""
        if not self.tokeniser.is_fast:
            raise ValueError("--assistant-only needs a tokeniser that has a tokenizer.json")
        if self.end_of_turn is None:
            raise ValueError(f"the chat template does not show where an answer starts and ends, {NEEDS_MARKS}")
        spans = []
        for at, message in enumerate(messages):
            if message["role"] != "assistant":
                continue
            if at == 0:
                raise ValueError(f"the assistant speaks first, {NEEDS_MARKS}")
            prompt = self.text(messages[:at], inputs, is_prompt=True)
            answered = whole if at + 1 == len(messages) else self.text(messages[: at + 1], inputs)
            if not (whole.startswith(answered) and answered.startswith(prompt)):
                raise ValueError(
                    f"the chat template rewrites what comes before the end of message {at + 1}, {NEEDS_MARKS}"
                )
            spans.append((len(prompt), len(answered)))
        return spans
