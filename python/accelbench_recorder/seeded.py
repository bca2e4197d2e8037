"""Values, sketches and digests from integer arithmetic, so that every device makes the same ones."""

import functools
import hashlib
import math
import zlib

import torch
from torch import Tensor

PERIOD = 262_139  # a prime, so that no two rows of a matrix are alike
PROJECTIONS = 16
CHUNK_ELEMENTS = 1 << 22


@functools.cache
def random_words(device: torch.device) -> Tensor:
    generator = torch.Generator("cpu").manual_seed(0)
    return torch.randint(1 << 62, (PERIOD,), generator=generator, device="cpu").to(device)


@functools.cache
def random_values(device: torch.device, dtype: torch.dtype) -> Tensor:
    """Uniform within 2 of 0, and exact in bf16."""
    return (random_words(device) % 255 - 127).to(dtype) / 64


def cycled(table: Tensor, key: str, count: int) -> Tensor:
    start = zlib.crc32(key.encode()) % PERIOD
    if start + count <= PERIOD:
        return table[start : start + count].clone()
    return table.roll(-start).repeat(count // PERIOD + 1)[:count].clone()


def seeded_like(tensor: Tensor, key: str) -> Tensor:
    return cycled(random_values(tensor.device, tensor.dtype), key, tensor.numel()).view(tensor.shape)


def signs(key: str, count: int, device: torch.device) -> Tensor:
    return (cycled(random_words(device), key, count * PROJECTIONS) % 2 * 2 - 1).double().view(count, PROJECTIONS)


def sketch(tensor: Tensor, key: str) -> Tensor:
    """The sum of squares of a matrix X, then r^T X c for seeded vectors r and c of signs. Sketches add."""
    matrix = tensor.reshape(-1, tensor.shape[-1] if tensor.dim() > 0 else 1)
    left, right = signs(key + " rows", len(matrix), tensor.device), signs(key, matrix.shape[1], tensor.device)
    found = torch.zeros(1 + PROJECTIONS, dtype=torch.float64, device=tensor.device)
    rows = math.ceil(CHUNK_ELEMENTS / matrix.shape[1])
    with torch.autocast(tensor.device.type, enabled=False):
        for part, row_signs in zip(matrix.split(rows), left.split(rows), strict=True):
            exact = part.double()
            found[0] += torch.linalg.vector_norm(exact).square()
            found[1:] += (exact @ right * row_signs).sum(0)
    return found


def bits_of(tensor: Tensor) -> Tensor:
    """As integers. A floating-point value gives the same in each type that can hold it."""
    return (tensor.float().contiguous().view(torch.int32) if tensor.is_floating_point() else tensor).long()


def digest(tensor: Tensor) -> str:
    """The device sums the bits with odd weights, modulo 2^64, and only those sums reach the host."""
    weights = random_words(tensor.device) | 1
    sums = [(bits_of(part) * weights[: len(part)]).sum() for part in tensor.reshape(-1).split(PERIOD)]
    text = str([list(tensor.shape), torch.stack(sums).tolist()])
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
