"""The Graph type and the theory of Markov equivalence classes. Knows nothing of data."""

from chaingraph.graph.core import Graph

__all__ = ["Graph"]
