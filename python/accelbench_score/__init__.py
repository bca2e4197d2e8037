"""Generates a model's answers for `score`, and has sacrebleu count their n-grams. accelbench judges them."""
