"""Turns text files into a .npy file of tokens for `accelbench --data`."""

import argparse
from pathlib import Path

import numpy as np
import transformers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs="+", help="UTF-8 files; each ends with the end-of-text token")
    parser.add_argument("--tokeniser", required=True, help="a model folder, or its name on Hugging Face")
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    tokeniser = transformers.AutoTokenizer.from_pretrained(args.tokeniser)
    ids: list[int] = []
    for path in args.texts:
        try:
            text = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            parser.error(f"cannot read {path} as UTF-8 text: {error}")
        ids += tokeniser(text, verbose=False)["input_ids"]
        if tokeniser.eos_token_id is not None:
            ids.append(tokeniser.eos_token_id)
    with args.output.open("wb") as file:
        np.save(file, np.array(ids, dtype=np.int32))
    print(f"Wrote {len(ids):,} tokens to {args.output}")


if __name__ == "__main__":
    main()
