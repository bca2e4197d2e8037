"""What is taken only in the first step, which is never timed: the probes, the fingerprint and the weights' digests."""

import hashlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from . import facts
from .batches import Batch
from .journal import Event
from .layout import Layout, foreign_sharding
from .model import Model, unwrapped
from .probe import Probe
from .seeded import digest
from .sketches import Sketches
from .tensors import floats_in, random_state, whole
from .undisturbed import obstacle
from .updates import can_rehearse

Attempt = Callable[..., Any]  # runs a function, and turns its error into a failure of the recording


class FirstStep:
    def __init__(self, model: Model, probe: Probe, attempt: Attempt) -> None:
        self.model = model
        self.probe = probe
        self.attempt = attempt
        self.called: set[int] = set()
        self.is_sketching = False
        self.forward = Sketches()
        self.gradients: Sketches | None = None
        self.batch: str | None = None
        self.dtypes: set[torch.dtype] = set()
        self.unseen: list[str] = []
        self.is_rehearsed = False
        self.random_state: Tensor | None = None
        self.has_dropout = False
        self.device_init: bool | None = None

    def is_new(self, module: Module) -> bool:
        return id(module) not in self.called

    def rehearse(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        reason = obstacle(module)
        if reason:
            return self.unseen.append(f"the operators of {self.model.name(module)}, since {reason}")
        self.attempt(self.probe.audit_call, unwrapped(module), args, kwargs)
        self.attempt(self.probe.isolate_call, unwrapped(module), args, kwargs)
        self.is_rehearsed = True

    def rehearse_update(self, optimiser: Any) -> None:
        if self.is_rehearsed and can_rehearse(optimiser):
            self.attempt(self.probe.audit_update, optimiser)
            self.attempt(self.probe.isolate_update, optimiser)
        elif self.is_rehearsed:
            self.unseen.append(f"the operators of the optimiser, {type(optimiser).__name__}")

    def begin_call(self, module: Module, batch: Batch) -> None:
        """The fingerprint is of each module's first call."""
        device = self.model.device()
        if self.device_init is None:
            self.device_init = facts.has_drawn_numbers(device)
            self.batch = batch.identity()
        self.is_sketching = self.is_new(module)
        self.called.add(id(module))
        self.forward.mask = batch.mask()
        self.random_state = random_state(device)
        if torch.is_autocast_enabled(device.type):
            self.dtypes.add(torch.get_autocast_dtype(device.type))

    def see(self, module: Module, output: Any) -> None:
        if self.is_sketching and self.model.is_leaf(module):
            for part, tensor in enumerate(floats_in(output)):
                self.dtypes.add(tensor.dtype)
                self.forward.add("forward", self.model.name(module), tensor, part)

    def end_call(self) -> None:
        self.has_dropout |= not torch.equal(self.random_state, random_state(self.model.device()))

    def sketch_gradients(self) -> None:
        """Before anything clips them."""
        if self.gradients is not None or foreign_sharding(self.model.modules):
            return
        self.gradients = Sketches()
        for name, key, weight in reversed(self.model.parameters()):
            if weight.requires_grad:
                gradient = torch.zeros(()) if weight.grad is None else whole(weight.grad).to_dense()
                # Other ranks are waiting in the next collective, so an error must not end the loop.
                self.attempt(self.gradients.add, "weight_gradient", name, gradient, key)

    def weights(self) -> list[Event]:
        """They are still the initial ones."""
        return [
            {
                "name": f"{name}.{key}",
                "elements": weight.numel(),
                "is_trained": weight.requires_grad,
                "digest": self.attempt(digest, whole(weight)) if weight.numel() > 0 else "",
            }
            for name, key, weight in self.model.parameters()
        ]

    def event(self, optimiser: Any, layout: Layout, device: torch.device) -> Event:
        foreign = foreign_sharding(self.model.modules)
        weights = [] if foreign else self.weights()
        if facts.compilations() > 0:
            self.unseen.append("the inside of compiled regions; the audit ran their operators uncompiled")
        if not self.called:
            self.unseen.append("any call of the model, and so its batches; a step that is compiled whole hides them")
        event = {
            "event": "start",
            "rank": layout.rank,
            "ranks": layout.ranks,
            "devices": layout.devices,
            "stage": layout.stage,
            "data_ranks": layout.data_ranks,
            "batch_copies": layout.batch_copies,
            "parallel": layout.name(),
            "foreign_sharding": foreign,
            "replica": hashlib.blake2b(repr(weights).encode(), digest_size=8).hexdigest(),
            "device": facts.device_facts(device),
            "dropout": self.has_dropout,
            "device_init": bool(self.device_init),
            "unseen": self.unseen,
            "audit": self.probe.audit_report() if self.is_rehearsed else None,
        }
        if not layout.is_first_replica:
            return event
        return event | {
            "model": facts.model_facts(self.model),
            "weights": weights,
            "optimiser": facts.optimiser_facts(optimiser),
            "precision": facts.precision(self.model, self.dtypes | self.probe.dtypes),
            "library_settings": facts.library_settings(device),
            "versions": facts.versions(),
            "threads": torch.get_num_threads(),
            "compile": facts.compilations() > 0,
            "first_batch": self.batch,
            "isolated_batch": self.probe.isolated_batch,
            "fingerprint": self.forward.entries() + (self.gradients.entries() if self.gradients else []),
            "isolated_fingerprint": self.probe.isolated,
        }
