"""A fingerprint by module name, while it is being gathered."""

import math

import torch
from torch import Tensor

from .journal import Event
from .seeded import sketch
from .tensors import local


class Sketches:
    def __init__(self, mask: Tensor | None = None) -> None:
        self.mask = mask
        self.sums: dict[tuple[str, str], Tensor] = {}

    def without_padding(self, tensor: Tensor) -> Tensor:
        """What attention makes of a padded position differs between healthy kernels."""
        if self.mask is None or tensor.dim() < 2:
            return tensor
        for mask in (self.mask, self.mask.flatten()):
            if tensor.dim() > mask.dim() and tensor.shape[: mask.dim()] == mask.shape:
                real = mask.to(tensor.device).view(*mask.shape, *[1] * (tensor.dim() - mask.dim()))
                return torch.where(real, tensor, 0)
        return tensor

    def add(self, direction: str, name: str, tensor: Tensor, part: object = "") -> None:
        """`part` tells apart the tensors that share a name."""
        values = local(tensor)
        if values.numel() > 0:
            values = values if direction == "weight_gradient" else self.without_padding(values)
            found = sketch(values, f"{name} {part}").cpu()
            self.sums[direction, name] = self.sums.get((direction, name), 0) + found

    def entries(self) -> list[Event]:
        """In the order in which they were first added."""
        listed = [(direction, name, sums.tolist()) for (direction, name), sums in self.sums.items()]
        return [
            {"direction": direction, "name": name, "norm": math.sqrt(sums[0]), "projections": sums[1:]}
            for direction, name, sums in listed
        ]
