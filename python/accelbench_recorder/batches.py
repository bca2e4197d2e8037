"""What a model is called with, reduced on its device to counts and a digest."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from .seeded import PERIOD, bits_of, random_words
from .tensors import local, tensors_in

DIGEST_BITS = 32  # so that a float64 holds the sum over any batch
MOST_DIGESTED_FEATURES = 4096


class Batch:
    """The rows are `input_ids`, or else the first tensor. Only a matrix of integers holds tokens."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        named = dict(kwargs)
        for argument in args:
            named |= argument if isinstance(argument, Mapping) else {}
        candidates = tensors_in([named.get("input_ids"), named.get("inputs_embeds"), args, kwargs])
        found = next((local(tensor) for tensor in candidates if tensor.dim() > 0), torch.zeros(0))
        self.has_tokens = named.get("inputs_embeds") is not None or (found.dim() == 2 and not found.is_floating_point())
        self.rows = found

        def beside_tokens(name: str) -> Tensor | None:
            value: Any = named.get(name)
            fits = self.has_tokens and isinstance(value, Tensor) and value.dim() == 2
            return local(value).expand(found.shape[:2]) if fits and value.shape[1] == found.shape[1] else None

        self.attention_mask = beside_tokens("attention_mask")
        self.position_ids = beside_tokens("position_ids")
        self.labels = beside_tokens("labels")

    @property
    def length(self) -> int:
        return int(self.rows.shape[1]) if self.has_tokens else 1

    def mask(self) -> Tensor | None:
        return None if self.attention_mask is None else self.attention_mask != 0

    def totals(self, with_digest: bool) -> Tensor:
        """Samples, real tokens, the sum of the squared lengths, and the digest."""
        real = self.mask()
        if real is None:
            real = torch.ones(len(self.rows), self.length, dtype=torch.bool, device=self.rows.device)
        places = real.cumsum(1) - 1
        # Positions start again with each sample of a packed row.
        positions = places if self.position_ids is None else self.position_ids.long()
        samples = (real & ((positions == 0) | (places == 0))).sum()
        digest = self.digest(real, places) if with_digest else torch.zeros_like(samples)
        return torch.stack([samples, real.sum(), ((2 * positions + 1) * real).sum(), digest])

    def digest(self, real: Tensor, places: Tensor) -> Tensor:
        """A sum over the rows, so it depends neither on their padding nor on how ranks divide them."""
        words = random_words(self.rows.device)
        if self.has_tokens and self.rows.dim() == 2:
            values = self.rows.long() + 1
            if self.labels is not None:
                values = values + ((self.labels.long() + 100) << 24)
            sums = (values * words[places % PERIOD] * real).sum(1)
        else:
            values = bits_of(self.rows.unsqueeze(-1).flatten(1)[:, :MOST_DIGESTED_FEATURES])
            sums = (values * words[: values.shape[1]]).sum(1)
        mixed = (sums ^ (sums >> 29)) * 0x2545F4914F6CDD1D
        return ((mixed >> 32) & ((1 << DIGEST_BITS) - 1)).sum()

    def identity(self) -> str:
        """Of its rows and their padding. It waits for the device."""
        return f"{int(self.totals(with_digest=True)[-1]) + (self.length << 48):016x}"


def first_sample(args: tuple[Any, ...], kwargs: dict[str, Any], may_crop: bool) -> dict[str, Any]:
    """The arguments for a text model's first row alone, which is the same in any layout of a batch.

    Any other call is left whole, since nothing says what its arguments mean.
    """
    kwargs = dict(kwargs)
    if kwargs.get("num_items_in_batch") is not None:
        kwargs["num_items_in_batch"] = kwargs["num_items_in_batch"] * 0 + 1024
    ids = kwargs.get("input_ids")
    rows = {name: value for name, value in kwargs.items() if any(one.dim() > 0 for one in tensors_in(value))}
    if args or ids is None or ids.dim() != 2 or any(getattr(one, "shape", None) != ids.shape for one in rows.values()):
        return kwargs
    kept = rows["attention_mask"][0] != 0 if may_crop and "attention_mask" in rows else slice(None)
    return kwargs | {name: value[:1, kept] for name, value in rows.items()}
