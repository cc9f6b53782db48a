"""Kernels that check and encode X."""
