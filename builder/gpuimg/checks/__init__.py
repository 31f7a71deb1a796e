"""Checks an image with the audit, the smoke test and the simulated card, and keeps the evidence."""
