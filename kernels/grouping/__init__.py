"""Kernels that decide which names are one merchant."""
