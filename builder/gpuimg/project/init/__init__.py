"""Reads a repository for `gpuimg init`, and never runs it."""
