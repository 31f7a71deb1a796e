"""Tells from an environment's binaries, with no GPU, whether it will work on one."""
