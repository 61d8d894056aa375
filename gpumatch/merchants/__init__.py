"""From card descriptors to merchants."""
