"""Made-up statements whose tags are known, for fitting the reader."""
