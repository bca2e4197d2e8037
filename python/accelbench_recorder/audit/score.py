"""What a result should be, and how far it is from that as a share of what a sound kernel could do."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .bounded import ROUNDOFF, Bounded, exact
from .call import Grid

# An error of more standard deviations fails. By chance, one in 10^15 would be as large.
DEVIATIONS = 8
# The score of a value that is not finite and should be.
WORST_SCORE = 1e9
# A kernel may flush what is smaller to zero on the way.
NEGLIGIBLE = 2.0**-100


@dataclass
class Noise:
    """The errors of a vendor's library, which are only known to be random. They include the result's rounding."""

    variance: Tensor
    bias: float  # the share by which all results may be too large or too small
    independent: float = math.inf  # at most so many of the errors are


@dataclass
class Expected:
    """An element whose value or limit is not finite came from such an input, or has no one right answer."""

    grid: Grid
    result: Bounded  # before it is rounded to the output's type
    output: int = 0
    noise: Noise | None = None


def score(expected: Expected, output: Tensor) -> tuple[float, int]:
    """Also returns where on the grid the worst element is."""
    if tuple(output.shape) != tuple(expected.grid.shape):
        output = output.view(expected.grid.shape)  # a reduction's dimensions of size 1
    got = expected.grid.take(output)
    value = expected.result.value.expand_as(got)
    size, number = value.abs(), torch.finfo(output.dtype)
    slack = (size < 2 * number.tiny).to(size.dtype).mul_(number.tiny).add_(expected.result.error).add_(NEGLIGIBLE)
    if expected.noise:
        deviation = expected.noise.variance.sqrt().add_(NEGLIGIBLE)
        limit = slack.add(deviation, alpha=DEVIATIONS)
    else:
        # One and a half roundings lie halfway to truncation. The bounds leave out products of errors, so they get more.
        limit = (size + slack).mul_(1.5 * ROUNDOFF[output.dtype]).add_(slack, alpha=1.25)
    error = exact(torch.sub, got, value)
    shares = error.abs().div_(limit)
    if not math.isfinite(shares.sum().item()):
        reach = size + limit
        excused = ~reach.isfinite() | (got.isinf() & (reach > number.max) & (got * value > 0))
        shares = shares.nan_to_num(WORST_SCORE, WORST_SCORE).masked_fill(excused, 0)
    element = int(shares.argmax())
    worst = float(shares.reshape(-1)[element])
    if expected.noise:
        unexplained = error.abs().sub_(slack).clamp_min_(0).copysign_(error)
        worst = max(worst, _score_together(value, unexplained / deviation, value / deviation, expected.noise))
    return min(worst, WORST_SCORE), element


def _score_together(value: Tensor, errors: Tensor, signals: Tensor, noise: Noise) -> float:
    """The errors' mean square and their slope against the values show what no one element does.

    `errors` and `signals` are in standard deviations.
    """
    usable = (errors + signals).isfinite() & (signals != 0)
    count = int(usable.sum())
    errors, signals = errors.where(usable, 0.0), signals.where(usable, 0.0)
    power = float((signals * signals).sum())
    if power == 0:
        return 0.0
    # Equal values round alike, so only those that differ in their first 11 bits count as independent.
    distinct = len((value.reshape(-1)[:: value.numel() // 4096 | 1].view(torch.int64) >> 42).unique())
    independent = min(distinct, count, noise.independent)
    scatter = math.sqrt(float((errors * errors).sum()) / count) / (1 + DEVIATIONS / math.sqrt(independent))
    slope = abs(float((errors * signals).sum())) / power
    return max(scatter, slope / (noise.bias + DEVIATIONS * math.sqrt(count / independent / power)))
