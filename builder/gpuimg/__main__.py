"""Runs the command line for `python -m gpuimg`."""

from gpuimg.cli.process import main

main()
