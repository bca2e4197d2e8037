"""One run of an operator: what to expect before it, and the verdict after it."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from typing import Any

import torch
from torch import Tensor

from .call import Call, Unchecked
from .catalogue import base_name, find_check
from .ledger import Ledger, unravel
from .score import Expected


def _flatten(x: Any) -> list[Any]:
    return [leaf for each in x for leaf in _flatten(each)] if isinstance(x, list | tuple) else [x]


def _tensors(args: dict[str, Any]) -> list[Tensor]:
    return [x for x in _flatten(list(args.values())) if isinstance(x, Tensor)]


def _holds_floats(x: Any) -> bool:
    return isinstance(x, Tensor) and (x.is_floating_point() or x.is_complex()) and x.numel() > 0 and not x.is_meta


def _first_not_finite(x: Tensor) -> list[int]:
    if _holds_floats(x) and not math.isfinite(x.sum().item()):
        for element in (x.argmax(), x.argmin()):
            index = unravel(int(element), x.shape)
            if not math.isfinite(x[tuple(index)].item()):
                return index
    return []


class Inspection:
    def __init__(self, operator: Any, args: Any, kwargs: dict[str, Any], meetings: Counter[object]) -> None:
        """`meetings` counts the calls of each kind so far."""
        self._operator, self._check, self._meetings = operator, find_check(operator), meetings
        schema = operator._schema.arguments
        given = dict(zip((each.name for each in schema), args, strict=False)) | kwargs
        self._args = {each.name: given.get(each.name, each.default_value) for each in schema if not each.is_out}
        self._written = _flatten(
            [given.get(each.name) for each in schema if each.alias_info and each.alias_info.is_write]
        )
        self._calls: list[Call] = []
        self._expected: list[Expected] = []
        self._is_covered = False

    def before(self) -> None:
        if any(map(_holds_floats, _tensors(self._args))):
            self._expect_all()

    def after(self, result: Any, ledger: Ledger) -> None:
        name, outputs = self._operator._schema.name, self._written if result is None else _flatten(result)
        is_random = torch.Tag.nondeterministic_seeded in self._operator.tags and not any(
            isinstance(x, Tensor) and x.is_meta for x in outputs
        )
        if not is_random and not any(map(_holds_floats, [*outputs, *self._written])):
            return
        is_judged = False
        try:
            if not self._written and not any(map(_holds_floats, _tensors(self._args))):
                self._expect_all()  # only now is it known that integers give floats
            # A NaN may lie outside the sample. If the inputs are intact, it can still be judged.
            is_repeatable = self._expected and self._is_covered and not self._written and len(self._calls) == 1
            if is_repeatable and (focus := _first_not_finite(outputs[0])):
                self._expect(dataclasses.replace(self._calls[0], focus=focus), 0)
            results = [(each, outputs[each.output]) for each in self._expected]
            ledger.judge(name, [(each, output) for each, output in results if _holds_floats(output)])
            is_judged = True
        finally:
            if not (is_judged and self._is_covered):
                ledger.unchecked.add(name)

    def _expect_all(self) -> None:
        if self._check is None:
            return
        if any(x.is_cuda for x in _tensors(self._args)) and torch.cuda.is_current_stream_capturing():
            return  # reading a tensor would spoil the graph
        self._calls = self._split()
        self._is_covered = True
        for place, call in enumerate(self._calls):
            self._expect(call, place)

    def _split(self) -> list[Call]:
        args, name = dict(self._args), base_name(self._operator)
        if not isinstance(args.get("self"), list) and "_foreach_" not in self._operator.name():
            return [Call(self._operator, name, args)]
        addresses = [x.data_ptr() for x in self._written if _holds_floats(x)]
        if len(set(addresses)) < len(addresses):
            raise Unchecked  # a tensor is updated twice
        if isinstance(args.get("scalars"), Tensor):
            args["scalars"] = args["scalars"].tolist()
        lists = {key: x for key, x in args.items() if isinstance(x, list) and x}
        places = zip(*lists.values(), strict=True)
        return [Call(self._operator, name, args | dict(zip(lists, place, strict=True))) for place in places]

    def _expect(self, call: Call, place: int) -> None:
        """What a check has found still counts if it gives up later, for whatever reason."""
        try:
            tensors = _tensors(call.args)
            if not self._check or any(x.is_complex() or x.layout != torch.strided or x.is_nested for x in tensors):
                raise Unchecked
            if call.name != "cat" and any(x.numel() == 0 for x in tensors[:2]):
                return
            # Libraries choose kernels by type, layout and rough size.
            kind = (
                call.operator,
                *((x.dtype, x.stride()[-1:] == (1,), *map(int.bit_length, x.shape)) for x in tensors),
            )
            call.seed = self._meetings[kind]
            self._meetings[kind] += 1
            for expected in self._check(call):
                expected.output = expected.output * len(self._calls) + place
                self._expected.append(expected)
        except Exception:
            self._is_covered = False
