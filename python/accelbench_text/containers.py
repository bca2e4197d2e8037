"""Reads the rows of JSON Lines, a JSON array, CSV or Parquet, one at a time. A fault is a Refusal with its place."""

import csv
import itertools
import json
import os
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from accelbench_worker import Refusal

from accelbench_text.json_stream import JsonStream

PART_CHARACTERS = 1 << 18
NOT_DECODED = re.compile("[\udc80-\udcff\0]")


class Row(NamedTuple):
    place: str  # such as "chat.jsonl, line 7"
    line: int  # 0 where the file has rows and not lines
    fields: Any


class DataFile:
    def __init__(self, path: str, name: str | None = None) -> None:
        """`name` is what the user calls it, if `path` is a copy."""
        self.path, self.name = path, name or path
        try:
            with open(path, "rb") as file:
                self.magic = file.read(4)
        except OSError as error:
            raise Refusal(f"cannot read {self.name}: {error.strerror}") from None
        self.share_read = 0.0

    def container(self) -> str:
        """One of parquet, csv, array, lines and text."""
        suffix = Path(self.name).suffix.lower()
        if self.magic == b"PAR1":
            return "parquet"
        if suffix in (".csv", ".tsv"):
            return "csv"
        start = next((part.lstrip() for part in self.parts() if part.strip()), "")
        if re.match(r'\[\s*\{\s*"', start) or (suffix in (".json", ".jsonl") and start.startswith("[")):
            return "array"
        return "lines" if re.match(r'\{\s*"', start) or suffix in (".json", ".jsonl") else "text"

    def parts(self, by_line: bool = False) -> Iterator[str]:
        """The text, with every kind of line ending as a newline."""
        size, line = Path(self.path).stat().st_size, 1
        with open(self.path, encoding=json.detect_encoding(self.magic), errors="surrogateescape") as file:
            try:
                while part := file.readline() if by_line else file.read(PART_CHARACTERS):
                    if not (part.isascii() and "\0" not in part) and (bad := NOT_DECODED.search(part)):
                        line += part.count("\n", 0, bad.start())
                        raise UnicodeError
                    line += part.count("\n")
                    self.share_read = os.lseek(file.fileno(), 0, os.SEEK_CUR) / size
                    yield part
            except UnicodeError:
                raise Refusal(f"{self.name}, line {line}: it is not text in UTF-8; save the file as that") from None

    def rows(self, columns: Collection[str]) -> Iterator[Row]:
        """A table's header is the first line that names one of `columns`."""
        container = self.container()
        if container == "text":
            raise Refusal(f"{self.name}: it is plain text, which has no rows")
        if container == "csv":
            return self.csv_rows(columns)
        return {"parquet": self.parquet_rows, "array": self.array_rows, "lines": self.line_rows}[container]()

    def line_rows(self) -> Iterator[Row]:
        for number, line in enumerate(self.parts(by_line=True), 1):
            place = f"{self.name}, line {number}"
            try:
                # Files that were joined keep their byte-order marks.
                if text := line.lstrip("\ufeff").strip():
                    yield Row(place, number, json.loads(text))
            except (ValueError, RecursionError) as error:
                raise Refusal(f"{place}: it is not one JSON object: {getattr(error, 'msg', error)}") from None

    def array_rows(self) -> Iterator[Row]:
        array = JsonStream(self.parts())
        number = 0
        try:
            array.take("[")
            while array.peek() != "]":
                number += 1
                place = f"{self.name}, line {array.line}, row {number}"
                yield Row(place, 0, array.value())
                if array.peek() != "]":
                    array.take(",")
            array.take("]")
            array.take("")
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise Refusal(f"{self.name}, line {array.line}: it is not a JSON array: {cause}") from None

    def csv_rows(self, columns: Collection[str]) -> Iterator[Row]:
        csv.field_size_limit(sys.maxsize)
        lines = self.parts(by_line=True)
        for skipped, line in enumerate(itertools.islice(lines, 20), 1):  # noqa: B007
            headers = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in ",;\t|"}
            headers = {mark: [cell.strip().lower() for cell in cells] for mark, cells in headers.items()}
            delimiter = max(headers, key=lambda mark: sum(cell in columns for cell in headers[mark]))
            header = headers[delimiter]
            if any(cell in columns for cell in header):
                break
        else:
            raise Refusal(f"{self.name}: no header names any of the columns {', '.join(columns)}")
        if twice := [column for column in columns if header.count(column) > 1]:
            raise Refusal(f"{self.name}, line {skipped}: the header has {twice[0]} twice")
        # A space can start a completion, so it is skipped only if the header has it too.
        is_spaced = 0 < line.count(delimiter + " ") == line.count(delimiter)
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
        while True:
            number = skipped + reader.line_num + 1
            place = f"{self.name}, line {number}"
            try:
                cells = next(reader, None)
            except csv.Error as error:
                raise Refusal(f"{place}: its quotes are not CSV's: {error}") from None
            if cells is None:
                return
            if not "".join(cells).strip():
                continue
            if any(cells[len(header) :]) or any(column in columns for column in header[len(cells) :]):
                raise Refusal(f"{place}: it has {len(cells)} cells, and the header has {len(header)}")
            yield Row(place, number, dict(zip(header, cells, strict=False)))

    def parquet_rows(self) -> Iterator[Row]:
        import pyarrow.parquet

        number = 0
        try:
            file = pyarrow.parquet.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False)
            for batch in file.iter_batches(batch_size=256, use_threads=False):
                for fields in batch.to_pylist():
                    number += 1
                    self.share_read = number / file.metadata.num_rows
                    yield Row(f"{self.name}, row {number}", 0, without_nulls(fields))
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise Refusal(f"{self.name}: it cannot be read as Parquet: {error}") from None


def without_nulls(value: Any) -> Any:
    """Parquet gives each object the keys of all the others in its column."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [without_nulls(item) for item in value]
    return value
