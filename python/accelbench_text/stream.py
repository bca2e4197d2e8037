"""Plain text of any size, as the tokens that it would have had if tokenised whole."""

import re
from collections.abc import Iterator
from typing import Any

# Up to the last end of a word. No token goes across one.
TO_LAST_WORD = re.compile(r".*\w(?=[ \n\u3002\uff0c])", re.DOTALL)
CONTEXT_CHARACTERS = 64


def stream_tokens(tokeniser: Any, parts: Iterator[str]) -> Iterator[list[int]]:
    def ids(text: str, add_special_tokens: bool = False) -> list[int]:
        return list(tokeniser.encode(text, add_special_tokens=add_special_tokens, verbose=False))

    context, last = "", None
    for part in texts_between_words(parts):
        if not context and not (tokeniser.bos_token and part.startswith(tokeniser.bos_token)):
            framed = ids("a", add_special_tokens=True)
            yield framed[: framed.index(ids("a")[0])]
        # Some tokenisers put a space before a text, so each part follows the end of the one before.
        tokens = ids(context + part)[len(ids(context)) :]
        context, last = part[-CONTEXT_CHARACTERS:], tokens[-1] if tokens else last
        yield tokens
    if tokeniser.eos_token_id not in (None, last):
        yield [tokeniser.eos_token_id]


def texts_between_words(parts: Iterator[str]) -> Iterator[str]:
    waiting = ""
    for part in parts:
        if found := TO_LAST_WORD.match(part):
            yield waiting + found.group()
            waiting = part[found.end() :]
        else:
            waiting += part
    if waiting:
        yield waiting
