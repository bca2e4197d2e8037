"""The file of JSON lines in which a process tells accelbench what it saw. src/record/journal.hpp reads it."""

from __future__ import annotations

import contextlib
import datetime
import json
import os
import sys
import traceback
import zlib
from typing import Any, Dict  # noqa: UP035

Event = Dict[str, Any]  # noqa: UP006 - an old Python among the job's tools must be able to import this
PATIENCE = datetime.timedelta(minutes=2)
CHUNK_BYTES = 4 << 20  # c10d's store takes no value over 8 MB


def failure_event(error: BaseException) -> Event:
    """The message goes only to stderr, since it could quote the job's data."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    reason = f"{type(error).__name__} in {place.name}"
    with contextlib.suppress(OSError, ValueError):
        print(f"accelbench: warning: the recorder failed, and the job goes on: {reason}: {error}", file=sys.stderr)
    return {"event": "failure", "reason": reason}


class Journal:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.rank, self.ranks = 0, 1
        self.store: Any = None
        self.is_whole = True

    def path(self, name: object) -> str:
        return os.path.join(self.folder, str(name))

    def append(self, name: str, content: bytes) -> None:
        try:
            with open(self.path(name), "ab") as file:
                file.write(content)
        except OSError as error:
            if self.is_whole:
                failure_event(error)
            self.is_whole = False

    def write(self, event: Event) -> None:
        # After a lost line nothing more is written, so the journal lacks its end.
        if self.is_whole:
            self.append(f"{os.getpid()}.jsonl", json.dumps(event, default=str).encode() + b"\n")

    def join(self, rank: int, ranks: int, store: Any, device: Event) -> None:
        """Says that this rank writes here, and which device's sensors to read."""
        self.rank, self.ranks, self.store = rank, ranks, store
        self.append(f"rank-{rank}", json.dumps(device).encode())

    def close(self) -> None:
        """Brings the journals of other nodes to rank 0's folder, through the job's own store."""
        if self.rank == 0:
            for rank in range(1, self.ranks):
                if not os.path.exists(self.path(f"rank-{rank}")):
                    self.fetch(rank)
        elif not os.path.exists(self.path("rank-0")):
            self.post()

    def post(self) -> None:
        with open(self.path(f"{os.getpid()}.jsonl"), "rb") as file:
            packed = zlib.compress(file.read())
        starts = range(0, len(packed), CHUNK_BYTES)
        for index, start in enumerate(starts):
            self.store.set(f"accelbench/{self.rank}/{index}", packed[start : start + CHUNK_BYTES])
        self.store.set(f"accelbench/{self.rank}", str(len(starts)))

    def fetch(self, rank: int) -> None:
        self.store.wait([f"accelbench/{rank}"], PATIENCE)
        count = int(self.store.get(f"accelbench/{rank}"))
        packed = b"".join(self.store.get(f"accelbench/{rank}/{index}") for index in range(count))
        self.append(f"rank-{rank}.jsonl", zlib.decompress(packed))
