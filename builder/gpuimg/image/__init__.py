"""Renders, builds, compares and exports images."""
