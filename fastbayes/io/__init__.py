"""Data files and model files: one module for each format."""
