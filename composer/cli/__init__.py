"""The composer command."""
