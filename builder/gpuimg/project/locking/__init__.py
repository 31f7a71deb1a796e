"""Locks a project's packages on top of its stack.

Start with `solve_project`. It learns from `environment` what the stack already holds, and hands the
project's requirements to `resolver`, which drives resolvelib through `provider`. `freshness` tells
whether a stored lock still matches the project.
"""
