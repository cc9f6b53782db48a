"""Fill the kernel cache ahead of time."""
