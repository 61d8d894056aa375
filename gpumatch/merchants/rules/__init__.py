"""The rules that people write, which override every other stage."""
