"""Kernels that fit and apply the calibrator, and tune thresholds."""
