"""Whole jobs, from users' files or columns to their results."""
