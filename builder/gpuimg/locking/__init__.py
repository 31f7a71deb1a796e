"""Defines the lock format, solves and stores locks, and downloads what they name."""
