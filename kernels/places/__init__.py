"""The kernels that read, compare and merge places."""
