"""Watches a PyTorch job from inside its interpreter. It only measures: accelbench judges what it writes."""
