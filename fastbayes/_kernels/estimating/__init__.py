"""Kernels that turn counts into weights, and pack the weights for scoring."""
