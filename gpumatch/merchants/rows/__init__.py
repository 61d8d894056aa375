"""The two passes over the rows: one counts their descriptors, and one gives each row its answer."""
