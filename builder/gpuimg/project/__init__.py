"""A project: its gpuimg.yaml, its requirements and what they resolve to, and the user's trust in them."""
