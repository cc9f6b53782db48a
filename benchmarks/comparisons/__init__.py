"""What `compare.py` runs: a module for each group of comparisons."""
