"""Matching, joining and grouping the names of organizations, in three steps.

1. `normalizer` gives one spelling to legal forms, initials, numerals, abbreviations and umlauts, by the lists in
   `data/`. Cyrillic and Greek become Latin, and each Chinese character is a word.
2. `neighbours` gives each name a fixed number of candidates, so that time grows only with the number of names.
3. `comparison` shows boosted trees which words are missing, misspelt, shortened or glued, and how rare those are.
   `python -m scripts.train_names` fits the trees.
"""
