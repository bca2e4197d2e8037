"""Turns text files into a .npy file of tokens for `accelbench --data`."""

import argparse
import json
from pathlib import Path

import numpy as np


def is_json(text: str) -> bool:
    """Whether it starts with an object or a list of them, as JSON Lines and exported data sets do."""
    try:
        first, _ = json.JSONDecoder().raw_decode(text.lstrip())
    except ValueError:
        return False
    return isinstance(first, dict) or (isinstance(first, list) and any(isinstance(item, dict) for item in first))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs="+", help="UTF-8 files; each ends with the end-of-text token")
    parser.add_argument("--tokeniser", required=True, help="a model folder, or its name on Hugging Face")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    texts = []
    for path in args.texts:
        try:
            texts.append(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            parser.error(f"cannot read {path} as UTF-8 text: {error}")
        if path.suffix.lower() in (".json", ".jsonl") or is_json(texts[-1]):
            parser.error(
                f"{path} is JSON, and this script would tokenise its braces and keys too. For chats, write JSON Lines "
                "with input_ids and completion_mask from the tokeniser's apply_chat_template, as docs/data.md shows"
            )

    import transformers  # it takes seconds, so the files are checked first

    tokeniser = transformers.AutoTokenizer.from_pretrained(args.tokeniser)
    ids: list[int] = []
    for text in texts:
        ids += tokeniser(text, verbose=False)["input_ids"]
        if tokeniser.eos_token_id is not None:
            ids.append(tokeniser.eos_token_id)
    with args.output.open("wb") as file:
        np.save(file, np.array(ids, dtype=np.int32))
    print(f"Wrote {len(ids):,} tokens to {args.output}")


if __name__ == "__main__":
    main()
