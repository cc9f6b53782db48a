"""The score step: scorers, which turn rows into log-odds, probabilities, top-k and predictions."""
