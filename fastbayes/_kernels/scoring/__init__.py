"""Kernels that score rows, and select the best labels."""
