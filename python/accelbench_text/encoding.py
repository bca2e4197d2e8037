"""Rows as the tokens and targets that TRL's SFTTrainer makes of them."""

import bisect
import dataclasses
import os
from typing import Any

from accelbench_text.chat import Chat, Messages
from accelbench_text.tokeniser import closing_token

ROLES = ("system", "developer", "user", "assistant", "tool", "ipython")


@dataclasses.dataclass
class Piece:
    """A text that waits for a batch, unless it has its ids."""

    text: str = ""
    adds_special_tokens: bool = False
    spans: list[tuple[int, int]] | None = None  # the characters that are targets, if not all are
    ids: list[int] | None = None
    mask: list[int] | None = None


@dataclasses.dataclass
class Draft:
    whole: Piece
    prompt: Piece | None = None
    odd_role: str | None = None


class Encoder:
    def __init__(self, tokeniser: Any, name: str, assistant_only: bool) -> None:
        self.tokeniser, self.name, self.assistant_only = tokeniser, name, assistant_only
        self.chat: Chat | None = None
        self.warnings: dict[str, str] = {}  # each with the first place that it holds for

    def draft(self, row: dict[str, Any]) -> Draft:
        """Raises ValueError."""
        if "text" in row or isinstance(row.get("prompt"), str):
            if self.assistant_only:
                raise ValueError("it has no messages, so --assistant-only has no turns to choose from")
            last, eos = row["text" if "text" in row else "completion"], self.tokeniser.eos_token
            if eos is None:
                raise ValueError(f"the tokeniser of {self.name} has no eos_token to end it with")
            whole = self.plain(row.get("prompt", "") + last + ("" if last.endswith(eos) else eos))
            return Draft(whole, self.plain(row["prompt"]) if "prompt" in row else None)
        inputs = {"tools": row.get("tools"), **row.get("chat_template_kwargs", {})}
        messages = row.get("messages") or row["prompt"] + row["completion"]
        whole = self.conversation(messages, inputs)
        prompt = self.conversation(row["prompt"], inputs, is_prompt=True) if "prompt" in row else None
        return Draft(whole, prompt, next((turn["role"] for turn in messages if turn["role"] not in ROLES), None))

    def plain(self, text: str) -> Piece:
        bos = self.tokeniser.bos_token
        return Piece(whole_characters(text), bos is None or not text.startswith(bos))

    def conversation(self, messages: Messages, inputs: dict[str, Any], is_prompt: bool = False) -> Piece:
        chat = self.chat = self.chat or Chat(self.tokeniser, self.name)
        is_masked = self.assistant_only and not is_prompt
        if is_masked and all(message["role"] != "assistant" for message in messages):
            raise ValueError("it has no message from the assistant, which --assistant-only trains on")
        text = whole_characters(chat.text(messages, inputs, is_prompt))
        if is_masked and chat.has_marks(inputs):
            found = chat.apply(messages, inputs, return_dict=True, return_assistant_tokens_mask=True)
            if not any(found["assistant_masks"]):
                raise ValueError("the chat template's {% generation %} marks hold none of it")
            return Piece(text, ids=found["input_ids"], mask=found["assistant_masks"])
        if is_masked:
            return Piece(text, spans=chat.assistant_spans(messages, inputs, text))
        # Such a tokeniser tells the template's control tokens from the same words in a message.
        if inputs.get("sanitize_control_tokens", getattr(self.tokeniser, "sanitize_control_tokens", False)):
            return Piece(text, ids=chat.apply(messages, inputs, return_dict=False, add_generation_prompt=is_prompt))
        return Piece(text)

    def encode(self, drafts: list[Draft]) -> None:
        """Gives every piece its ids, in batches, which the tokeniser spreads over the cores."""
        pieces = [piece for draft in drafts for piece in (draft.whole, draft.prompt) if piece and piece.ids is None]
        for adds in (False, True):
            if batch := [piece for piece in pieces if piece.adds_special_tokens == adds]:
                texts = [piece.text for piece in batch]
                found = self.tokeniser(texts, add_special_tokens=adds, return_attention_mask=False, verbose=False)
                for number, piece in enumerate(batch):
                    piece.ids = found["input_ids"][number]
                    if piece.spans is not None:
                        piece.mask = overlapping(found.encodings[number].offsets, piece.spans)

    def finish(self, draft: Draft, place: str) -> tuple[list[int], list[int]]:
        """The ids of an encoded draft, and a 1 for each that is a target."""
        ids = draft.whole.ids or []
        mask = draft.whole.mask or [1] * len(ids)
        if draft.whole.mask and draft.whole.spans is None:
            targets = [token for token, is_target in zip(ids, mask, strict=True) if is_target]
            if closing_token(self.tokeniser, targets) is None:
                message = "the chat template's {% generation %} marks leave out the end of the turn"
                self.warnings.setdefault(message + ", so the model will not learn to stop", place)
        if draft.odd_role is not None and len(self.warnings) < 5:
            message = f"the role {draft.odd_role!r:.60} goes to the chat template as it is"
            self.warnings.setdefault(message + ", and templates expect user and assistant", place)
        if draft.prompt:
            prompt = draft.prompt.ids or []
            shared = len(os.path.commonprefix([prompt, ids]))
            mask[:shared] = [0] * shared
            if shared < len(prompt):
                message = "the prompt ends in other tokens once its completion follows"
                self.warnings.setdefault(message + ". As in TRL, the targets start where they differ", place)
        return ids, mask

    def stop_tokens(self) -> list[int]:
        ends = (self.tokeniser.eos_token_id, self.chat.end_of_turn if self.chat else None)
        return [token for token in ends if token is not None]


def whole_characters(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"it has {text[error.start]!a}, which is half of a character") from None
    return text


def overlapping(offsets: list[tuple[int, int]], spans: list[tuple[int, int]]) -> list[int]:
    mask = [0] * len(offsets)
    for start, end in spans:
        first = bisect.bisect_right(offsets, start, key=lambda offset: offset[1])
        last = bisect.bisect_left(offsets, end, key=lambda offset: offset[0])
        mask[first:last] = [1] * (last - first)
    return mask
