"""Kernels that parse text: numbers, ARFF, svmlight and words."""
