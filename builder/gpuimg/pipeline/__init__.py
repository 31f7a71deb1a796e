"""The steps from a target to a registry: choose, lock, build, sweep, release, pull, and plan CI jobs."""
