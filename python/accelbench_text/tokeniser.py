"""Transformers' tokeniser, from a folder."""

import os
import sys
from typing import Any

from accelbench_worker import Refusal


def load_tokeniser(folder: str, name: str) -> Any:
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Transformers imports PyTorch if it can, which takes seconds and 500 MB.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    import transformers

    try:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise Refusal(f"the tokeniser of {name} needs code of its own, which accelbench does not run") from None
        raise Refusal(f"Transformers cannot load the tokeniser of {name}: {error}") from None


def closing_token(tokeniser: Any, ids: list[int]) -> int | None:
    """The last of `ids` that is not blank, if it is one of the tokeniser's control tokens."""
    last = next((token for token in reversed(ids) if tokeniser.decode([token]).strip()), None)
    return last if last in tokeniser.added_tokens_decoder else None
