"""Naive Bayes: one file for each likelihood."""
