"""The known brands, and finding them in descriptors."""
