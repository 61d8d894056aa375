"""Reading a statement line: split it into tokens, describe them, tag them, and cut the name out."""
