"""The job's peak memory, without what the recorder's own probes take."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import torch


def peak_bytes(device: torch.device) -> int:
    if device.type != "cpu":
        return int(torch.get_device_module(device).max_memory_allocated(device))
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


class PeakMemory:
    def __init__(self) -> None:
        self.earlier = 0

    def read(self, device: torch.device) -> int:
        return max(self.earlier, peak_bytes(device))

    @contextlib.contextmanager
    def left_out(self, device: torch.device) -> Iterator[None]:
        self.earlier = self.read(device)
        try:
            yield
        finally:
            if device.type != "cpu":
                torch.get_device_module(device).empty_cache()
                torch.get_device_module(device).reset_peak_memory_stats(device)
            else:
                with contextlib.suppress(OSError):  # a sandbox may lack it, and the peak then has the probe's
                    Path("/proc/self/clear_refs").write_text("5")
