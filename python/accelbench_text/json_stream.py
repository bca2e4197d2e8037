"""JSON that is too large to hold, read a value at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

NOT_BLANK = re.compile(r"\S")


class JsonStream:
    """Raises ValueError, with `line` at the fault."""

    def __init__(self, parts: Iterator[str]) -> None:
        self.parts, self.text, self.at, self.line = parts, "", 0, 1
        self.decoder = json.JSONDecoder()

    def move(self, to: int) -> None:
        self.line, self.at = self.line + self.text.count("\n", self.at, to), to

    def read_more(self) -> bool:
        part = next(self.parts, "")
        if part:
            self.text, self.at = self.text[self.at :] + part, 0
        return bool(part)

    def peek(self) -> str:
        """The next character that is not blank, or none at the end."""
        while not (found := NOT_BLANK.search(self.text, self.at)):
            if not self.read_more():
                return ""
        self.move(found.start())
        return found.group()

    def take(self, mark: str) -> None:
        if (found := self.peek()) != mark:
            raise ValueError(f"{found!r} stands in place of {mark or 'its end'!r}" if found else "it is cut short")
        self.move(self.at + len(mark))

    def value(self) -> Any:
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or len(self.text) - error.pos < 16
                if may_go_on and self.read_more():
                    continue
                self.move(error.pos)
                raise
            self.move(end)
            return value
