"""The jobs on places: resolving files, searching and training."""
