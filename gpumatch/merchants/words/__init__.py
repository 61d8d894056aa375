"""The word lists, and what they say of each word."""
