"""The scorers of the models with dependent features."""
