"""Kernels: plain Python over flat arrays, written once and compiled for the CPU (`cpu`) or a GPU (`cuda`).

A kernel takes `(first, last, *arguments)` and does the work items from `first` up to `last`. A CPU thread gets many
items in one call and a CUDA thread gets one. An argument is a flat array, a number, or a NamedTuple of
arguments. What differs between the two targets is named in `primitives`.
"""
