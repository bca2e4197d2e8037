"""Finds the module whose output is the first that is not finite, in any step."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from .model import Model
from .tensors import floats_in, local


def peak(tensor: Tensor) -> Tensor:
    """NaN or infinity if the tensor has one. Minus infinity is an ordinary value in a mask."""
    return local(tensor).amax()


def is_bad(value: float) -> bool:
    return math.isnan(value) or value == math.inf


class NanWatch:
    """Of one step. To read every module's output would cost too much, so it reads each block's.

    The host can look at once, and so goes through a bad block's modules. A device's answer comes after the step.
    """

    def __init__(self, model: Model, can_look: bool) -> None:
        self.model = model
        self.can_look = can_look
        self.recent: list[tuple[Module, Any]] = []
        self.peaks: list[Tensor] = []
        self.blocks: list[str] = []
        self.found: str | None = None

    def see(self, module: Module, output: Any) -> None:
        if self.can_look:
            self.recent.append((module, output))
        if id(module) in self.model.blocks:
            self.check(self.model.name(module), next(floats_in(output), None))

    def check(self, name: str, result: Tensor | None) -> None:
        """`result` was computed from all that has been seen since the last check."""
        if result is None or local(result).numel() == 0:
            return
        if not self.can_look:
            self.blocks.append(name)
            self.peaks.append(peak(result))
        elif self.found is None and is_bad(peak(result).item()):
            bad = (module for module, output in self.recent if any(is_bad(peak(x).item()) for x in floats_in(output)))
            self.found = next(map(self.model.name, bad), name)
        self.recent.clear()

    def values(self, device: torch.device) -> dict[str, Tensor]:
        return {"peaks": torch.stack([one.to(device) for one in self.peaks])} if self.peaks else {}

    def first(self, peaks: list[float]) -> str | None:
        return self.found or next((name for name, one in zip(self.blocks, peaks, strict=True) if is_bad(one)), None)
