"""The dispatch mode: works out what to expect, lets the operator run once, and keeps the scores."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode

from .call import Call, Unchecked
from .catalogue import Check, base_name, check_nothing, find_check
from .score import Expected, score


def _tensors(x: Any) -> list[Tensor]:
    return [each for each in _flatten(x) if isinstance(each, Tensor)]


def _flatten(x: Any) -> list[Any]:
    return [leaf for each in x for leaf in _flatten(each)] if isinstance(x, list | tuple) else [x]


def _is_real(x: Any) -> bool:
    return isinstance(x, Tensor) and (x.is_floating_point() or x.is_complex()) and x.numel() > 0 and not x.is_meta


def _calls(operator: Any, given: dict[str, Any]) -> list[Call]:
    name = base_name(operator)
    args = {
        each.name: given.get(each.name, each.default_value) for each in operator._schema.arguments if not each.is_out
    }
    if not isinstance(args.get("self"), list) and "_foreach_" not in operator.name():
        return [Call(operator, name, args)]
    if isinstance(args.get("scalars"), Tensor):
        args["scalars"] = args["scalars"].tolist()
    lists = {key: x for key, x in args.items() if isinstance(x, list) and x}
    places = zip(*lists.values(), strict=True)
    return [Call(operator, name, args | dict(zip(lists, place, strict=True))) for place in places]


def _first_not_finite(x: Tensor) -> list[int]:
    if not math.isfinite(x.sum().item()):
        for element in (x.argmax(), x.argmin()):
            index = [int(each) for each in torch.unravel_index(element.cpu(), x.shape)]
            if not math.isfinite(x[tuple(index)].item()):
                return index
    return []


class OperatorAudit(TorchDispatchMode):  # type: ignore[misc]
    """Audits the operators that run inside it. `place` gives the module and direction of the one now running."""

    supports_higher_order_operators = True

    def __init__(self, place: Callable[[], tuple[str, str]]) -> None:
        super().__init__()
        self._place = place
        self._lock = threading.RLock()  # autograd has a thread for each device
        self._kernels: dict[str, dict[str, Any]] = {}
        self._first_failure: dict[str, Any] | None = None
        self._unchecked: set[str] = set()
        self._meetings: dict[object, int] = {}
        self._seconds = 0.0

    def report(self) -> dict[str, Any]:
        with self._lock:
            return {
                "kernels": [dict(kernel) for _, kernel in sorted(self._kernels.items())],
                "first_failure": self._first_failure and dict(self._first_failure),
                "unchecked": sorted(self._unchecked),
                "float64_seconds": self._seconds,
            }

    def __torch_dispatch__(self, operator: Any, types: Sequence[type], args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if FakeTensor in types or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE):
            return operator(*args, **kwargs)
        if isinstance(operator, torch._ops.HigherOrderOperator):
            with self._lock:
                self._unchecked.add(f"{operator.namespace}::{operator.name()}")
            return operator(*args, **kwargs)
        if any(each.__torch_dispatch__ is not Tensor.__torch_dispatch__ for each in types):  # type: ignore[attr-defined]
            return NotImplemented
        check, schema = find_check(operator), operator._schema
        if check is check_nothing:
            return operator(*args, **kwargs)

        given = dict(zip((each.name for each in schema.arguments), args, strict=False)) | kwargs
        inputs = _tensors(list(given.values()))
        calls: list[Call] = []
        expected: list[Expected] = []
        is_covered = False
        with self._working():
            if check and not any(x.is_meta for x in inputs):
                calls = _calls(operator, given)
                self._expect(check, calls, expected)
                is_covered = True
        result = operator(*args, **kwargs)
        with self._working():
            written = [
                given.get(each.name) for each in schema.arguments if each.alias_info and each.alias_info.is_write
            ]
            outputs = _flatten(written if result is None else result)
            if any(map(_is_real, [*outputs, *_flatten(written)])) or torch.Tag.nondeterministic_seeded in operator.tags:
                was_known = schema.name in self._unchecked
                self._unchecked.add(schema.name)
                # A NaN may lie outside the sample. If the inputs are intact, it can still be judged.
                if check and expected and is_covered and not written and len(calls) == 1:
                    if focus := _first_not_finite(outputs[0]) if _is_real(outputs[0]) else []:
                        expected += check(dataclasses.replace(calls[0], is_first=False, focus=focus))
                self._judge(schema.name, expected, outputs)
                if (is_covered or any(x.is_meta for x in inputs)) and not was_known:
                    self._unchecked.remove(schema.name)
        return result

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        """Hides the audit's own operators from autocast and from other modes, and its errors from the job."""
        with self._lock, torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch._C._DisableAutocast():
            start = time.perf_counter()
            with contextlib.suppress(Exception), torch.no_grad():
                yield
            self._seconds += time.perf_counter() - start

    def _expect(self, check: Check, calls: list[Call], expected: list[Expected]) -> None:
        """Appends, so that what a check has found still counts if it gives up later."""
        for place, call in enumerate(calls):
            tensors = _tensors(list(call.args.values()))
            if any(x.is_complex() or x.layout != torch.strided or x.is_nested for x in tensors):
                raise Unchecked
            if any(x.is_cuda for x in tensors) and torch.cuda.is_current_stream_capturing():
                raise Unchecked
            if not any(map(_is_real, tensors)) or any(x.numel() == 0 and x.dim() > 1 for x in tensors):
                continue
            # Libraries choose kernels by type, layout and rough size.
            kind = (
                call.operator,
                *((x.dtype, x.stride()[-1:] == (1,), *map(int.bit_length, x.shape)) for x in tensors),
            )
            call.seed = self._meetings[kind] = self._meetings.get(kind, -1) + 1
            call.is_first = call.seed == 0
            for each in check(call):
                each.output = each.output * len(calls) + place
                expected.append(each)

    def _judge(self, name: str, expected: list[Expected], outputs: list[Any]) -> None:
        scored = [(*score(each, outputs[each.output]), each) for each in expected if _is_real(outputs[each.output])]
        if not scored:
            return
        worst, element, where = max(scored, key=lambda each: each[0])
        kernel = self._kernels.setdefault(name, {"name": name, "checks": 0, "worst_score": 0.0})
        kernel.update(checks=kernel["checks"] + 1, worst_score=max(kernel["worst_score"], worst))
        if worst > 1 and self._first_failure is None:
            flat = 0
            for size, position in zip(where.grid.shape, where.grid.locate(element), strict=True):
                flat = flat * size + position
            index = []
            for size in reversed(outputs[where.output].shape):
                flat, position = divmod(flat, size)
                index.insert(0, position)
            self._first_failure = {"operation": name, "module": "", "direction": "", "tensor": f"output {where.output}"}
            self._first_failure.update(index=index, score=worst)
            self._first_failure["module"], self._first_failure["direction"] = self._place()
