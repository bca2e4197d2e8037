"""The long tail: the CPU's own kernel in float64, through its `out=` form where it has one.

The limits come from how far the result moves when the inputs are disturbed by as much as a kernel's roundings.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .bounded import FUNCTION, ROUNDOFF, Bounded, exact, on_host, without_subnormals
from .call import FIRST_BUDGET, Call, Grid, Unchecked
from .pointwise import operands
from .score import Expected


@functools.cache
def _out_form(operator: Any, name: str) -> Any:
    wanted = [(each.name, str(each.type)) for each in operator._schema.arguments if not each.is_out]
    packet = getattr(torch.ops.aten, name)
    for form in (getattr(packet, overload) for overload in packet.overloads()):
        inputs = [(each.name, str(each.type)) for each in form._schema.arguments if not each.is_out]
        if inputs == wanted and len(inputs) < len(form._schema.arguments):
            return form
    return None


def _replay(call: Call, args: dict[str, Any]) -> list[Any]:
    args = {name: torch.float64 if isinstance(x, torch.dtype) else x for name, x in args.items()}
    # The norms' `out=` forms insist on results that a call may leave out.
    if "norm" not in call.name and (form := _out_form(call.operator, call.name)):
        names = [each.name for each in form._schema.arguments if each.is_out]
        types = {name: torch.int64 if name.endswith(("indices", "_values")) else torch.float64 for name in names}
        return list(
            tree_leaves(form(**args, **{name: torch.empty(0, dtype=types[name], device="cpu") for name in names}))
        )
    if "_foreach_" in call.operator.name():
        return [getattr(torch, call.name)(*args.values())]
    return list(tree_leaves(getattr(torch.ops.aten, call.name)(**args)))


def _convert(call: Call, convert: Callable[[Tensor], Tensor]) -> dict[str, Any]:
    return dict(tree_map_only(Tensor, lambda x: convert(x) if x.is_floating_point() else x.cpu(), call.args))


def _whole(x: Tensor) -> Grid:
    return Grid(x.shape, [None] * x.dim())


def _size(call: Call) -> int:
    return sum(x.numel() for x in tree_leaves(call.args) if isinstance(x, Tensor))


def check_pointwise(call: Call) -> Iterator[Expected]:
    """Each input is moved both ways in turn, which also excuses a result next to a jump."""
    grid, dtype = operands(call)
    step = 2 * ROUNDOFF[dtype] + FUNCTION
    args = dict(call.args)
    for name, x in args.items():
        if isinstance(x, Tensor):
            args[name] = grid.take(x).bool() if name in ("mask", "condition") else without_subnormals(grid.take(x))
    if call.name == "masked_fill" and isinstance(args["value"], Tensor):
        args["value"] = args["value"].reshape(())
    value = _replay(call, args)[0]
    sizes = value.abs()
    error = step * sizes
    if call.name not in ("where", "masked_fill"):
        error += FUNCTION * sizes.nan_to_num(0, 0).max()  # a formula may cancel within itself
    for name, x in args.items():
        if isinstance(x, Tensor) and x.is_floating_point():
            up, down = (_replay(call, {**args, name: exact(torch.mul, x, 1 + each)})[0] for each in (step, -step))
            error += exact(torch.sub, up, value).abs().maximum(exact(torch.sub, down, value).abs())
    yield Expected(grid, Bounded(value, error))


def check_move(call: Call) -> Iterator[Expected]:
    """Values are copied or chosen, and not computed. Indices are not compared, so a tie is no fault."""
    # The result's size is not known yet, but an index repeats at most a whole slice.
    index = [x.numel() for x in tree_leaves(call.args) if isinstance(x, Tensor) and not x.is_floating_point()]
    x = next(x for x in tree_leaves(call.args) if isinstance(x, Tensor))
    repeated = max(index, default=0) * (1 if call.name == "gather" else x.numel() // max(min(x.shape, default=1), 1))
    declared = torch.Size(call.args.get("input_sizes") or ()).numel()
    if max(_size(call), repeated, declared) <= 4 * call.budget and call.args.get("sorted", True):
        value = _replay(call, _convert(call, on_host))[0]
        yield Expected(_whole(value), Bounded(value))


def check_whole(call: Call) -> Iterator[Expected]:
    """One limit for all of a result, so only a coarse fault shows."""
    if not call.affords(2 * _size(call)):
        return
    floats = [x for x in tree_leaves(call.args) if isinstance(x, Tensor) and x.is_floating_point()]
    if call.name == "cumsum" and (call.args["dtype"] or floats[0].dtype).itemsize < 4:
        raise Unchecked  # a GPU keeps the running total in that type
    if floats[0].dtype == torch.float16:
        raise Unchecked  # a term or a sum may overflow where the result does not
    values = _replay(call, _convert(call, on_host))
    # As for one sum of all the terms that a result can have.
    terms = max(*(floats[0].shape or [1]), floats[0].numel() // max(min(x.numel() for x in values if x is not None), 1))
    step = max(ROUNDOFF[x.dtype] for x in floats) + FUNCTION + min(terms, FIRST_BUDGET) * 2.0**-26
    generator = torch.Generator().manual_seed(0)

    def disturb(x: Tensor) -> Tensor:
        factors = torch.empty(x.shape, dtype=torch.float64, device="cpu").uniform_(
            1 - step, 1 + step, generator=generator
        )
        return exact(torch.mul, on_host(x), factors)

    others = [_replay(call, _convert(call, disturb)) for _ in range(3)]
    for output, value in enumerate(values):
        # Out of training, back ends differ on what a batch norm's statistics hold.
        if value is not None and value.is_floating_point() and value.numel() and call.args.get("training", not output):
            moved = sum(exact(torch.sub, other[output], value).abs().max() for other in others)
            yield Expected(_whole(value), Bounded(value, 4 * (moved + step * value.abs().max())), output)
