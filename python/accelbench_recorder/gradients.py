"""The norm of each gradient before clipping. Where the job computes them to clip, they cost nothing."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .layout import Layout
from .tensors import is_distributed, local


class NormCatcher(TorchFunctionMode):  # type: ignore[misc]
    """Keeps the 2-norms that get_total_norm computes on its way, by the identity of their tensors."""

    def __init__(self) -> None:
        super().__init__()
        self.norms: dict[int, Tensor] = {}

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is torch._foreach_norm and args[1:] == (2,):
            self.norms.update(zip(map(id, args[0]), result, strict=True))
        elif func is torch.linalg.vector_norm and args[1:] == (2,):
            self.norms[id(args[0])] = result
        return result


class GradientNorms:
    """Of one step, by the indices of their weights."""

    def __init__(self, weights: dict[int, Tensor]) -> None:
        self.weights = weights
        self.norms: dict[int, Tensor] = {}
        self.total: Tensor | None = None  # the job's own, if it covers every gradient

    def unmeasured(self) -> dict[int, Tensor]:
        pairs = ((index, weight.grad) for index, weight in self.weights.items() if index not in self.norms)
        return {index: gradient for index, gradient in pairs if gradient is not None}

    def take(self, catcher: NormCatcher, total: Tensor) -> None:
        gradients = self.unmeasured()
        caught = {index: catcher.norms[id(one)] for index, one in gradients.items() if id(one) in catcher.norms}
        # The catcher also has the norm of the norms.
        is_whole = not self.norms and len(caught) == len(gradients) == len(catcher.norms) - 1
        if is_whole and not is_distributed(total):
            self.total = total.detach().clone()
        self.norms |= caught

    def measure(self, loss_scale: Tensor | None = None) -> None:
        """Computes those that are still missing."""
        gradients = self.unmeasured()
        plain = {index: one for index, one in gradients.items() if type(one) is Tensor and not one.is_sparse}
        found = {}
        if plain:
            wide = torch.float64 if any(one.dtype == torch.float64 for one in plain.values()) else torch.float32
            found = dict(zip(plain, torch._foreach_norm(list(plain.values()), 2, dtype=wide), strict=True))
        for index in sorted(gradients.keys() - plain.keys()):
            one = gradients[index].detach()
            found[index] = torch.linalg.vector_norm(one.coalesce().values() if one.is_sparse else one)
        self.norms |= found if loss_scale is None else {index: one / loss_scale for index, one in found.items()}

    def values(self, device: torch.device) -> dict[str, Tensor]:
        if not self.norms:
            return {}
        with torch.no_grad():
            norms = [local(norm) if is_distributed(norm) else norm for norm in self.norms.values()]
            values = {
                "norms": torch.stack(
                    [norm if norm.device == device else norm.to(device, non_blocking=True) for norm in norms]
                )
            }
        return values if self.total is None else values | {"total_norm": self.total}

    def shares(self, layout: Layout) -> dict[int, float]:
        """For each of values(), by its weight's index."""
        return {index: layout.share(norm) for index, norm in self.norms.items()}
