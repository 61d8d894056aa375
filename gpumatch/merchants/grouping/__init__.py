"""Deciding which names are one merchant."""
