"""Taxonomy documentation, generated from the specs."""
