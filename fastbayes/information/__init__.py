"""Mutual information, and feature selection by it."""
