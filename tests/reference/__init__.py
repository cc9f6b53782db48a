"""Slow, obvious versions of the models, in dense NumPy. None imports fastbayes."""
