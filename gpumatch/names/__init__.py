"""Joins of business names."""
