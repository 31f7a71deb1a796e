"""Reads a repository for `gpuimg init`, and never runs it.

The command takes four steps, and the other modules serve the first:

1. `detection` finds out what the code was written for, and what it needs. `manifests` reads the
   files that declare something, `code_scan` reads the code, and `scope` keeps the project's own.
   From those, `choose_versions` takes the versions and `needs` the packages.
2. `target` chooses what will run the code on a GPU.
3. `edits` warns of what must be changed first.
4. `draft` writes gpuimg.yaml.
"""
