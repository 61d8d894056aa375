"""What every job computes with, on the CPU or a GPU: devices, text, words, string indexes, trees and partitions."""
