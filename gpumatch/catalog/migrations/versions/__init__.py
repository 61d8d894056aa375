"""One file per change to the tables. A released file is never edited."""
