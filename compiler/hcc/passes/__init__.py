"""Functions from one form of a model to the next."""
