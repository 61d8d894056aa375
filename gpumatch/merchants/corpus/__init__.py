"""What is learned from all of a run's descriptors together."""
