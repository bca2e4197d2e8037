"""Which check an operator gets. One that is not named here is reported as unchecked, since no limit is known for it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import attention, convolution, pointwise, products, replay, rows, sums
from .call import Call
from .score import Expected

Check = Callable[[Call], Iterator[Expected]]

_SDPA = "_scaled_dot_product_(flash_attention(_for_cpu)?|(efficient|cudnn)_attention|fused_attention_overrideable)"
_CHECKS: dict[str, Check] = {
    "|".join(pointwise.FORMULAS): pointwise.check_formula,
    "_fused_adamw?": pointwise.check_adam,
    "(add)?m[mv]|b(addb)?mm|dot": products.check_product,
    "_grouped_mm": products.check_grouped_product,
    "convolution": convolution.check_convolution,
    "convolution_backward": convolution.check_convolution_backward,
    _SDPA: attention.check_attention,
    _SDPA + "_backward": attention.check_attention_backward,
    "(_log|_safe)?_softmax": rows.check_softmax,
    "(_log)?_softmax_backward_data": rows.check_softmax_backward,
    "native_layer_norm|_fused_rms_norm": rows.check_norm,
    "(native_layer_norm|_fused_rms_norm)_backward": rows.check_norm_backward,
    "nll_loss_forward": rows.check_loss,
    "nll_loss_backward": rows.check_loss_backward,
    "sum|mean|norm|linalg_vector_norm": sums.check_reduction,
    "embedding": sums.check_embedding,
    "embedding_dense_backward": sums.check_embedding_backward,
    "index_add|scatter_add": sums.check_index_add,
    "index_put|_index_put_impl": sums.check_index_put,
    "where|masked_fill|abs|sgn|sign|floor|ceil|round|trunc|maximum|minimum|clamp(_min|_max)?|expm1|exp2|log(1p|2|10)"
    "|a?tan|atan2|(softplus|elu|mish|leaky_relu|hardtanh|hardswish|hardsigmoid|threshold)(_backward)?": (
        replay.check_pointwise
    ),
    "cat|stack|index|index_select|gather|tri[lu]|flip|roll|constant_pad_nd|(slice|select)_backward|a?max|a?min|topk"
    "|sort|max_pool[23]d_with_indices": replay.check_move,
    "cumsum|logsumexp|(var|std)(_mean)?|max_pool[23]d_with_indices_backward|(native_(batch|group)_norm|glu|mse_loss"
    "|smooth_l1_loss|(_adaptive_)?avg_pool[23]d)(_backward)?|binary_cross_entropy_with_logits": replay.check_whole,
}
# These allocate, view, fill or move, and compute nothing.
_IDLE = re.compile(
    r"(new_)?(empty|zeros|ones|full)(_like|_strided|_permuted)?|scalar_tensor|arange|eye|fill|zero|set|resize(_as)?"
    r"|_unsafe_view|_reshape_alias|unsafe_(split|chunk).*|lift_fresh.*|record_stream|_pin_memory|_efficientzerotensor"
    r"|(?!index_).*_copy|_chunk_cat|repeat|(slice|select|masked|diagonal|as_strided)_scatter|masked_select|index_(copy|fill)"
)
_IDLE_NAMESPACES = re.compile(r"_?c10d.*|_dtensor|fsdp|profiler|prim")


def base_name(operator: Any) -> str:
    return str(operator._schema.name).partition("::")[2].removeprefix("_foreach_").removesuffix("_")


def check_nothing(call: Call) -> Iterator[Expected]:
    return iter(())


@functools.cache
def find_check(operator: Any) -> Check | None:
    if _IDLE_NAMESPACES.fullmatch(operator.namespace):
        return check_nothing
    if operator.namespace != "aten":
        return None
    name, overload = base_name(operator), operator._overloadname
    if name == "div" and "mode" in overload:
        return replay.check_pointwise
    if name == "norm" and "_foreach_" not in operator.name():
        return None  # an old form, with other arguments
    for pattern, check in _CHECKS.items():
        if re.fullmatch(pattern, name):
            return check
    is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
    is_move = name == "scatter" and "reduce" not in overload
    return check_nothing if is_view or is_move or _IDLE.fullmatch(name) else None
