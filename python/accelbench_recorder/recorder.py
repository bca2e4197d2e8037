"""Follows a job from one optimiser step to the next. patches.py calls it at each point of a step."""

import math
import os
import weakref
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Module

from . import facts
from .batches import Batch
from .first_step import FirstStep
from .gradients import GradientNorms, NormCatcher
from .journal import Event, Journal
from .layout import Layout
from .lifecycle import Lifecycle, Settings
from .model import passes_calls_on
from .readback import Numbers, Readback, is_host
from .step import Call, Step, local_loss
from .tensors import tensors_in
from .updates import FirstUpdate
from .weights import Weights

DIGESTED_STEPS = 10
Arguments = tuple[Any, ...]


def is_inside_pytorch() -> bool:
    """Whether a backward pass, a tracer or a functional transform makes this call, and not the job."""
    is_transformed = torch._C._functorch.peek_interpreter_stack() is not None
    return bool(torch._C._current_graph_task_id() != -1 or is_transformed or torch.jit.is_tracing())


class Recorder(Lifecycle):
    def __init__(self, journal: Journal, settings: Settings) -> None:
        super().__init__(journal, settings)
        self.first: FirstStep | None = FirstStep(self.model, self.probe, self.attempt)
        self.weights = Weights(self.model)
        self.step = Step(self.model, can_look=True)
        self.outermost: Module | None = None
        self.call: Call | None = None  # of that module, if it may be training
        self.stages: list[Any] = []  # of a pipeline, until the first step ends
        self.is_pipelined = False
        self.layout: Layout | None = None
        self.update: FirstUpdate | None = None
        self.loss_scale: Tensor | None = None
        self.max_norm = 0.0
        self.compilations = 0
        self.gradient_version: int | None = None

    # The forward pass

    def enter(self, module: Module, args: Arguments, kwargs: dict[str, Any]) -> None:
        """For a call that is inside no other."""
        if not self.weights.optimisers or is_inside_pytorch() or passes_calls_on(module) or self.gives_up_on_graph():
            return
        if not (self.model.owns(module) if self.first else id(module) in self.model.names):
            return
        self.outermost = module
        if not torch.is_grad_enabled():
            # After a step's first training call it may be a part of the loss, as DPO's reference is.
            is_part = bool(self.step.calls) and module.training == self.step.calls[0].in_training_mode
            self.step.is_clean &= is_part or id(module) not in self.model.trained
            return
        self.stop_if_due()
        if any(call.module_id == id(module) for call in self.step.calls[-64:]):
            self.step.nan_watch.recent.clear()  # with no backward pass, nothing else would
        batch = Batch(args, kwargs)
        if self.first:
            self.begin_first_call(self.first, module, batch, args, kwargs)
        self.call = Call(
            id(module), module.training, batch.totals(self.steps < DIGESTED_STEPS), batch.length, batch.has_tokens
        )

    def begin_first_call(self, first: FirstStep, module: Module, batch: Batch, *arguments: Any) -> None:
        self.step.nan_watch.can_look = is_host(self.model.device())
        if self.settings.audit and first.is_new(module) and id(module) in self.model.trained:
            with self.memory.left_out(self.model.device()):
                first.rehearse(module, *arguments)
        first.begin_call(module, batch)

    def see(self, module: Module, output: Any) -> None:
        self.step.nan_watch.see(module, output)
        if self.first:
            self.first.see(module, output)

    def leave(self, module: Module, output: Any) -> None:
        call, self.call, self.outermost = self.call, None, None
        if call is None or output is None:
            return
        self.see(module, output)
        results = [tensor for tensor in tensors_in(output) if tensor.grad_fn is not None]
        for tensor in results:
            tensor.register_hook(call.note_gradient)
        call.is_used = not results
        self.step.calls.append(call)
        if self.first:
            self.first.end_call()

    # The backward pass

    def note_loss(self, loss: Tensor, factor: float = 1) -> None:
        value = local_loss(loss)
        if self.loss_scale is not None:
            value, self.loss_scale, self.step.has_loss_scale = value / self.loss_scale, None, True
        self.step.losses.append(value if factor == 1 else value * factor)
        self.step.nan_watch.check("loss", value.abs())

    def begin_backward(self, tensors: Any) -> bool:
        """False for one that is a part of something else, such as gradient checkpointing."""
        if self.outermost is not None or self.is_pipelined or is_inside_pytorch() or self.gives_up_on_graph():
            return False
        self.stop_if_due()
        self.step.forget_if_discarded()
        for loss in tensors_in(tensors):
            if loss.numel() == 1:
                self.note_loss(loss)
        return True

    def end_backward(self, may_hide_clipping: bool) -> None:
        step = self.step
        step.backward_passes += 1
        if self.first:
            self.weights.find()
        step.norms = GradientNorms(self.weights.now())
        step.witness = next((one for one in reversed(step.norms.weights.values()) if one.grad is not None), None)
        self.gradient_version = None if step.witness is None else step.witness.grad._version
        if may_hide_clipping and not step.has_loss_scale:
            step.norms.measure()

    def before_clipping(self) -> None:
        first, witness = self.first, self.step.witness
        if first is None or first.gradients is not None or self.step.backward_passes == 0:
            return
        is_changed = witness is not None and witness.grad is not None and witness.grad._version != self.gradient_version
        if is_changed and not self.step.has_loss_scale and not self.step.norms.norms:
            first.unseen.append("how the job's own code changes the gradients; their norms are from after that")
        with self.memory.left_out(self.device()):
            first.sketch_gradients()

    def note_norms(self, catcher: NormCatcher, total: Tensor) -> None:
        self.step.norms.take(catcher, total)
        if self.step.norms.norms:
            self.before_clipping()

    def measure_gradients(self, max_norm: float | None = None, loss_scale: Tensor | None = None) -> None:
        self.max_norm = self.max_norm if max_norm in (None, math.inf) else float(max_norm or 0)
        self.before_clipping()
        self.step.norms.measure(loss_scale)

    def begin_pipeline_step(self, stages: list[Any]) -> None:
        self.is_pipelined, self.stages = True, stages if self.first else []
        self.stop_if_due()

    # The optimiser

    def device(self) -> torch.device:
        return self.model.device() if self.model.roots else self.weights.now()[0].device

    def note_optimiser(self, optimiser: Any) -> None:
        if self.first:
            self.weights.optimisers.append(weakref.ref(optimiser))

    def before_update(self, optimiser: Any) -> None:
        step = self.step
        if step.backward_passes == 0:
            return
        if self.steps > 0 and not any(call.is_used for call in step.calls) and self.weights.are_foreign_to(optimiser):
            self.is_done = True
            return self.journal.write({"event": "unseen", "what": "a second model, which the job trained afterwards"})
        step.learning_rate = facts.learning_rate(optimiser)
        self.measure_gradients(loss_scale=getattr(optimiser, "grad_scale", None))
        if self.first:
            self.start(self.first, optimiser)
        # A warm-up starts at a learning rate of 0.
        if self.steps < 2 and self.update is None and step.learning_rate != 0:
            self.update, step.is_clean = FirstUpdate(optimiser), False

    def start(self, first: FirstStep, optimiser: Any) -> None:
        device = self.device()
        self.pid, self.layout, self.readback = os.getpid(), Layout(self.model, self.stages), Readback(device)
        store = dist.distributed_c10d._get_default_store() if self.layout.ranks > 1 else None
        self.journal.join(self.layout.rank, self.layout.ranks, store, facts.device_facts(device))
        with self.memory.left_out(device):
            first.rehearse_update(optimiser)
            event = self.attempt(first.event, optimiser, self.layout, device)
        self.first, self.stages = None, []
        self.step.is_clean = False
        if event:
            self.journal.write(event | {"clip_grad": self.max_norm})

    def after_update(self) -> None:
        """Further optimisers of the same step find no backward pass."""
        step, layout, readback = self.step, self.layout, self.readback
        if step.backward_passes == 0 or layout is None or readback is None:
            return
        if self.update and self.update.weights:
            self.attempt(lambda update: self.journal.write(update.event()), self.update)
            self.update.weights = []
        earlier, self.compilations = self.compilations, facts.compilations()
        step.is_clean &= earlier == self.compilations
        event: Event = step.known_now(layout)
        self.steps += 1
        if self.steps.bit_count() == 1:
            event["peak_bytes"] = self.memory.read(readback.device)

        def deliver(numbers: Numbers, seconds: float) -> None:
            self.journal.write(event | step.read(numbers, layout, self.weights.names) | {"seconds": seconds})

        readback.send(step.end(readback.device), deliver)
        self.step = Step(self.model, is_host(readback.device))
        readback.collect()

    def after_skipped_update(self) -> None:
        """GradScaler leaves out the update of a step that overflowed."""
        if self.step.backward_passes > 0 and (optimisers := self.weights.live_optimisers()):
            self.before_update(optimisers[0])
            self.after_update()

    def note_pause(self) -> None:
        """For a save or an evaluation."""
        self.step.is_clean = False
