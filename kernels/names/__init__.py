"""The kernels that compare business names."""
