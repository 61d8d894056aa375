"""The exact search for the nearest sparse vectors, and the TF-IDF vectors that it is given."""
