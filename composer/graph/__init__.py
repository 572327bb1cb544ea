"""The typed graph of a spec, its checks and its taxonomy."""
