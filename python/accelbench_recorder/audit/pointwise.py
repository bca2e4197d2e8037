"""Operators that work element by element, and the fused Adam.

A formula takes the operator's arguments in the schema's order, after `low`. That marks where some kernel of PyTorch's
rounds to the tensors' own type, and does not stay in fp32.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from .bounded import Bounded, exact, without_subnormals
from .call import Call, Grid
from .score import Expected


def _sigmoid(x: Bounded) -> Bounded:
    return 1 / ((-x).exp() + 1)


def _silu_slope(x: Bounded) -> Bounded:
    sigmoid = _sigmoid(x)
    return sigmoid * (x * (1 - sigmoid) + 1)


def _gelu_gate(x: Bounded, approximate: str) -> Bounded:
    if approximate == "tanh":
        return (((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).through(torch.tanh) + 1) * 0.5
    return ((x * math.sqrt(0.5)).through(torch.erf) + 1) * 0.5


def _gelu_slope(x: Bounded, approximate: str) -> Bounded:
    gate = _gelu_gate(x, approximate)
    if approximate == "tanh":
        return gate + x * gate * (1 - gate) * (x * x * (3 * 0.044715) + 1) * math.sqrt(8 / math.pi)
    return gate + x * (x * x * -0.5).exp() / math.sqrt(2 * math.pi)


def _scaled(low: Callable[[Bounded], Bounded], x: Bounded, alpha: Bounded | None) -> Bounded:
    return x if alpha is None or alpha.value == 1 else low(x * alpha)


def _power(low: Callable[[Bounded], Bounded], x: Bounded, exponent: Bounded) -> Bounded:
    """These three are made of two operations."""
    is_composed = exponent.value.numel() == 1 and exponent.value.item() in (3, -2, -0.5)
    return low(x**exponent) if is_composed else x**exponent


FORMULAS: dict[str, Callable[..., Bounded]] = {
    "_to_copy": lambda low, x, *options: x,
    "clone": lambda low, x, *options: x,
    "copy": lambda low, old, x, *options: x,
    "neg": lambda low, x: -x,
    "add": lambda low, x, y, alpha=None: x + _scaled(low, y, alpha),
    "sub": lambda low, x, y, alpha=None: x - _scaled(low, y, alpha),
    "rsub": lambda low, x, y, alpha=None: y - _scaled(low, x, alpha),
    "mul": lambda low, x, y: x * y,
    "div": lambda low, x, y, rounding_mode=None: x / y,
    "addcmul": lambda low, x, y, z, value: x + y * z * value,
    "addcdiv": lambda low, x, y, z, value: x + y / z * value,
    # Kernels start from either end.
    "lerp": lambda low, x, y, weight: y - (y - x) + (y - x) * weight,
    "reciprocal": lambda low, x: 1 / x,
    "sqrt": lambda low, x: x.sqrt(),
    "rsqrt": lambda low, x: 1 / low(x.sqrt()),
    "pow": _power,
    "exp": lambda low, x: x.exp(),
    "log": lambda low, x: x.log(),
    "sin": lambda low, x: x.through(torch.sin),
    "cos": lambda low, x: x.through(torch.cos),
    "erf": lambda low, x: x.through(torch.erf),
    "tanh": lambda low, x: x.through(torch.tanh),
    "tanh_backward": lambda low, grad, y: grad * low(1 - low(y * y)),
    "sigmoid": lambda low, x: _sigmoid(x),
    "sigmoid_backward": lambda low, grad, y: low(grad * low(1 - y)) * y,
    "relu": lambda low, x: x.maximum(Bounded.of(0)),
    "silu": lambda low, x: x * _sigmoid(x),
    "silu_backward": lambda low, grad, x: grad * _silu_slope(x),
    "gelu": lambda low, x, approximate: x * _gelu_gate(x, approximate),
    "gelu_backward": lambda low, grad, x, approximate: grad * _gelu_slope(x, approximate),
    "native_dropout_backward": lambda low, grad, mask, scale: grad * mask * scale,
    "_amp_foreach_non_finite_check_and_unscale": lambda low, x, found_inf, factor: x * factor,
}


def operands(call: Call) -> tuple[Grid, torch.dtype]:
    """Also the type that they are converted to, which a tensor without dimensions does not widen."""
    tensors = [x for x in call.args.values() if isinstance(x, Tensor)]
    floats = [x for x in tensors if x.is_floating_point()]
    types = [x.dtype for x in floats if x.dim()] or [x.dtype for x in floats] or [torch.get_default_dtype()]
    shapes = {x.shape for x in tensors}
    shape = shapes.pop() if len(shapes) == 1 else torch.broadcast_tensors(*tensors)[0].shape
    return call.grid(shape), functools.reduce(torch.promote_types, types)


def _load(x: Any, grid: Grid, dtype: torch.dtype) -> Any:
    if not isinstance(x, Tensor):
        return Bounded.of(x, dtype) if isinstance(x, int | float) else x
    value = without_subnormals(grid.take(x))
    return Bounded(value, 0.0 if x.dtype == dtype else exact(torch.sub, value, value.to(dtype).double()).abs())


def check_formula(call: Call) -> Iterator[Expected]:
    if call.args.get("non_blocking"):
        return  # the data may still be on its way
    grid, dtype = operands(call)
    result = FORMULAS[call.name](lambda x: x.stored(dtype), *(_load(x, grid, dtype) for x in call.args.values()))
    yield Expected(grid, result)


def check_adam(call: Call) -> Iterator[Expected]:
    """Its outputs are the weights, the gradients and the moments."""
    grid, dtype = call.grid(call.args["self"].shape), call.args["self"].dtype
    args = {name: _load(x, grid, x.dtype if isinstance(x, Tensor) else torch.float32) for name, x in call.args.items()}
    weight, grad, rate, steps = args["self"], args["grads"], args["lr"], args["state_steps"]
    if args["found_inf"] is not None and args["found_inf"].value == 1:
        yield Expected(grid, weight)
        return
    if args["grad_scale"] is not None:
        grad = (grad / args["grad_scale"]).stored(dtype)
    if call.args["maximize"]:
        grad = -grad
    if call.name == "_fused_adamw":
        weight = (weight * (1 - rate * args["weight_decay"])).stored(dtype)
    else:
        grad = grad + weight * args["weight_decay"]
    mean = args["exp_avgs"] * args["beta1"] + grad * (1 - args["beta1"])
    square = args["exp_avg_sqs"] * args["beta2"] + grad * grad * (1 - args["beta2"])
    yield Expected(grid, mean, 2)
    yield Expected(grid, square, 3)
    if call.args["amsgrad"]:
        square = square.maximum(args["max_exp_avg_sqs"])
        yield Expected(grid, square, 4)
    size = (square.stored(dtype) / (1 - args["beta2"] ** steps)).sqrt() + args["eps"]
    yield Expected(grid, weight - rate / (1 - args["beta1"] ** steps) * mean.stored(dtype) / size)
