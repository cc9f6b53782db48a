"""Kernels for labels that depend on each other: chain iteration and whole label sets."""
