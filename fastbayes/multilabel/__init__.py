"""Classifiers of many labels or targets."""
