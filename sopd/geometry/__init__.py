"""Exact distances between many embeddings, in memory linear in their number."""
