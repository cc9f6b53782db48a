"""Classifiers that drop the naive assumption."""
