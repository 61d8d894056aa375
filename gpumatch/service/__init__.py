"""Enrichment of one transaction at a time, from Python or over HTTP, and the review of what is unsure."""
