"""From raw text to hashed counts, and on to tags."""
