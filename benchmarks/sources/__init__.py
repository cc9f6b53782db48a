"""Readers that convert the files of public repositories to the benchmarks' large sets."""
