"""The scores so far."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from .score import Expected, score


def unravel(element: int, shape: Sequence[int]) -> list[int]:
    index: list[int] = []
    for size in reversed(shape):
        element, position = divmod(element, size)
        index.insert(0, position)
    return index


def _index_in(output: Tensor, expected: Expected, element: int) -> list[int]:
    """The grid may see the output in another shape."""
    grid, flat = expected.grid, 0
    picks = [grid.along(dim) for dim in range(len(grid.shape))]
    for size, picked, position in zip(grid.shape, picks, unravel(element, list(map(len, picks))), strict=True):
        flat = flat * size + int(picked[position])
    return unravel(flat, output.shape)


class Ledger:
    def __init__(self, place: Callable[[], tuple[str, str]]) -> None:
        self._place = place
        self._kernels: dict[str, dict[str, Any]] = {}
        self._first_failure: dict[str, Any] | None = None
        self.unchecked: set[str] = set()
        self.seconds = 0.0

    def judge(self, name: str, results: Sequence[tuple[Expected, Tensor]]) -> None:
        """All the results of one call."""
        if not results:
            return
        scores = ((*score(expected, output), expected, output) for expected, output in results)
        worst, element, expected, output = max(scores, key=lambda each: each[0])
        kernel = self._kernels.setdefault(name, {"name": name, "checks": 0, "worst_score": 0.0})
        kernel.update(checks=kernel["checks"] + 1, worst_score=max(kernel["worst_score"], worst))
        if worst > 1 and self._first_failure is None:
            self._first_failure = failure = {
                "operation": name,
                "module": "",
                "direction": "",
                "tensor": f"output {expected.output}",
                "index": _index_in(output, expected, element),
                "score": worst,
            }
            failure["module"], failure["direction"] = self._place()  # the failure stands even if this raises

    def report(self) -> dict[str, Any]:
        return {
            "kernels": [dict(kernel) for _, kernel in sorted(self._kernels.items())],
            "first_failure": self._first_failure and dict(self._first_failure),
            "unchecked": sorted(self.unchecked),
            "float64_seconds": self.seconds,
        }
