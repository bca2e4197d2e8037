"""GEMMs, at some rows and columns and over all terms. The variances are those of the engine's audit."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

import torch
from torch import Tensor

from .bounded import ROUNDOFF, Bounded, exact, is_subnormal
from .call import Call, Grid, Unchecked
from .score import Expected, Noise


def operand_roundoff(x: Tensor, kind: str = "matmul") -> float:
    """The most that the job's settings let a library take off an operand, as a share of it."""
    if x.dtype == torch.float16 and torch.version.hip:
        return 2.0**-7  # an MI200 goes through bf16 in the backward pass
    if x.dtype != torch.float32:
        return 0.0
    if not x.is_cpu and os.environ.get("NVIDIA_TF32_OVERRIDE") == "1":
        return 2.0**-10
    gpu = torch.backends.cuda if kind == "matmul" else torch.backends.cudnn
    if hasattr(torch.backends, "fp32_precision"):
        setting = getattr(torch.backends.mkldnn if x.is_cpu else gpu, kind).fp32_precision
    elif kind == "matmul":  # before PyTorch 2.9
        setting = {"high": "tf32", "medium": "bf16"}.get(torch.get_float32_matmul_precision())
    else:
        setting = "tf32" if gpu.allow_tf32 and not x.is_cpu else "ieee"
    return {"tf32": 2.0**-10, "bf16": 2.0**-7}.get(setting, 0.0)


def sum_roundoff(terms: int) -> float:
    """Matrix units truncate their fp32 sums after every few terms."""
    return 2.0**-24 * (terms / 8 + 2 * math.sqrt(terms))


def library_noise(squares: Tensor, terms: int, results: int, dtype: torch.dtype, of_operands: float) -> Noise:
    """`squares` is each result's own square plus those of its terms. A partial sum's is about half of that."""
    of_sum = sum_roundoff(terms)
    # A sum is split only as far as it takes to fill the device, and its parts may be added in the result's type.
    splits = max(8, min(terms / 64, 64, 2**25 / results))
    if dtype == torch.float16 and getattr(torch.backends.cuda.matmul, "allow_fp16_accumulation", False):
        splits += terms / 8
    of_parts = ROUNDOFF[dtype] ** 2 / 3 * (splits / 2 + 1)
    variance = squares * (of_sum**2 + 2 * of_operands**2) + (squares + 2 * torch.finfo(dtype).tiny ** 2) * of_parts
    variance.masked_fill_(4 * squares.sqrt() > torch.finfo(dtype).max, math.inf)  # a part may overflow
    return Noise(variance, bias=of_sum + 2 * of_operands + ROUNDOFF[dtype])


def multiply(a: Tensor, b: Tensor) -> Tensor:
    """Matrices or batches of them, by the form of GEMM that jobs use least."""
    if a.dim() == 2:
        return multiply(a[None], b[None])[0]
    return exact(torch.baddbmm, a.new_zeros(()), a, b, beta=0)


def flushed(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor | float:
    """What a product can lose if subnormal operands are read as zero. Only in fp16 are they large enough to matter."""
    if dtype != torch.float16:
        return 0.0
    a, b = a.abs(), b.abs()
    return multiply(a * is_subnormal(a, dtype), b) + multiply(a, b * is_subnormal(b, dtype))


def _product(call: Call, a: Tensor, b: Tensor, start: Tensor | None = None, share: int = 1) -> Expected:
    """Of matrices or batches of them, within one of `share` equal parts of the budget."""
    terms, shape = a.shape[-1], [*a.shape[:-1], b.shape[-1]]
    # It is the operands that cost, if the sum is long.
    budget = min(2 * call.budget if call.is_first else call.budget / 4, max(256, (32 * call.budget / terms) ** 2))
    grid = call.grid(shape, budget=int(budget / share))
    step = min(max(64, math.ceil(terms / 8)), 4096)
    value = squares = partial = lost = Bounded.of(0).value
    for first in range(0, terms, step):
        left, right = a[..., first : first + step], b[..., first : first + step, :]
        left = Grid(left.shape, [*grid.picks[:-1], None]).take(left)
        right = Grid(right.shape, [*grid.picks[:-2], None, grid.picks[-1]]).take(right)
        # Where the terms drift, partial sums outgrow both the terms and the total.
        partial = partial.addcmul(value, value, value=step / terms)
        value = exact(torch.add, value, multiply(left, right))
        lost = lost + flushed(left, right, a.dtype)
        squares = squares + multiply(left.mul_(left), right.mul_(right))
    alpha, beta = float(call.args.get("alpha", 1)), float(call.args.get("beta", 1))
    value, squares = exact(torch.mul, value, alpha), squares.maximum(partial) * alpha**2
    if start is not None and beta != 0:
        added = exact(torch.mul, grid.take(start), beta)
        value, squares = exact(torch.add, value, added), squares + added * added
    noise = library_noise(squares + value * value, terms, math.prod(shape), a.dtype, operand_roundoff(a))
    return Expected(grid, Bounded(value, lost * abs(alpha)), noise=noise)


def check_product(call: Call) -> Iterator[Expected]:
    *start, a, b = (x for x in call.args.values() if isinstance(x, Tensor))
    if b.dim() == 1:
        a, b, start = torch.atleast_2d(a), b[:, None], [x.unsqueeze(-1) for x in start]
    yield _product(call, a, b, *start)


def check_grouped_product(call: Call) -> Iterator[Expected]:
    """The offsets divide the rows, the columns or the terms: whichever only the plain matrices have."""
    a, b, offsets = call.args["self"], call.args["mat2"], call.args["offs"]
    if call.args["bias"] is not None:
        raise Unchecked
    if offsets is None:
        yield _product(call, a, b)
        return
    edges = [0, *offsets.tolist()]
    used = [group for group in range(len(offsets)) if edges[group] < edges[group + 1]]
    chosen = call.grid([len(used)], budget=8 if call.is_first else 4).along(0).tolist()
    for group in (used[each] for each in chosen):
        part, shape = slice(edges[group], edges[group + 1]), [a.shape[-2], b.shape[-1]]
        if b.dim() == 3:
            left, right, origin = a[part], b[group], [part.start, 0]
        elif a.dim() == 3:
            left, right, origin = a[group], b[:, part], [0, part.start]
        else:
            left, right, origin, shape = a[:, part], b[part], [group, 0, 0], [len(offsets), *shape]
        expected = _product(call, left, right, None, 2)
        expected.grid = expected.grid.within(shape, origin)
        yield expected
