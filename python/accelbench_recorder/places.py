"""Which module an operator belongs to, in the forward and in the backward pass."""

from typing import Any

import torch
from torch.nn import Module

from .model import Model
from .tensors import tensors_in

KEY = "accelbench module"


def tag(value: Any, name: str) -> None:
    """Gives the name to each node of the autograd graph behind `value` that has none yet."""
    nodes = [tensor.grad_fn for tensor in tensors_in(value)]
    while nodes:
        node = nodes.pop()
        if node is not None and KEY not in node.metadata:
            node.metadata[KEY] = name
            nodes += [earlier for earlier, _ in node.next_functions]


class Places:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.running: list[str] = []

    def enter(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any, int]:
        if self.running:
            tag([args, kwargs], self.running[-1])
        self.running.append(self.model.names.get(id(module)) or self.now()[0])
        return args, kwargs, len(self.running) - 1

    def leave(self, module: Module, output: Any, depth: int) -> Any:
        tag(output, self.running[depth])
        del self.running[depth:]
        return output

    def now(self) -> tuple[str, str]:
        if self.running:
            return self.running[-1], "forward"
        node = torch._C._current_autograd_node()
        return ("loss", "forward") if node is None else (node.metadata.get(KEY, "loss"), "backward")
