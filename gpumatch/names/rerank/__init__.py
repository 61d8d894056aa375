"""A model reads the words of each pair of names, and lowers the score of those that it doubts."""
