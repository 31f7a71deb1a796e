"""The steps from a target and its lock to a registry: build, publish, pull, sweep and plan CI jobs.

Nothing here reads a project's files. The steps take a `LockSource`, which a project supplies too.
"""
