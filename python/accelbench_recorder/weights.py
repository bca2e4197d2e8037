"""Finds the job's weights at each step, and keeps none of them alive.

It holds their owners weakly, and not the tensors: PyTorch cannot swap a tensor that has a weak reference.
"""

import weakref
from typing import Any

from torch import Tensor

from .layout import foreign_sharding
from .model import Model


def weights_of(optimiser: Any) -> list[Tensor]:
    return [weight for group in optimiser.param_groups for weight in group["params"]]


class Weights:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.optimisers: list[weakref.ref[Any]] = []  # those made before the first step
        self.places: list[tuple[weakref.ref[Any], str | int]] = []
        self.names: list[str] = []  # of their modules

    def live_optimisers(self) -> list[Any]:
        return [optimiser for reference in self.optimisers if (optimiser := reference()) is not None]

    def find(self) -> None:
        """In the model's order, with the frozen ones, which may thaw."""
        optimised = {
            id(weight): (one, place) for one in self.live_optimisers() for place, weight in enumerate(weights_of(one))
        }
        self.model.adopt_owners(set(optimised))
        found: dict[int, tuple[Any, str | int]] = {**self.model.owners()}
        # Where an optimiser has none of the model's weights, it has copies of them.
        if not found or not found.keys().isdisjoint(optimised):
            found |= {identity: place for identity, place in optimised.items() if identity not in found}
        places = [] if foreign_sharding(self.model.modules) else found.values()
        self.places = [(weakref.ref(owner), key) for owner, key in places]
        self.names = [self.model.name(owner) for owner, _ in places]

    def now(self) -> dict[int, Tensor]:
        """By their index among the names."""
        found = {}
        for index, (reference, key) in enumerate(self.places):
            if (owner := reference()) is not None:
                found[index] = owner._parameters.get(key) if isinstance(key, str) else weights_of(owner)[key]
        return {index: weight for index, weight in found.items() if weight is not None}

    def are_foreign_to(self, optimiser: Any) -> bool:
        is_known = optimiser in self.live_optimisers()
        return not is_known and set(map(id, self.now().values())).isdisjoint(map(id, weights_of(optimiser)))
