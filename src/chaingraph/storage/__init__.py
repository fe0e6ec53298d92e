"""Saved results and their format version."""
