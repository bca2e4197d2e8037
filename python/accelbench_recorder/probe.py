"""The audit and the isolated fingerprint. Each rehearses a call of the model, so no real step is touched."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_map_only

from .audit import OperatorAudit
from .batches import Batch, first_sample
from .isolation import Isolator, turn_off_dropout
from .journal import Event
from .layout import Layout
from .model import Model
from .places import Places
from .seeded import cycled, random_values, random_words, seeded_like
from .sketches import Sketches
from .tensors import floats_in, is_distributed, random_state
from .undisturbed import undisturbed
from .updates import rehearse_update


def private_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().requires_grad_(tensor.requires_grad).clone()


def loss_of(output: Any, batch: Batch) -> Tensor | None:
    """The model's own. For one that leaves the loss to the job, a stand-in with seeded targets."""
    results = [tensor for tensor in floats_in(output) if tensor.requires_grad]
    if scalar := [tensor for tensor in results if tensor.dim() == 0]:
        return scalar[0]
    if not results:
        return None
    scores = results[0].to_local() if is_distributed(results[0]) else results[0]
    if not batch.has_tokens or scores.dim() != 3:
        return (scores * seeded_like(scores, "loss")).sum() / scores.numel()
    scores = scores.flatten(0, 1).float()
    targets = cycled(random_words(scores.device), "targets", len(scores)) % scores.shape[1]
    return torch.nn.functional.cross_entropy(scores, targets)


class Probe:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.observer: Isolator | Places | None = None  # gets each module's call while a rehearsal runs
        self.is_running = False
        self.place: Callable[[], tuple[str, str]] = Places(model).now
        self.weights: list[tuple[str, str, Tensor]] = []  # those that the rehearsal trains
        self.isolated: list[Event] = []
        self.isolated_batch: str | None = None
        self.dtypes: set[torch.dtype] = set()
        self.restart_audit()

    def restart_audit(self) -> None:
        self.audit = OperatorAudit(lambda: self.place())
        self.audit_seconds = 0.0

    @contextlib.contextmanager
    def running(self, observer: Isolator | Places | None) -> Iterator[None]:
        self.is_running, self.observer = True, observer
        try:
            yield
        finally:
            self.is_running, self.observer = False, None

    def run_backward(self, loss: Tensor | None, see: Callable[[str, str, Tensor], None]) -> None:
        def let_go(name: str, key: str) -> Callable[[Tensor], None]:
            def hook(weight: Tensor) -> None:
                see(name, key, weight.grad.to_dense() if weight.grad.is_sparse else weight.grad)
                weight.grad = None

            return hook

        with contextlib.ExitStack() as stack:
            for name, key, weight in self.weights:
                stack.enter_context(weight.register_post_accumulate_grad_hook(let_go(name, key)))
            stack.enter_context(torch.autocast(self.model.device().type, enabled=False))
            if loss is not None:
                loss.backward()

    @contextlib.contextmanager
    def rehearsal(self, module: Module, observer: Isolator | Places) -> Iterator[None]:
        with self.running(observer), undisturbed(module, self.model.device()):
            own = set(map(id, module.parameters()))
            self.weights = [item for item in self.model.parameters() if id(item[2]) in own and item[2].requires_grad]
            try:
                yield
            finally:
                self.weights = []

    def audit_call(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        started = time.perf_counter()
        places = Places(self.model)
        for device in (self.model.device(), torch.device("cpu")):
            random_values(device, torch.float32)  # before the audit could take it for the job's work
        self.place = places.now
        args, kwargs = tree_map_only(Tensor, private_copy, (args, kwargs))
        with self.rehearsal(module, places), self.audit:
            self.run_backward(loss_of(module(*args, **kwargs), Batch(args, kwargs)), lambda *_: None)
        self.audit_seconds += time.perf_counter() - started

    def isolate_call(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        # Sequence parallelism needs a length that its ranks divide.
        may_crop = Layout(self.model, []).batch_copies == 1
        args, kwargs = tree_map_only(Tensor, private_copy, (args, first_sample(args, kwargs, may_crop)))
        batch, device = Batch(args, kwargs), self.model.device()
        self.isolated_batch = self.isolated_batch or batch.identity()
        sketches = Sketches(batch.mask())
        isolator = Isolator(self.model, sketches)
        with self.rehearsal(module, isolator):
            turn_off_dropout(module)
            state = random_state(device)
            loss = loss_of(module(*args, **kwargs), batch)
            if loss is not None:
                sketches.add("forward", self.model.name(module) + ":loss", loss)
            self.run_backward(loss, lambda name, key, grad: sketches.add("weight_gradient", name, grad, key))
            # Every CPU draws the same numbers from a seed, but two kinds of GPU do not.
            if device.type == "cpu" or torch.equal(state, random_state(device)):
                self.isolated += sketches.entries()
        self.dtypes |= isolator.dtypes

    def audit_update(self, optimiser: Any) -> None:
        started = time.perf_counter()
        name = type(optimiser).__name__
        self.place = lambda: (name, "update")
        with self.running(None):
            rehearse_update(optimiser, self.audit)
        self.audit_seconds += time.perf_counter() - started

    def isolate_update(self, optimiser: Any) -> None:
        sketches = Sketches()
        with self.running(None):
            sketches.add("update", type(optimiser).__name__, rehearse_update(optimiser, contextlib.nullcontext()))
        self.isolated += sketches.entries()

    def audit_report(self) -> Event:
        return {**self.audit.report(), "seconds": self.audit_seconds}
