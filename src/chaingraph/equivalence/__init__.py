"""Searches over Markov equivalence classes of DAGs, and over undirected models."""
