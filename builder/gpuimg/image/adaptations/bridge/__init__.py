"""The bridge: C libraries with the names of old CUDA libraries, which call the current ones."""
