"""The places that a catalog holds."""
