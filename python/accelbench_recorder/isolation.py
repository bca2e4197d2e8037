"""The isolated fingerprint: each leaf module, and the code between two, gets seeded values in both passes.

NAME is a module's own result. NAME:input and NAME:output are what the code around it hands to it, forward and backward.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_map_only

from .model import Model
from .seeded import seeded_like
from .sketches import Sketches
from .tensors import is_dense_float, is_distributed, local, tensors_in


def placed_as(tensor: Tensor, values: Tensor) -> Tensor:
    if not is_distributed(tensor):
        return values
    layout = {"shape": tensor.shape, "stride": torch.empty(tensor.shape, device="meta").stride()}
    return type(tensor).from_local(values, tensor.device_mesh, tensor.placements, **layout)


class Swap(torch.autograd.Function):  # type: ignore[misc]
    """Replaces a tensor and its gradient. With an `anchor` that requires a gradient, the new tensor gets one."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, anchor: Any, forward: Callable[..., Any], backward: Any) -> Tensor:
        ctx.swap = backward
        return placed_as(tensor, forward(local(tensor)))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        return placed_as(gradient, ctx.swap(local(gradient))), None, None, None


class Isolator:
    def __init__(self, model: Model, sketches: Sketches) -> None:
        self.model = model
        self.sketches = sketches
        self.anchor = torch.zeros((), requires_grad=True)
        self.dtypes: set[torch.dtype] = set()

    def swapper(self, direction: str, name: str, part: int, *seeds: str) -> Callable[[Tensor], Tensor]:
        def swap(tensor: Tensor) -> Tensor:
            # Gradient checkpointing runs a module again in the backward pass.
            if name and (direction == "backward" or torch._C._current_graph_task_id() == -1):
                self.sketches.add(direction, name, tensor, part)
            self.dtypes.add(tensor.dtype)
            values = sum(seeded_like(tensor, f"{seed} {part}") for seed in seeds)
            return self.sketches.without_padding(values) if direction == "backward" else values

        return swap

    def enter(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any, bool]:
        """Only the first floating-point argument is swapped, since a later one may be a mask."""
        values = [*args, *kwargs.values()]
        first = next((index for index, value in enumerate(values) if is_dense_float(value)), None)
        if first is None or not self.model.is_leaf(module):
            return args, kwargs, False
        name = self.model.name(module)
        forward = self.swapper("forward", name + ":input", 0, name)
        backward = self.swapper("backward", name, 0, name + " input's gradient")
        values[first] = Swap.apply(values[first], self.anchor, forward, backward)
        return tuple(values[: len(args)]), dict(zip(kwargs, values[len(args) :], strict=True)), True

    def leave(self, module: Module, output: Any, has_input: int) -> Any:
        if not self.model.is_leaf(module):
            return output
        name, parts = self.model.name(module), [id(tensor) for tensor in tensors_in(output)]
        # A frozen embedding gets a gradient only where checkpointing asks for one.
        backward_name = name + ":output" if has_input or id(module) in self.model.trained else ""

        def swap(tensor: Tensor) -> Tensor:
            if not is_dense_float(tensor):
                # A router's choice of experts may rest on a near-tie.
                is_choice = has_input and tensor.dtype == torch.int64 and tensor.dim() == 2 and tensor.numel() > 0
                return (
                    torch.arange(tensor.numel()).to(tensor).view_as(tensor) % (tensor.max() + 1)
                    if is_choice
                    else tensor
                )
            part = parts.index(id(tensor)) if id(tensor) in parts else 0
            forward = self.swapper("forward", name, part, name + " output")
            # The input is a part of the gradient, or the term that a norm subtracts would nearly vanish.
            backward = self.swapper("backward", backward_name, part, name + " output's gradient", name)
            return Swap.apply(tensor, None, forward, backward)

        return tree_map_only(Tensor, swap, output)


def turn_off_dropout(root: Module) -> None:
    """By attributes, since eval() would also turn off gradient checkpointing."""
    for module in root.modules():
        for name, value in list(vars(module).items()):
            is_rate = "drop" in name or (name == "p" and "Dropout" in type(module).__name__)
            if is_rate and isinstance(value, float):
                setattr(module, name, 0.0)
