"""Computes, with NumPy, the calls of NVIDIA's maths libraries that library/maths/ describes.

    arrays.py            finds arrays in the card's memory, and writes results to them
    algebra.py           cuBLAS, cuSOLVER and cuFFT
    convolution.py       cuDNN's convolutions
    operation_graph.py   cuDNN's backend API
    layer_functions.py   cuDNN's activations, pooling and normalisation
    recurrent.py         cuDNN's RNNs

The rules are those of NVIDIA's manuals. Half precision is computed as float32, and float32 is never
shortened to TF32.
"""
