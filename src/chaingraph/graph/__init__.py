"""The Graph type and the theory of Markov equivalence classes. Knows nothing of data."""

from chaingraph.graph.classes import all_classes
from chaingraph.graph.conditions import compelled_shielded_noncolliders, submodel_conditions
from chaingraph.graph.core import Graph
from chaingraph.graph.submodels import chickering_sequence, submodel_witness

__all__ = [
    "Graph",
    "all_classes",
    "chickering_sequence",
    "compelled_shielded_noncolliders",
    "submodel_conditions",
    "submodel_witness",
]
