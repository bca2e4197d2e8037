"""The dispatch mode. It lets each operator run once, as it would have, and hides the audit's own work from the job."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode

from .catalogue import check_nothing, find_check
from .inspection import Inspection
from .ledger import Ledger


class OperatorAudit(TorchDispatchMode):  # type: ignore[misc]
    """Audits the operators that run inside it. `place` gives the module and direction of the one now running.

    It sees what reaches a device's kernels. An operator that is replaced above that level, at an autograd or composite
    key, shows only as the operators that its replacement calls. Enter it under the compiler's stance `force_eager`:
    PyTorch compiles nothing under a dispatch mode, which is an error with `fullgraph=True`.
    """

    supports_higher_order_operators = True

    def __init__(self, place: Callable[[], tuple[str, str]]) -> None:
        super().__init__()
        self._lock = threading.RLock()  # autograd has a thread for each device
        self._ledger = Ledger(place)
        self._meetings: Counter[object] = Counter()

    def report(self) -> dict[str, Any]:
        """An operator is in both `kernels` and `unchecked` if only some of its calls or results could be checked."""
        with self._lock:
            return self._ledger.report()

    def __torch_dispatch__(self, operator: Any, types: Sequence[Any], args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if FakeTensor in types or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE):
            return operator(*args, **kwargs)
        if isinstance(operator, torch._ops.HigherOrderOperator):
            with self._lock:
                self._ledger.unchecked.add(f"{operator.namespace}::{operator.name()}")
            return operator(*args, **kwargs)
        if any(each.__torch_dispatch__ is not Tensor.__torch_dispatch__ for each in types):
            return NotImplemented  # the subclass goes first, and its plain tensors come back here
        if find_check(operator) is check_nothing:
            return operator(*args, **kwargs)
        inspection = Inspection(operator, args, kwargs, self._meetings)
        with self._aside():
            inspection.before()
        result = operator(*args, **kwargs)
        with self._aside():
            inspection.after(result, self._ledger)
        return result

    @contextlib.contextmanager
    def _aside(self) -> Iterator[None]:
        """Out of reach of autocast and other modes. After an error, the inspection lists its operator as unchecked."""
        with self._lock, torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch._C._DisableAutocast():
            start = time.perf_counter()
            with contextlib.suppress(Exception), torch.no_grad():
                yield
            self._ledger.seconds += time.perf_counter() - start
