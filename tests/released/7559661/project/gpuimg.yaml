# The code was written for TensorFlow 1.15. After an edit, run `gpuimg build`.
version: 1
target: tf1.15-turing  # `gpuimg list` shows the others
date: 2020-04-13  # packages with no pin resolve as of this day

packages:
  - tqdm  # imported at train.py:2

# run:
#   mounts:
#     - /path/to/dataset:/data:ro
