"""The review page and its endpoints: a queue of doubts, rulings on them, and the upkeep of profiles."""
