"""The optimizers at an equal number of evaluations, and whether searching pays."""
