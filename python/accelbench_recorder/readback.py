"""Brings each step's numbers and time to the host, without ever waiting for the device."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

Numbers = dict[str, list[float]]


class Parcel(NamedTuple):
    values: Tensor
    sizes: dict[str, int]
    sent: Any
    deliver: Callable[[Numbers, float], None]


class HostEvent:
    """What a device's event does, for the CPU."""

    def __init__(self) -> None:
        self.time_s = time.perf_counter()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, later: "HostEvent") -> float:
        return 1000 * (later.time_s - self.time_s)


def is_host(device: torch.device) -> bool:
    """Whether its tensors can be read at once."""
    return bool(device.type == "cpu")


def mark_time(device: torch.device) -> Any:
    if device.type == "cpu":
        return HostEvent()
    runtime = torch.get_device_module(device)
    event = runtime.Event(enable_timing=True)
    event.record(runtime.current_stream(device))
    return event


class Readback:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.parcels: deque[Parcel] = deque()
        self.last = mark_time(device)

    def send(self, tensors: dict[str, Tensor], deliver: Callable[[Numbers, float], None]) -> None:
        """In time, `deliver` gets the numbers, and the device's seconds since the last send."""
        parts = [tensor.reshape(-1).to(self.device, torch.float64, non_blocking=True) for tensor in tensors.values()]
        sizes = {name: len(part) for name, part in zip(tensors, parts, strict=True)}
        host = torch.empty(sum(sizes.values()), dtype=torch.float64, device="cpu", pin_memory=self.device.type != "cpu")
        if parts:
            host.copy_(torch.cat(parts), non_blocking=True)
        self.parcels.append(Parcel(host, sizes, mark_time(self.device), deliver))

    def collect(self, until_left: int | None = None) -> None:
        """Delivers what has arrived. With `until_left` it waits, and delivers all but that many."""
        while len(self.parcels) > (until_left or 0):
            if until_left is not None:
                self.parcels[0].sent.synchronize()
            elif not self.parcels[0].sent.query():
                return
            values, sizes, sent, deliver = self.parcels.popleft()
            numbers = iter(values.tolist())
            seconds, self.last = self.last.elapsed_time(sent) / 1000, sent
            deliver({name: [next(numbers) for _ in range(size)] for name, size in sizes.items()}, seconds)
