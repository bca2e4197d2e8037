"""Every fused form of scaled_dot_product_attention, for some heads, against one formula.

A sound kernel rounds, or truncates, the probabilities and the scores' gradients before it multiplies by them. It may
also round Q or K after scaling them. Each probability p thus has a relative error, and these are taken to have the
weight p (p + 1/16): independent, but for a part that they may share.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from .bounded import ROUNDOFF, Bounded, exact, on_host, replaced
from .call import Call, Grid, Unchecked, indices
from .products import flushed, multiply, operand_roundoff, sum_roundoff
from .score import Expected, Noise

SHARED_WEIGHT = 1 / 16
# A query whose mask is nowhere higher sees no key, and back ends differ on what it gets.
MASKED = -1e4


class Head:
    """One head of K and V in one sample, with the heads of Q that share it."""

    def __init__(self, call: Call, sample: int, head: int) -> None:
        self.call, self.args = call, call.args
        q, k = call.args["query"], call.args["key"]
        group = q.shape[1] // k.shape[1]
        self.sample, self.head, self.heads = sample, head, slice(head * group, (head + 1) * group)
        self.k, self.v = on_host(k[sample, head]), on_host(call.args["value"][sample, head])
        self.scale = q.shape[-1] ** -0.5 if call.args["scale"] is None else call.args["scale"]
        mask = call.args.get("attn_mask", call.args.get("attn_bias"))
        self.mask = None if mask is None else mask.expand(*q.shape[:3], len(self.k))[sample, self.heads]
        # In fp32, the sums, a fast exponential, and operands made of three TF32 numbers.
        self.roundoff = max(
            ROUNDOFF[q.dtype], operand_roundoff(q), 2.0**-18 + sum_roundoff(max(q.shape[2], len(self.k)))
        )
        self.queries = call.grid([group, q.shape[2], len(self.k)], [0, 2], 16 * call.budget).along(1)

    def rows(self, x: Tensor, queries: Tensor) -> Tensor:
        own = x[self.sample, self.heads]
        return Grid(own.shape, [None, queries, None]).take(own).flatten(0, 1)

    def relative_variance(self, q: Tensor) -> Tensor:
        """Of each query's probabilities, as a column."""
        return self.roundoff**2 * (1 + multiply(q * q, (self.k * self.k).amax(0)[:, None]) * self.scale**2)

    def probabilities(self, queries: Tensor, keys: Tensor, log_sum: Tensor | None = None) -> tuple[Tensor, ...]:
        """Also the variance of their relative errors, and the logarithm of their divisor: NaN if no key is seen."""
        q, k = self.rows(self.args["query"], queries), Grid(self.k.shape, [keys, None]).take(self.k)
        bias = q.new_zeros(len(q) // len(queries), len(queries), len(keys))
        if self.mask is not None:
            given = Grid(self.mask.shape, [None, queries, keys]).take(self.mask)
            bias = given.log() if self.mask.dtype == torch.bool else given
        if self.args["is_causal"]:
            bias = replaced(bias, keys > queries[:, None], -math.inf)
        bias = bias.flatten(0, 1)
        scores = exact(torch.add, bias, multiply(q, k.t()), alpha=self.scale)
        if log_sum is None:
            log_sum = exact(torch.amax, scores, 1, keepdim=True)
            total = exact(torch.sum, exact(torch.exp, exact(torch.sub, scores, log_sum)), 1, keepdim=True)
            log_sum = exact(torch.add, log_sum, exact(torch.log, total))
            log_sum = replaced(log_sum, bias.amax(1, True) <= MASKED, math.nan)
        relative = self.relative_variance(q) + (2.0**-22 * log_sum) ** 2
        if self.mask is not None:  # it too may be rounded after scaling
            relative = relative + (self.roundoff * bias.clamp_min(MASKED)) ** 2
        return exact(torch.exp, exact(torch.sub, scores, log_sum)), relative, log_sum

    def factors(self, queries: Tensor, keys: Tensor, log_sum: Tensor | None = None) -> tuple[Tensor, ...]:
        """The probabilities and the scores' gradients, each with its variances, and the divisors' logarithms."""
        p, relative, log_sum = self.probabilities(queries, keys, log_sum)
        grad, v = self.rows(self.args["grad_out"], queries), Grid(self.v.shape, [keys, None]).take(self.v)
        terms = exact(torch.mul, grad, self.rows(self.args["out"], queries))
        differences = exact(torch.sub, multiply(grad, v.t()), exact(torch.sum, terms, 1, keepdim=True))
        # Both sides of the difference may have been rounded, and the output's error comes from the values'.
        of_difference = self.roundoff**2 * (multiply(grad * grad, (v * v).t()) + (terms * terms).sum(1, True))
        weights = p * (p + SHARED_WEIGHT)
        variances = weights * (relative * differences * differences + of_difference) * self.scale**2
        ds = exact(torch.mul, exact(torch.mul, p, differences), self.scale)
        return p, weights * relative, ds, variances, log_sum

    def product(self, a: Tensor, variances: Tensor, b: Tensor) -> Tensor:
        """Its values, their variances and what flushing may lose, stacked."""
        value = multiply(a, b)
        lost = torch.zeros_like(value) + flushed(a, b, self.args["query"].dtype)
        return exact(torch.stack, [value, multiply(variances, b * b), lost])

    def expect(self, output: int, positions: Tensor, sums: Tensor) -> Expected:
        """Of a result like Q, K or V. It is biased by three truncations at most, and a row's errors may be alike."""
        like = self.args[("query", "key", "value")[output]]
        heads = indices(range(like.shape[1])[self.heads] if output == 0 else [self.head])
        value, variance, lost = sums.view(3, len(heads), len(positions), -1)
        grid = Grid([*like.shape[:3], value.shape[-1]], [indices([self.sample]), heads, positions, None])
        noise = Noise(variance + (2 * self.roundoff * value) ** 2, 3 * self.roundoff, sums.shape[1])
        return Expected(grid, Bounded(value, lost), output, noise)


def _heads(call: Call) -> Iterator[Head]:
    q, k = call.args["query"], call.args["key"]
    # The GPUs' flash attention has aligned its causal mask to either corner.
    is_ambiguous = call.args["is_causal"] and q.shape[2] != k.shape[2] and "flash" in call.name and not q.is_cpu
    if call.args["dropout_p"] or is_ambiguous or q.dim() != 4 or "q_descale" in call.args:
        raise Unchecked
    scores = q.shape[1] // k.shape[1] * q.shape[2] * k.shape[2]
    count = min(max(4 * call.budget // scores, 3), 8 if call.is_first else 3)
    chosen = call.grid([len(k) * k.shape[1]], budget=count).along(0).tolist()
    if len(call.focus) == 4:
        chosen = [call.focus[0] * k.shape[1] + call.focus[1] * k.shape[1] // q.shape[1]]
    return (Head(call, *divmod(each, k.shape[1])) for each in chosen)


def check_attention(call: Call) -> Iterator[Expected]:
    for head in _heads(call):
        p, relative, _ = head.probabilities(head.queries, indices(range(len(head.k))))
        yield head.expect(0, head.queries, head.product(p, p * (p + SHARED_WEIGHT) * relative, head.v))


def check_attention_backward(call: Call) -> Iterator[Expected]:
    call.args.setdefault("grad_out", call.args.get("grad_out_"))
    length = call.args["query"].shape[2]
    for head in _heads(call):
        keys = indices(range(len(head.k)))
        factors = head.factors(head.queries, keys)
        yield head.expect(0, head.queries, head.product(factors[2], factors[3], head.k))
        if len(head.queries) == length:
            sums = _key_sums(head, head.queries, factors)
        else:
            keys = call.grid([len(keys)], budget=32).along(0)
            sums = _long_key_sums(head, keys, factors[4])
        # Each query head's part may be rounded, and a key that is rounded after scaling shifts its scores alike.
        q = head.rows(call.args["query"], head.queries).unflatten(0, (-1, len(head.queries)))
        shared = head.relative_variance(q.mean(1))[:, None]
        for output, parts in enumerate(sums, 1):
            parts[1] += shared * parts[0] * parts[0]
            yield head.expect(output, keys, exact(torch.sum, parts, 1))
    if call.args.get("grad_input_mask", [False])[-1]:
        raise Unchecked  # the mask's gradient


def _key_sums(head: Head, queries: Tensor, factors: tuple[Tensor, ...]) -> list[Tensor]:
    """By head, what these queries add to the gradients of K and V. One that sees no key may add anything."""
    q, grad, out = (head.rows(head.args[name], queries) for name in ("query", "grad_out", "out"))
    # Unless no gradient reaches it.
    is_idle = factors[4].isnan() & ((grad == 0) & out.isfinite() & q.isfinite()).all(1, True)
    by_head = (-1, len(queries))
    p, p_variances, ds, ds_variances = (replaced(x, is_idle, 0).unflatten(0, by_head).mT for x in factors[:4])
    q, grad = q.unflatten(0, by_head), grad.unflatten(0, by_head)
    return [head.product(ds, ds_variances, q), head.product(p, p_variances, grad)]


def _long_key_sums(head: Head, keys: Tensor, known_log_sum: Tensor) -> list[Tensor]:
    """A few keys, against every query. The divisors are those that the kernel stored, if they mean what ours do."""
    q = head.args["query"]
    stored = head.args["logsumexp"].reshape(*q.shape[:2], -1, 1)
    if ((head.rows(stored, head.queries) - known_log_sum).abs() > 0.01 * (known_log_sum.abs() + 1)).any():
        raise Unchecked
    sums = [Bounded.of(0).value] * 2
    for queries in indices(range(q.shape[2])).split(512):
        log_sum = head.rows(stored, queries)
        if head.mask is not None:
            highest = on_host(head.mask[:, int(queries[0]) : int(queries[-1]) + 1].amax(2)).view(-1, 1)
            log_sum = replaced(log_sum, (highest <= MASKED) | (log_sum <= MASKED), math.nan)
        parts = _key_sums(head, queries, head.factors(queries, keys, log_sum))
        sums = [exact(torch.add, total, part) for total, part in zip(sums, parts, strict=True)]
    return sums
