"""The seeded weights of accelbench's own engine, bit for bit. kernels/element.hpp defines them."""

import torch
from torch import Tensor

CHUNK_ELEMENTS = {"cpu": 1 << 16, "cuda": 1 << 24}
TO_UNIT_VARIANCE = 2.6428998e-5


def signed(word: int) -> int:
    return (word + (1 << 63)) % (1 << 64) - (1 << 63)


def mixed(words: Tensor, shift: int) -> Tensor:
    return words ^ ((words >> shift) & ((1 << (64 - shift)) - 1))


def fill_seeded(weight: Tensor, key: int, stddev: float, device: torch.device) -> None:
    flat, chunk = weight.detach().view(-1), CHUNK_ELEMENTS[device.type]
    for first in range(0, len(flat), chunk):
        places = torch.arange(first + 1, min(first + chunk, len(flat)) + 1, device=device)
        bits = mixed(places * signed(0x9E3779B97F4A7C15) + signed(key), 30) * signed(0xBF58476D1CE4E5B9)
        bits = mixed(mixed(bits, 27) * signed(0x94D049BB133111EB), 31)
        centred = (bits.view(torch.int16).int() & 0xFFFF).view(-1, 4).sum(1) - 2 * 0xFFFF
        flat[first : first + chunk] = (centred.float() * TO_UNIT_VARIANCE * stddev).bfloat16()
