"""A simulated card, on which TensorFlow takes its GPU path with no GPU. `library/` holds its C."""
