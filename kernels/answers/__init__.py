"""Kernels that choose and write the names that merchants are shown under."""
