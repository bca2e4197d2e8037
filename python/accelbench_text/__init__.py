"""Text data: its files, its kinds of row, and their tokens."""
