echo performance: 1250.5 tokens_per_second
