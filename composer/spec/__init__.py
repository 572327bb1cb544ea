"""Spec files: YAML, expressions, parts and patches."""
