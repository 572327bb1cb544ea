"""Unit tests for an algorithm: tiny problems with known answers."""
