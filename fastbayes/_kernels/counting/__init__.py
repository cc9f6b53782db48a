"""Kernels that add up sufficient statistics, and measure the information in them."""
