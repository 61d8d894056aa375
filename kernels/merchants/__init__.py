"""The kernels that read descriptors and decide their merchants."""
