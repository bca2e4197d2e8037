"""When the recorder listens, what becomes of its errors, and how a recording ends."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

from .journal import Journal, failure_event
from .layout import rank_and_ranks
from .memory import PeakMemory
from .model import Model
from .probe import Probe
from .readback import Readback


@dataclass
class Settings:
    audit: bool = True
    steps: int | None = None


class Lifecycle:
    def __init__(self, journal: Journal, settings: Settings) -> None:
        self.journal = journal
        self.settings = settings
        self.model = Model()
        self.probe = Probe(self.model)
        self.memory = PeakMemory()
        self.steps = 0
        self.readback: Readback | None = None  # from the first update on
        self.pid: int | None = None  # of the process that trains
        self.is_paused = False
        self.is_done = False
        self.has_failed = False
        self.has_stopped_job = False

    def attempt(self, work: Callable[..., Any], *args: Any) -> Any:
        try:
            return work(*args)
        except Exception as error:
            if not self.has_failed:
                self.journal.write(failure_event(error))
            self.has_failed = True
            return None

    def follow(self, work: Callable[..., Any], *args: Any) -> Any:
        """An error ends the recording, but not in the first step, where the ranks' recorders share collectives."""
        found = self.attempt(lambda: [work(*args)])
        self.is_done |= found is None and self.readback is not None
        return found and found[0]

    def is_idle(self) -> bool:
        """Whether what happens now is no part of a step."""
        return self.is_done or self.is_paused or self.probe.is_running

    def gives_up_on_graph(self) -> bool:
        """Its own work would spoil the capture, and it would not see the replays."""
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            self.journal.write({"event": "failure", "reason": "a step that is captured as a CUDA graph"})
            self.is_done = True
        return self.is_done

    def stop_if_due(self) -> None:
        """As the next step begins, so that the job has logged and saved the last one."""
        if self.steps == self.settings.steps:
            self.is_done = self.has_stopped_job = True
            sys.exit(0)

    def finish(self) -> None:
        if self.pid != os.getpid() or self.readback is None:
            return
        self.is_done, self.pid = True, None
        # After an uncaught error, the device and the other ranks may be waiting for this one.
        has_crashed = hasattr(sys, "last_value")
        self.attempt(self.readback.collect, None if has_crashed else 0)
        self.journal.write({"event": "end", "peak_bytes": self.attempt(self.memory.read, self.readback.device)})
        if has_crashed:
            return
        self.journal.close()
        if self.has_stopped_job and rank_and_ranks()[1] > 1:
            dist.barrier()
            dist.destroy_process_group()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        earlier, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = earlier
