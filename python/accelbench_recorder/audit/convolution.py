"""Convolutions and their gradients, for some samples, groups and channels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from .bounded import Bounded, exact, is_subnormal
from .call import Call, Grid, indices
from .products import library_noise, operand_roundoff
from .score import Expected

# A transform in fp32 adds up a tile of 64 values, on the way in and on the way out.
TRANSFORM = 64 * 2.0**-24


def _convolve(x: Tensor, weight: Tensor, geometry: Sequence[object], groups: int) -> Tensor:
    """Through the operator that lies below `convolution`."""
    return torch.ops.aten._convolution(x, weight, None, *geometry, groups, False, False, False, False)


def _take(x: Tensor, first: Tensor | None, second: Tensor | None) -> Tensor:
    return Grid(x.shape, [first, second, *[None] * (x.dim() - 2)]).take(x)


def _channels(groups: Tensor, width: int, chosen: Tensor | None = None) -> Tensor:
    within = range(width) if chosen is None else chosen.tolist()
    return indices([group * width + channel for group in groups.tolist() for channel in within])


def _expect(
    call: Call, grid: Grid, function: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor, terms: int, output: int
) -> Expected:
    x, weight = call.args["input"], call.args["weight"]
    value, squares = function(a, b), function(a * a, b * b)
    lost: Tensor | float = 0.0
    if x.dtype == torch.float16:
        a, b = a.abs(), b.abs()
        lost = function(a * is_subnormal(a, x.dtype), b) + function(a, b * is_subnormal(b, x.dtype))
    squares += value * value
    # Winograd's and Fourier's methods spread errors over neighbours. On an image they enlarge them about tenfold.
    squares = (squares + squares.mean()) * (100 if sum(size > 1 for size in weight.shape[2:]) > 1 else 1)
    if call.args.get("bias") is not None:
        bias = grid.take(call.args["bias"].view(-1, *[1] * (x.dim() - 2)))
        value, squares = exact(torch.add, value, bias), squares + 2 * bias * bias
    of_operands = max(operand_roundoff(x, "conv"), operand_roundoff(x), TRANSFORM)  # it may fall back on a GEMM
    noise = library_noise(squares, terms, math.prod(grid.shape), x.dtype, of_operands)
    return Expected(grid, Bounded(value, lost), output, noise)


def _apply(call: Call, x: Tensor, transposed: bool, lengths: Sequence[int]) -> Iterator[Expected]:
    """The weight on `x`, which gives a result with sides of these lengths."""
    weight, groups = call.args["weight"], call.args["groups"]
    inner, outer = x.shape[1] // groups, weight.shape[1] if transposed else len(weight) // groups
    if not call.affords(inner * math.prod(x.shape[2:])):
        return
    some = call.grid([len(x), groups, outer], budget=call.budget // math.prod(lengths))
    inputs, outputs = _channels(some.along(1), inner), _channels(some.along(1), outer, some.along(2))
    extra = [want - have for want, have in zip(lengths, _lengths(call, x, transposed), strict=True)]
    geometry = [call.args["stride"], call.args["padding"], call.args["dilation"], transposed, extra]
    grid = Grid([len(x), groups * outer, *lengths], [some.picks[0], outputs, *[None] * len(lengths)])
    a = _take(x, some.picks[0], inputs)
    b = _take(weight, inputs, some.picks[2]) if transposed else _take(weight, outputs, None)
    terms = inner * math.prod(weight.shape[2:])
    yield _expect(call, grid, lambda a, b: _convolve(a, b, geometry, len(some.along(1))), a, b, terms, 0)


def _lengths(call: Call, x: Tensor, transposed: bool) -> list[int]:
    """Of the result's sides, before any padding of the output."""
    lengths = []
    for side, (length, taps) in enumerate(zip(x.shape[2:], call.args["weight"].shape[2:], strict=True)):
        stride, padding, dilation = ((call.args[name] * 3)[side] for name in ("stride", "padding", "dilation"))
        reach = dilation * (taps - 1) - 2 * padding
        lengths.append((length - 1) * stride + reach + 1 if transposed else (length - reach - 1) // stride + 1)
    return lengths


def check_convolution(call: Call) -> Iterator[Expected]:
    x, transposed = call.args["input"], call.args["transposed"]
    lengths = zip(_lengths(call, x, transposed), call.args["output_padding"] * 3, strict=False)
    yield from _apply(call, x, transposed, [length + extra * transposed for length, extra in lengths])


def check_convolution_backward(call: Call) -> Iterator[Expected]:
    args = call.args
    grad, x, weight, groups = args["grad_output"], args["input"], args["weight"], args["groups"]
    sides = [None] * (x.dim() - 2)
    if args["output_mask"][0]:
        yield from _apply(call, grad, not args["transposed"], x.shape[2:])
    if not call.affords(max(x[:, 0].numel(), grad[:, 0].numel())):
        return
    if args["output_mask"][2]:
        dims = [0, *range(2, x.dim())]
        grid = call.grid(grad.shape, dims)
        total = Bounded(grid.take(grad)).sum(dims, len(x) if x.is_cpu else 0, x.dtype)
        yield Expected(Grid([1, grad.shape[1], *[1] * len(sides)], grid.picks), total, 2)
    if args["output_mask"][1]:
        # A convolution over the samples, in which stride and dilation change places.
        wide, narrow = (grad, x) if args["transposed"] else (x, grad)
        geometry = [args["dilation"], args["padding"], args["stride"], False, [0] * len(sides)]
        outer, inner = len(weight) // groups, weight.shape[1]
        some = call.grid([groups, outer, inner], budget=64)
        rows, count = _channels(some.along(0), outer, some.along(1)), len(some.along(0))

        def correlate(a: Tensor, b: Tensor) -> Tensor:
            by_channel = a.unflatten(1, (count, -1)).transpose(0, 2).flatten(1, 2)
            sums = _convolve(by_channel, b.transpose(0, 1), geometry, count).transpose(0, 1)
            return sums[(..., *map(slice, weight.shape[2:]))]

        a, b = _take(wide, None, _channels(some.along(0), inner, some.along(2))), _take(narrow, None, rows)
        grid = Grid(weight.shape, [rows, some.picks[2], *sides])
        yield _expect(call, grid, correlate, a, b, narrow[:, 0].numel(), 1)
