"""The estimate and score steps of the chains."""
