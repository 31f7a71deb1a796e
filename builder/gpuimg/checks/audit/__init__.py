"""Tells from an environment's binaries, with no GPU, whether it will work on one.

`gather.py` runs the payload's survey, whose report `facts.py` defines. `judge.py` turns that into
findings and verdicts, by the rules in the other modules. Those rules take a `way_out`: the sentence
that offers one of gpuimg's own targets, with which most fixes end.
"""
