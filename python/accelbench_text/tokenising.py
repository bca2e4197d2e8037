"""Writes a file's tokens, a batch at each call. src/data/tokenised_file.hpp describes the format."""

import array
import functools
import json
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

from accelbench_worker import Refusal

from accelbench_text.containers import DataFile, Row
from accelbench_text.encoding import Draft, Encoder
from accelbench_text.rows import read_rows
from accelbench_text.stream import stream_tokens
from accelbench_text.tokeniser import load_tokeniser

BATCH_ROWS = 512
BATCH_CHARACTERS = 1 << 19
NOT_A_TARGET = 1 << 31


class Tokenising:
    def start(self, path: str, name: str, output: str, tokeniser: dict[str, Any], assistant_only: bool) -> None:
        """`tokeniser` has a `name` and a `folder`. The folder is null if there is none, and `lack` then says so."""
        self.file, self.source, self.assistant_only = DataFile(path, name), tokeniser, assistant_only
        self.index = array.array("q")
        self.tokens = 0
        self.work = self.write(output)

    def advance(self) -> dict[str, Any]:
        is_done = next(self.work, True) is True
        return {"done": is_done, "share": self.file.share_read, "rows": len(self.index) // 3, "tokens": self.tokens}

    @functools.cached_property
    def encoder(self) -> Encoder:
        if self.source["folder"] is None:
            raise Refusal(self.source["lack"])
        tokeniser = load_tokeniser(self.source["folder"], self.source["name"])
        return Encoder(tokeniser, self.source["name"], self.assistant_only)

    def write(self, path: str) -> Iterator[None]:
        is_stream = self.file.container() == "text"
        with open(path, "r+b") as output:
            yield from self.write_stream(output) if is_stream else self.write_rows(output)
            summary: dict[str, Any] = {"bytes": output.tell()}
            if self.tokens:
                summary["stop_tokens"] = self.encoder.stop_tokens()
                places = self.encoder.warnings.items()
                summary["warnings"] = [f"{place.removeprefix(self.file.name)}: {text}" for text, place in places]
            if not summary["bytes"]:
                raise Refusal(f"{self.file.name}: it has no rows with any tokens")
            footer = json.dumps(summary).encode()
            output.write(self.index.tobytes() + footer + struct.pack("<Q", len(footer)))

    def write_stream(self, output: BinaryIO) -> Iterator[None]:
        if self.assistant_only:
            raise Refusal(f"{self.file.name}: it is plain text, so --assistant-only has no turns to choose from")
        for ids in stream_tokens(self.encoder.tokeniser, self.file.parts()):
            self.tokens += len(ids)
            output.write(array.array("I", ids).tobytes())
            yield

    def write_rows(self, output: BinaryIO) -> Iterator[None]:
        for batch in self.batches():
            if drafts := [draft for _, draft in batch if isinstance(draft, Draft)]:
                self.encoder.encode(drafts)
            for row, draft in batch:
                if isinstance(draft, Draft):
                    ids, mask = self.encoder.finish(draft, row.place)
                    self.tokens += len(ids)
                    marked = [
                        token if wanted else token | NOT_A_TARGET for token, wanted in zip(ids, mask, strict=True)
                    ]
                    output.write(array.array("I", marked).tobytes())
                else:
                    output.write(draft)
                self.index.extend((output.tell(), row.line, isinstance(draft, bytes)))
            yield

    def batches(self) -> Iterator[list[tuple[Row, Draft | bytes]]]:
        batch: list[tuple[Row, Draft | bytes]] = []
        characters = 0
        for row in read_rows(self.file):
            try:
                has_ids = "input_ids" in row.fields
                draft = json.dumps(row.fields, default=str).encode() if has_ids else self.encoder.draft(row.fields)
            except ValueError as error:
                raise Refusal(f"{row.place}: {error}") from None
            batch.append((row, draft))
            characters += len(draft if isinstance(draft, bytes) else draft.whole.text)
            if len(batch) == BATCH_ROWS or characters >= BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
        yield batch
