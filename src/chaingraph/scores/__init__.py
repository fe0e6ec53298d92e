"""Scores as functions of a set of variables."""
