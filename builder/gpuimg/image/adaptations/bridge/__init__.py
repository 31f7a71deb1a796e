"""Holds the bridge: C libraries with the names of old CUDA libraries, which call current ones."""
