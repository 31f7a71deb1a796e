"""Receipts, and the one rule that turns them into evidence."""
