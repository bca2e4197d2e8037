"""The steps of `--engine transformers`. accelbench gives it the job and each batch, and times and judges them."""
