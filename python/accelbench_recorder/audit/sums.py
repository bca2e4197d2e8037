"""Reductions, and the operators that look up by index or add by it."""

from __future__ import annotations

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from .bounded import ROUNDOFF, Bounded, exact, on_host
from .call import Call, Grid, Unchecked, indices
from .score import Expected

# The CPU shares a longer sum among its threads.
GRAIN = 32768


def _rounded_parts(x: Tensor, dims: list[int]) -> int:
    """How often the CPU's sum may pass through the tensor's own type. A GPU's never does."""
    long_dims = [dim for dim in range(x.dim()) if x.shape[dim] > 1]
    summed = [place for place, dim in enumerate(long_dims) if dim in dims]
    if not x.is_cpu or not summed:
        return 0
    if len(summed) > 1 and not (x.is_contiguous() and summed[-1] - summed[0] < len(summed)):
        sizes: list[int] = [x.shape[long_dims[place]] for place in summed]
        return math.prod(sizes) // min(sizes)
    return int(len(summed) == len(long_dims) and x.numel() >= GRAIN)


def check_reduction(call: Call) -> Iterator[Expected]:
    x, order = torch.atleast_1d(call.args["self"]), call.args.get("ord")
    dims = sorted(dim % x.dim() for dim in call.args.get("dim") or range(x.dim()))
    if not call.affords(math.prod(x.shape[dim] for dim in dims)):
        return
    grid = call.grid(x.shape, dims)
    terms, dtype = Bounded(grid.take(x)), call.args.get("dtype") or x.dtype
    if torch.promote_types(dtype, x.dtype) != dtype:
        terms = terms.stored(dtype)
    if call.name == "sum":
        result = terms.sum(dims, _rounded_parts(x, dims), dtype)
    elif call.name == "mean":
        result = terms.mean(dims)
    elif order == 2:
        squares = Bounded(exact(torch.mul, terms.value, terms.value), terms.error).sum(dims)
        # Each square may underflow.
        result = Bounded(squares.value, squares.error + x.numel() * torch.finfo(torch.float32).tiny).sqrt()
    elif order == 1:
        result = Bounded(exact(torch.abs, terms.value)).sum(dims)
    elif order == math.inf:
        result = Bounded(exact(torch.amax, exact(torch.abs, terms.value), dims, keepdim=True))
    else:
        raise Unchecked
    yield Expected(Grid([1 if dim in dims else size for dim, size in enumerate(x.shape)], grid.picks), result)


def check_embedding(call: Call) -> Iterator[Expected]:
    weight, tokens = call.args["weight"], call.args["indices"].reshape(-1).cpu()
    grid = call.grid([len(tokens), weight.shape[1]])
    yield Expected(grid, Bounded(Grid(weight.shape, [tokens[grid.along(0)], grid.picks[1]]).take(weight)))


def _scatter(call: Call, start: Tensor, dim: int, index: Tensor, source: Tensor, factor: Tensor | float) -> Expected:
    """`start`, with `source` times `factor` added along `dim` at `index`. Atomic additions round every total."""
    grid = call.grid(source.shape, [dim])
    terms = exact(torch.mul, grid.take(source), factor)
    # The places that get a term, and some that may not.
    others = call.grid([start.shape[dim]], budget=16).along(0)
    places, slots = torch.cat([grid.take(index).long().reshape(-1), others]).unique(return_inverse=True)
    slots = slots[: -len(others)].view(grid.take(index).shape).expand_as(terms)
    # A source may be smaller than its target.
    target = Grid(start.shape, [places if each == dim else grid.along(each) for each in range(start.dim())])
    first = target.take(start)
    size = first.abs().scatter_add_(dim, slots, terms.abs())
    count = torch.zeros_like(first).scatter_add_(dim, slots, (terms != 0).double())
    roundings = count if isinstance(factor, float) and factor == 1 else count + 2
    error = roundings * (ROUNDOFF[start.dtype] * size + torch.finfo(start.dtype).tiny)
    return Expected(target, Bounded(exact(torch.scatter_add, first, dim, slots, terms), error))


def check_embedding_backward(call: Call) -> Iterator[Expected]:
    grad, tokens = call.args["grad_output"], call.args["indices"].reshape(-1, 1).cpu()
    weights = on_host(tokens != call.args["padding_idx"])
    if call.args["scale_grad_by_freq"]:
        weights = exact(torch.div, weights, on_host(tokens[:, 0].bincount()[tokens]))
    start = grad.new_zeros(()).expand(call.args["num_weights"], grad.shape[-1])
    yield _scatter(call, start, 0, tokens, grad.reshape(len(tokens), -1), 1.0 if weights.min() == 1 else weights)


def check_index_add(call: Call) -> Iterator[Expected]:
    start, index = call.args["self"], call.args["index"]
    dim = call.args["dim"] % start.dim()
    if call.name == "scatter_add":
        yield _scatter(call, start, dim, index, call.args["src"][tuple(map(slice, index.shape))], 1.0)
    else:
        index = index.reshape(-1, *[1] * (start.dim() - dim - 1))
        yield _scatter(call, start, dim, index, call.args["source"], float(call.args["alpha"]))


def check_index_put(call: Call) -> Iterator[Expected]:
    """Without `accumulate` it only moves values, and any of those for one place may win."""
    if not call.args["accumulate"]:
        return
    start, given = call.args["self"], call.args["indices"]
    dim = next(dim for dim, index in enumerate(given) if index is not None)
    parts = [part for x in given[dim:] for part in (x.nonzero().unbind(1) if x.dtype == torch.bool else [x])]
    index, end = indices([0]), dim + len(parts)
    for size, part in zip(start.shape[dim:end], parts, strict=True):
        part = part.cpu().long().remainder(size)
        index = torch.add(part, index, alpha=size, out=indices([]))
    before, after = start.shape[:dim], start.shape[end:]
    source = call.args["values"].expand(*before, *index.shape, *after).reshape(*before, -1, *after)
    if index.numel():
        yield _scatter(call, start.flatten(dim, end - 1), dim, index.reshape(-1, *[1] * len(after)), source, 1.0)
