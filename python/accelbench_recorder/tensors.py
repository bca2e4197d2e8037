"""Finding the tensors in a module's arguments and results, and the plain tensor inside a distributed one."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item)
    elif dataclasses.is_dataclass(value):
        yield from tensors_in([getattr(value, field.name, None) for field in dataclasses.fields(value)])


def is_dense_float(value: Any) -> bool:
    is_dense = isinstance(value, Tensor) and value.layout == torch.strided and not value.is_nested
    return is_dense and value.is_floating_point() and value.element_size() > 1 and value.numel() > 0


def floats_in(value: Any) -> Iterator[Tensor]:
    return filter(is_dense_float, tensors_in(value))


def is_distributed(tensor: Tensor) -> bool:
    return hasattr(tensor, "device_mesh")


def local(tensor: Tensor) -> Tensor:
    """This rank's part, outside the autograd graph."""
    return tensor.detach().to_local() if is_distributed(tensor) else tensor.detach()


def whole(tensor: Tensor) -> Tensor:
    """For a DTensor this is a collective, which every rank of its mesh must call."""
    return tensor.detach().full_tensor() if is_distributed(tensor) else tensor.detach()


def random_state(device: torch.device) -> Tensor:
    """The host keeps it, so reading it waits for no device."""
    return torch.get_rng_state() if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)
