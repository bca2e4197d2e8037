"""One optimiser step while it runs. It holds device tensors, and reads none of them."""

import math
import time
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .gradients import GradientNorms
from .journal import Event
from .layout import Layout
from .model import Model
from .nan_watch import NanWatch
from .readback import Numbers
from .tensors import is_distributed, local


@dataclass
class Call:
    """A forward pass with gradients on. It is training only if a gradient comes back to it."""

    module_id: int
    in_training_mode: bool
    totals: Tensor
    length: int
    has_tokens: bool
    is_used: bool = False

    def note_gradient(self, _: Tensor) -> None:
        self.is_used = True


def local_loss(loss: Tensor) -> Tensor:
    """Scaled so that the mean over the ranks is the loss."""
    value = local(loss).reshape(()).to(torch.float32 if loss.element_size() < 8 else loss.dtype, copy=True)
    for dim, placement in enumerate(loss.placements if is_distributed(loss) else ()):
        if placement.is_partial() and placement.reduce_op == "sum":
            value = value * loss.device_mesh.size(dim)
    return value


class Step:
    def __init__(self, model: Model, can_look: bool) -> None:
        self.calls: list[Call] = []
        self.losses: list[Tensor] = []
        self.backward_passes = 0
        self.norms = GradientNorms({})
        self.nan_watch = NanWatch(model, can_look)
        self.is_clean = True  # of evaluation, saving, compiling and probing
        self.has_loss_scale = False
        self.learning_rate: float | None = None
        self.witness: Tensor | None = None  # a weight that got a gradient

    def forget_if_discarded(self) -> None:
        """A job may drop its gradients and start the step again, as after a spike."""
        if self.witness is not None and self.witness.grad is None:
            self.calls = [call for call in self.calls if not call.is_used]
            self.losses.clear()
            self.is_clean = False

    def counted_calls(self) -> list[Call]:
        """A job may pass one batch through several modules, so only the first one's calls count."""
        used = [call for call in self.calls if call.is_used]
        return [call for call in used if call.module_id == used[0].module_id]

    def end(self, device: torch.device) -> dict[str, Tensor]:
        """Gives the values to read back, and lets go of the weights."""
        values = self.norms.values(device) | self.nan_watch.values(device)
        if self.losses:
            values["losses"] = torch.stack([loss.to(device, non_blocking=True) for loss in self.losses])
        if calls := self.counted_calls():
            values["totals"] = torch.stack([call.totals for call in calls]).sum(0)
        self.witness, self.norms.weights = None, {}
        return values

    def known_now(self, layout: Layout) -> Event:
        calls = self.counted_calls() if layout.reads_batches else []
        return {
            "event": "step",
            "is_clean": self.is_clean and all(call.is_used for call in self.calls),
            "micro_batches": len(calls),
            "length": max((call.length for call in calls), default=0),
            "has_tokens": any(call.has_tokens for call in calls),
            "learning_rate": self.learning_rate,
            "ended_s": time.monotonic(),
        }

    def read(self, numbers: Numbers, layout: Layout, names: list[str]) -> Event:
        """The rest of its event, once its values have reached the host. `names` are those of the weights' modules."""
        event: dict[str, Any] = {}
        if self.losses:
            event["loss"] = sum(numbers["losses"])
        if "totals" in numbers and layout.reads_batches:
            event |= dict(zip(["samples", "tokens", "squared_lengths", "digest"], numbers["totals"], strict=True))
        shares = self.norms.shares(layout)
        norms = dict(zip(shares, numbers.get("norms", []), strict=True))
        if "total_norm" in numbers:
            event["squared_norm"] = numbers["total_norm"][0] ** 2 / layout.stage_ranks
        elif norms:
            event["squared_norm"] = sum(norm * norm * shares[index] for index, norm in norms.items())
        bad_gradients = [index for index, norm in norms.items() if not math.isfinite(norm)]
        if module := self.nan_watch.first(numbers.get("peaks", [])):
            event["nan"] = {"module": module, "direction": "forward"}
        elif bad_gradients and not self.has_loss_scale:
            # The backward pass carries a NaN to every earlier module.
            event["nan"] = {"module": names[max(bad_gradients)], "direction": "backward"}
        return event
