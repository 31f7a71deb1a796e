"""Holds the compatibility facts, and the pure rules that choose a stack. Start with resolve.py."""
