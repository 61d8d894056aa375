"""Invented merchants, their descriptors and their share of the rows."""
