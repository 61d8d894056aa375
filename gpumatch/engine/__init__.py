"""Vectors, search, strings and partitions: what merchants, name joins and places are built from."""
