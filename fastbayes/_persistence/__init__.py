"""The model file, and what lets release 1's pickles load."""
