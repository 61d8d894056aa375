"""The kernels of the TF-IDF vectors and of the two exact searches."""
