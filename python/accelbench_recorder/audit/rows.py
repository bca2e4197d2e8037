"""Softmax, the norms and the loss, whose results each depend on a whole row."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor

from .bounded import Bounded, exact, on_host, replaced
from .call import Call, Grid, indices
from .score import Expected

NO_REDUCTION, MEAN = 0, 1


def check_softmax(call: Call) -> Iterator[Expected]:
    x = call.args["self"]
    dims = [call.args["dim"] % x.dim()]
    grid = call.grid(x.shape, dims)
    rows = Bounded(grid.take(x))
    if call.args.get("dtype") not in (None, x.dtype):
        rows = rows.stored(call.args["dtype"])
    shifted = rows - Bounded(exact(torch.amax, rows.value, dims, keepdim=True))
    powers = shifted.exp()
    if call.name != "_log_softmax":
        # Across rows, the CPU keeps the powers in the output.
        is_across = x.is_cpu and dims != [x.dim() - 1]
        yield Expected(grid, (powers.stored(x.dtype) if is_across else powers) / powers.sum(dims))
    elif x.is_cpu:  # its kernel keeps the sum and its logarithm in the input's type
        yield Expected(grid, shifted.stored(x.dtype) - powers.sum(dims).stored(x.dtype).log().stored(x.dtype))
    else:
        yield Expected(grid, shifted - powers.sum(dims).log())


def check_softmax_backward(call: Call) -> Iterator[Expected]:
    output = call.args["output"]
    dims = [call.args["dim"] % output.dim()]
    grid = call.grid(output.shape, dims)
    grad, y = Bounded(grid.take(call.args["grad_output"])), Bounded(grid.take(output))
    if call.name == "_log_softmax_backward_data":
        yield Expected(grid, grad - y.exp() * grad.sum(dims))
    else:
        products = (grad * y).stored(output.dtype)  # as a GPU does, in a kernel of its own
        yield Expected(grid, products - y * products.sum(dims))


def _split_dims(call: Call) -> tuple[Tensor, list[int], list[int], list[int]]:
    """A norm's input, the dimensions of its rows and within them, and the shape of its statistics."""
    x = call.args["input"]
    first = x.dim() - len(call.args["normalized_shape"])
    return x, list(range(first)), list(range(first, x.dim())), [*x.shape[:first], *[1] * (x.dim() - first)]


def _take(grid: Grid, x: Tensor | None, otherwise: float = 0) -> Bounded:
    return Bounded.of(otherwise) if x is None else Bounded(grid.take(x))


def check_norm(call: Call) -> Iterator[Expected]:
    x, _, dims, of_rows = _split_dims(call)
    grid = call.grid(x.shape, dims)
    rows, statistics = _take(grid, x), Grid(of_rows, grid.picks)
    is_centred = call.name == "native_layer_norm"
    if is_centred:
        mean = rows.mean(dims)
        yield Expected(statistics, mean, 1)
        rows = rows - mean
    # The default has been the epsilon of fp32 and of the input's type.
    eps = call.args["eps"] if call.args["eps"] is not None else Bounded(Bounded.of(0).value, torch.finfo(x.dtype).eps)
    scale = 1 / ((rows * rows).mean(dims) + eps).sqrt()
    yield Expected(grid, rows * scale * _take(grid, call.args["weight"], 1) + _take(grid, call.args.get("bias")))
    yield Expected(statistics, scale, 2 if is_centred else 1)


def check_norm_backward(call: Call) -> Iterator[Expected]:
    """Kernels multiply out x - mean, so the formulas do too, and bear the same cancellation."""
    x, row_dims, dims, of_rows = _split_dims(call)
    args, is_centred = call.args, "mean" in call.args

    def load(grid: Grid) -> tuple[Bounded, ...]:
        mean = args["mean"].reshape(of_rows) if is_centred else None
        return tuple(_take(grid, each) for each in (args["grad_out"], x, mean, args["rstd"].reshape(of_rows)))

    if args["output_mask"][0]:
        grid = call.grid(x.shape, dims)
        grad, rows, mean, scale = load(grid)
        grad = grad * _take(grid, args["weight"], 1)
        shift = grad.mean(dims) if is_centred else Bounded.of(0)
        slope = ((grad * rows).mean(dims) - mean * shift) * scale * scale
        yield Expected(grid, (grad - shift - (rows * slope - mean * slope)) * scale)
    if row_dims and any(args["output_mask"][1:]):
        grid = call.grid(x.shape, row_dims)
        grad, rows, mean, scale = load(grid)
        columns = Grid([1] * len(row_dims) + list(args["normalized_shape"]), grid.picks)
        # The CPU adds each row in the input's type. A GPU rounds each block's sum to it, if the rows are very many.
        parts = args["rstd"].numel() if x.is_cpu else int(args["rstd"].numel() > 2**16)
        for output, terms in enumerate((grad * (rows * scale - mean * scale), grad)[: 1 + is_centred], 1):
            if args["output_mask"][output]:
                yield Expected(columns, terms.sum(row_dims, parts, x.dtype), output)


def _targets(call: Call) -> tuple[Tensor, Tensor, Bounded]:
    """The loss's input as a matrix, each row's target and its weight."""
    x, weight, target = call.args["self"], call.args["weight"], call.args["target"].reshape(-1).cpu().long()
    counts = target != call.args["ignore_index"]
    target = target.where(counts, 0)
    weights = on_host(counts) if weight is None else replaced(Grid(weight.shape, [target]).take(weight), ~counts, 0)
    return x.reshape(-1, x.shape[-1]), target, Bounded(weights)


def check_loss(call: Call) -> Iterator[Expected]:
    x, target, weights = _targets(call)
    chosen = on_host(torch.gather(x, 1, target[:, None].to(x.device), out=x.new_empty(0)))[:, 0]
    losses = -Bounded(replaced(chosen, weights.value == 0, 0)) * weights
    if call.args["reduction"] == NO_REDUCTION:
        yield Expected(Grid([len(x)], [None]), losses)
        return
    # The CPU's kernel adds in the input's type, in a cascade of 16 terms to a level.
    parts = min(len(x), 4 * len(x).bit_length()) if x.is_cpu else 0
    total = losses.stored(x.dtype).sum([0], parts, x.dtype)
    count = weights.sum([0], 0 if call.args["weight"] is None else parts, x.dtype)
    yield Expected(Grid([1], [None]), total / count.stored(x.dtype) if call.args["reduction"] == MEAN else total)
    if call.args["reduction"] == MEAN:
        yield Expected(Grid([1], [None]), count, 1)


def check_loss_backward(call: Call) -> Iterator[Expected]:
    x, target, weights = _targets(call)
    some = call.grid(x.shape, budget=call.budget // 2)
    rows = some.along(0)
    columns = indices(sorted({*some.along(1).tolist(), *target[rows].tolist()}))
    of_rows = Grid([len(x), 1], [rows, None])
    grad = Bounded(of_rows.take(call.args["grad_output"].reshape(-1, 1)))
    if call.args["reduction"] == MEAN:
        grad = (grad / Bounded(on_host(call.args["total_weight"]))).stored(x.dtype)
    chosen = Bounded(replaced(of_rows.take(weights.value[:, None]), target[rows, None] != columns, 0))
    yield Expected(Grid(x.shape, [rows, columns]), -grad * chosen)
