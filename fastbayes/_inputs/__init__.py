"""Check and encode X: matrices, dataframes, categories and bins. Kernels trust whatever passes here."""
