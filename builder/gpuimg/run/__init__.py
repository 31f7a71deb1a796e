"""Runs the user's own code in an image."""
