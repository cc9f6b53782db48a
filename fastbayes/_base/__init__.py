"""The base classes of the estimators and likelihoods, and the state that a fitted estimator holds."""
