"""The CPU target: numba compiles a kernel once, and later runs load its machine code from disk."""
