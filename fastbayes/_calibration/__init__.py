"""From scores to honest probabilities, and from those to decisions."""
