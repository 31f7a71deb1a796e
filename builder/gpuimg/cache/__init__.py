"""Manages the cache folder: what it holds, and how files get there whole."""
