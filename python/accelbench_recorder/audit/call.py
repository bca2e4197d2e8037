"""An operator's call, and which of its elements are looked at."""

from __future__ import annotations

import functools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .bounded import on_host

# Elements to look at: the first time that an operator meets operands of some size, and afterwards.
FIRST_BUDGET = 2**17
LATER_BUDGET = 2**12


class Unchecked(Exception):
    """No sound limit is known for this call, or it would cost too much."""


def indices(values: Sequence[int]) -> Tensor:
    return torch.tensor(values, dtype=torch.int64, device="cpu")


@functools.lru_cache(maxsize=1024)
def spread(size: int, count: int, seed: int) -> Tensor:
    """The first and the last of `size` positions, and one in each of the equal stretches between them."""
    if count >= size:
        return torch.arange(size, device="cpu")
    draw = random.Random(seed).randrange
    edges = [1 + (size - 2) * i // max(count - 2, 1) for i in range(count - 1)]
    return indices([0, *(draw(low, high) for low, high in zip(edges, edges[1:], strict=False)), size - 1])


@dataclass
class Grid:
    """The elements of a tensor at every combination of some positions. None stands for all of a dimension."""

    shape: Sequence[int]
    picks: Sequence[Tensor | None]

    def along(self, dim: int) -> Tensor:
        picked = self.picks[dim]
        return spread(self.shape[dim], self.shape[dim], 0) if picked is None else picked

    def take(self, x: Tensor) -> Tensor:
        """In float64 on the host. `x` may broadcast to the grid's shape, and then so does what is returned."""
        x = x[(None,) * (len(self.shape) - x.dim())]
        dims = [dim for dim, picked in enumerate(self.picks) if picked is not None and x.shape[dim] > 1]
        if dims:
            mesh: list[Tensor | None] = [None] * dims[0]
            for dim in range(dims[0], dims[-1] + 1):
                picked = self.along(dim) if x.shape[dim] > 1 else spread(1, 1, 0)
                mesh.append(picked.view(-1, *[1] * (dims[-1] - dim)).to(x.device))
            x = torch.ops.aten.index.Tensor_out(x, mesh, out=x.new_empty(0))
        return on_host(x)

    def within(self, shape: Sequence[int], origin: Sequence[int]) -> Grid:
        """The same elements, where this grid's tensor starts at `origin` in a larger one."""
        extra = len(shape) - len(self.shape)
        own = [indices([start + i for i in self.along(dim).tolist()]) for dim, start in enumerate(origin[extra:])]
        return Grid(shape, [*(indices([start]) for start in origin[:extra]), *own])


@dataclass
class Call:
    """Of a call on lists of tensors, one place in the lists."""

    operator: Any
    name: str  # without the marks of its in-place and foreach forms
    args: dict[str, Any]  # in the schema's order, with defaults and without `out`
    seed: int = 0  # how many calls of its kind came before
    focus: Sequence[int] = ()  # an index that must be looked at

    @property
    def is_first(self) -> bool:
        return self.seed == 0

    @property
    def budget(self) -> int:
        return FIRST_BUDGET if self.is_first else LATER_BUDGET

    def affords(self, elements: int) -> bool:
        """For work that no sampling can shrink. What is large is done only the first time."""
        if elements > 32 * FIRST_BUDGET:
            raise Unchecked
        return elements <= 32 * self.budget

    def grid(self, shape: Sequence[int], whole: Sequence[int] = (), budget: int | None = None) -> Grid:
        """Shares the budget evenly among the dimensions that need not be whole."""
        left = (self.budget if budget is None else budget) / max(math.prod(shape[dim] for dim in whole), 1)
        free = sorted((dim for dim in range(len(shape)) if dim not in whole), key=lambda dim: shape[dim])
        picks: list[Tensor | None] = [None] * len(shape)
        for done, dim in enumerate(free):
            count = min(shape[dim], max(2, int(left ** (1 / (len(free) - done)))))
            left /= max(count, 1)
            if count < shape[dim]:
                picked = spread(shape[dim], count, (self.seed + dim) % 16)
                if len(self.focus) == len(shape) and self.focus[dim] < shape[dim]:
                    picked = indices(sorted({*picked.tolist(), self.focus[dim]}))
                picks[dim] = picked
        return Grid(shape, picks)
