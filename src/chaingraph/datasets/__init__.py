"""Embedded real data, and simulators whose true graph is known."""

from chaingraph.datasets.examples import diabetes, icu
from chaingraph.datasets.simulators import simulate_chain

__all__ = ["diabetes", "icu", "simulate_chain"]
