"""Sparse Gaussian chain graphs: the solver, the estimators and the layered model."""
