"""Lets a module run forward and backward, and leaves the job with no trace of it."""

import contextlib
import copy
import random
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter

from .layout import foreign_sharding, fsdp_groups
from .model import is_a


def obstacle(module: Module) -> str | None:
    """Why that cannot be promised of this module."""
    if library := foreign_sharding(module.modules()):
        return f"{library} keeps its own gradients"
    if isinstance(module, torch.nn.DataParallel) and len(module.device_ids) > 1:
        return "DataParallel divides its batch between devices; start the job with torchrun"
    if any(torch.nn.parameter.is_lazy(weight) for weight in module.parameters()):
        return "its weights are made at their first use"
    is_hooked = any(weight._post_accumulate_grad_hooks for weight in module.parameters())
    return "hooks act on its sharded gradients" if is_hooked and fsdp_groups(module.modules()) else None


@contextlib.contextmanager
def setting(owner: Any, **values: Any) -> Iterator[None]:
    earlier = {name: getattr(owner, name) for name in values}
    try:
        for name, value in values.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in earlier.items():
            setattr(owner, name, value)


@contextlib.contextmanager
def own_random_numbers(device: torch.device) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            stack.callback(numpy.random.set_state, numpy.random.get_state())
        devices, kind = ([], "cuda") if device.type == "cpu" else ([device], device.type)
        stack.enter_context(torch.random.fork_rng(devices, device_type=kind))
        torch.default_generator.manual_seed(0)
        yield


def scratch_copy(value: Any) -> Any:
    if type(value) is Tensor and not value.requires_grad:
        return value.clone()
    if isinstance(value, torch.Generator):
        return value.clone_state()
    if type(value).__module__.split(".")[0] in ("random", "numpy") and hasattr(value, "shuffle"):
        return copy.deepcopy(value)
    return copy.copy(value) if type(value) in (list, dict, set) else value


@contextlib.contextmanager
def scratch_attributes(module: Module, aliases: dict[int, Parameter]) -> Iterator[None]:
    attributes = vars(module)
    earlier = dict(attributes)
    try:
        attributes.update({name: scratch_copy(value) for name, value in earlier.items() if name != "_parameters"})
        attributes["_buffers"] = {name: scratch_copy(buffer) for name, buffer in module._buffers.items()}
        if aliases:
            attributes["_parameters"] = {name: aliases.get(id(one), one) for name, one in module._parameters.items()}
        yield
    finally:
        attributes.clear()
        attributes.update(earlier)


def finish_backward_passes(root: Module, stack: contextlib.ExitStack) -> None:
    """FSDP2 may be set to hold gradients back for accumulation, where they would reach the real step."""
    for group in fsdp_groups(root.modules()):
        stack.enter_context(setting(group, reduce_grads=True, all_reduce_grads=True, reshard_after_backward=True))
    for module in root.modules():
        if is_a(module, "FSDPModule"):
            module.reshard()
            stack.enter_context(setting(module._get_fsdp_state()._state_ctx, is_last_backward=True))

    def abandon_pass(kind: type[BaseException] | None, *_: Any) -> None:
        if kind and hasattr(root, "reset_iter_state"):
            root.reset_iter_state()

    stack.push(abandon_pass)


@contextlib.contextmanager
def undisturbed(root: Module, device: torch.device) -> Iterator[None]:
    """Gradients go to aliases of the weights, which have none of the hooks of DDP or of the job.

    FSDP2 puts its own weights into the modules, so there the gradients are only put back afterwards.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(own_random_numbers(device))
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.callback(torch.clear_autocast_cache)
        is_sharded = bool(fsdp_groups(root.modules()))
        if is_sharded:
            finish_backward_passes(root, stack)
        weights = [weight for weight in root.parameters() if weight.requires_grad]
        versions = [weight._version for weight in weights]
        for weight in weights:
            stack.enter_context(setting(weight, grad=None))
        aliases = {} if is_sharded else {id(weight): Parameter(weight.detach()) for weight in weights}
        for module in list(root.modules()):
            stack.enter_context(scratch_attributes(module, aliases))
        yield
        if versions != [weight._version for weight in weights]:
            raise RuntimeError("the model changes its weights in its forward pass; record it with --no-audit")
