"""float64 arithmetic that also tracks how far the same formula may stray in fp32.

Values come only from the `out=` forms of a few primitives. A job all but never calls those, so an operator that was
replaced by a wrong one cannot spoil its own reference, or another's. Bounds need no such care.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

# The most that rounding to nearest moves a value, as a share of it. A float64 job is held to fp32's limits.
ROUNDOFF = {torch.float64: 2.0**-24, torch.float32: 2.0**-24, torch.float16: 2.0**-11, torch.bfloat16: 2.0**-8}
# One fp32 operation: a GPU's division may be two units off, and a kernel may regroup the formula.
OPERATION = 2.0**-21
# A transcendental function: 16 units, which is the most that OpenCL allows any.
FUNCTION = 2.0**-19


def exact(primitive: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    return primitive(*args, **kwargs, out=torch.empty(0, dtype=torch.float64, device="cpu"))


def on_host(x: Tensor) -> Tensor:
    # The device converts nothing, so that its casts are not trusted.
    return torch.empty(x.shape, dtype=torch.float64, device="cpu").copy_(x.cpu())


def replaced(x: Tensor, mask: Tensor, value: float) -> Tensor:
    return exact(torch.where, mask, x.new_full((), value), x)


def is_subnormal(x: Tensor, dtype: torch.dtype) -> Tensor:
    return (x.abs() < torch.finfo(dtype).tiny) & (x != 0)


def without_subnormals(x: Tensor) -> Tensor:
    """A kernel may read them as zero, so what follows from them is left open."""
    mask = is_subnormal(x, torch.float32)
    return replaced(x, mask, math.nan) if mask.any() else x


@dataclass
class Bounded:
    """A value, and a bound on its error."""

    value: Tensor
    error: Tensor | float = 0.0

    @staticmethod
    def of(x: Bounded | float, dtype: torch.dtype = torch.float32) -> Bounded:
        """A constant, which a kernel may hold in `dtype`."""
        if isinstance(x, Bounded):
            return x
        value = torch.scalar_tensor(x, dtype=torch.float64, device="cpu")
        return Bounded(value, abs(value.to(dtype).item() - x))

    def __add__(self, other: Bounded | float) -> Bounded:
        other = Bounded.of(other)
        return _after(exact(torch.add, self.value, other.value), self.error + other.error)

    def __sub__(self, other: Bounded | float) -> Bounded:
        other = Bounded.of(other)
        return _after(exact(torch.sub, self.value, other.value), self.error + other.error)

    def __rsub__(self, other: float) -> Bounded:
        return Bounded.of(other) - self

    def __neg__(self) -> Bounded:
        return Bounded(exact(torch.mul, self.value, -1.0), self.error)

    def __mul__(self, other: Bounded | float) -> Bounded:
        other = Bounded.of(other)
        inherited = _times(self.error, other.value) + _times(other.error, self.value) + self.error * other.error
        return _after(exact(torch.mul, self.value, other.value), inherited)

    def __truediv__(self, other: Bounded | float) -> Bounded:
        other = Bounded.of(other)
        quotient = exact(torch.div, self.value, other.value)
        least = (other.value.abs() - other.error).clamp_min(0)
        return _after(quotient, (self.error + _times(other.error, quotient)) / least)

    def __rtruediv__(self, other: float) -> Bounded:
        return Bounded.of(other) / self

    def __pow__(self, other: Bounded) -> Bounded:
        power = exact(torch.pow, self.value, other.value)
        size = self.value.abs().clamp_min(1e-300)
        share = (
            _times(self.error, other.value) / size + (other.error + _times(OPERATION, other.value)) * size.log().abs()
        )
        return _after(power, power.abs() * share.expm1(), FUNCTION)

    def sqrt(self) -> Bounded:
        root = exact(torch.sqrt, self.value)
        return _after(root, self.error / root.clamp_min(1e-150))

    def exp(self) -> Bounded:
        """Allows for scaling the argument to base 2."""
        power = exact(torch.exp, self.value)
        inherited = power * (self.error + _times(OPERATION, self.value))
        return _after(power, inherited.masked_fill(power == 0, 0), FUNCTION)

    def log(self) -> Bounded:
        return _after(exact(torch.log, self.value), self.error / self.value + OPERATION, FUNCTION)

    def through(self, function: Callable[..., Tensor]) -> Bounded:
        """For a function of slope 1 or so, such as tanh, whose approximations have an absolute error."""
        return _after(exact(function, self.value), self.error + OPERATION, FUNCTION)

    def maximum(self, other: Bounded) -> Bounded:
        return Bounded(exact(torch.maximum, self.value, other.value), self.error + other.error)

    def stored(self, dtype: torch.dtype) -> Bounded:
        """After a rounding that some kernel makes on the way."""
        spacing = torch.finfo(dtype).tiny * ROUNDOFF[dtype]
        overflow = torch.where(self.value.abs() > torch.finfo(dtype).max, math.inf, spacing)
        return _after(self.value, self.error + overflow, ROUNDOFF[dtype])

    def sum(self, dims: Sequence[int], parts: int = 0, dtype: torch.dtype = torch.float32) -> Bounded:
        """In fp32 and in any order, but that as many as `parts` running totals are rounded to `dtype`.

        The roundings add up as a random walk, except that like terms can all round one way.
        """
        total = exact(torch.sum, self.value, dims, keepdim=True)
        terms = self.value.numel() // total.numel()
        size = exact(torch.sum, self.value.abs(), dims, keepdim=True)
        error = _times(terms * 2.0**-24, total) + size * (2.0**-22 * math.sqrt(terms) + parts * ROUNDOFF[dtype])
        if isinstance(self.error, Tensor):
            error += self.error.expand_as(self.value).sum(dims, keepdim=True)
        return Bounded(total, error.masked_fill(size > torch.finfo(dtype if parts else torch.float32).max, math.inf))

    def mean(self, dims: Sequence[int]) -> Bounded:
        return self.sum(dims) / math.prod(self.value.shape[dim] for dim in dims)


def _times(error: Tensor | float, value: Tensor) -> Tensor | float:
    return 0.0 if isinstance(error, float) and error == 0 else value.abs() * error


def _after(value: Tensor, inherited: Tensor | float, share: float = OPERATION) -> Bounded:
    return Bounded(value, value.abs().mul_(share).add_(inherited))
