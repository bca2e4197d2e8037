"""What an optimiser does to weights: in a rehearsal, and in the job's first real update."""

from collections import defaultdict
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from .journal import Event
from .seeded import seeded_like
from .sketches import Sketches
from .tensors import local
from .weights import weights_of

SAMPLED_ELEMENTS = 4096


def can_rehearse(optimiser: Any) -> bool:
    """Another library's optimiser may keep state that a copy would share."""
    kind = type(optimiser)
    return kind.__module__.startswith("torch.optim") and kind.__name__ not in ("LBFGS", "SparseAdam")


def rehearse_update(optimiser: Any, watcher: AbstractContextManager[Any]) -> Tensor:
    """The change of a seeded weight in two steps, with the job's settings."""
    kind, group = type(optimiser), next(group for group in optimiser.param_groups if group["params"])
    start = seeded_like(local(group["params"][0]).new_empty(192, 320), "weight") / 16
    weight, twin = Parameter(start.clone()), object.__new__(kind)
    twin.defaults, twin.state = optimiser.defaults, defaultdict(dict)
    twin.param_groups = [group | {"params": [weight], "lr": 0.01}]
    with torch.compiler.set_stance("force_eager"):
        for step in range(2):
            weight.grad = seeded_like(weight, f"gradient {step}")
            with watcher:
                kind.step.__wrapped__(twin)  # without the hooks
    return weight.detach().double() - start.double()


class FirstUpdate:
    """Made before the optimiser's step. It keeps only the start of each weight."""

    def __init__(self, optimiser: Any) -> None:
        self.name = type(optimiser).__name__
        self.weights = [weight for weight in weights_of(optimiser) if weight.requires_grad]
        self.before = self.sample()

    def sample(self) -> Tensor:
        return torch.cat([local(weight).reshape(-1)[:SAMPLED_ELEMENTS].cpu().double() for weight in self.weights])

    def event(self) -> Event:
        sketches, change = Sketches(), self.sample() - self.before
        padded = torch.nn.functional.pad(change, (0, -len(change) % SAMPLED_ELEMENTS))
        sketches.add("update", self.name, padded.view(-1, SAMPLED_ELEMENTS))
        return {"event": "update", "sketches": sketches.entries()}
