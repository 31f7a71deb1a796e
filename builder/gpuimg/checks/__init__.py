"""What is checked in an image: the audit and the smoke test."""
