"""Simulates a card, so that TensorFlow takes its GPU path on a machine with no GPU.

`simulate.py` leads through the steps:

    compile.py   compiles the C in `library/`, once
    stage.py     puts the result in front of an environment's CUDA libraries
    service.py   answers the card while a program runs: `ptx/` and kernel_cache.py give it its
                 kernels, and `maths/` computes the calls of NVIDIA's libraries
    events.py    reads what the card logged while the smoke test ran
    verdict.py   decides what the run has shown
    describe.py  says so in words
"""
