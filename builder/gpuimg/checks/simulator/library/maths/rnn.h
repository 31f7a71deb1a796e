// What the two generations of cuDNN's API for RNNs share.

#pragma once

#include "descriptors.h"

#pragma GCC visibility push(hidden)

typedef cudnnRNNDescriptor_t rnn;
typedef cudnnRNNDataDescriptor_t sequence;

struct network {
    rnn descriptor;
    cudnnRNNMode_t cell;
    cudnnDirectionMode_t direction;
    int layers;
    cudnnDropoutDescriptor_t dropout;
    // Gives the matrix and the bias of one gate as a list. A layer that runs both ways counts as two.
    char *(*find_gate)(cudnnHandle_t, const struct network *, int layer, int gate, const void *weights);
    // What `find_gate` needs: the newer API the size of the weights, and the older their layout and the input's.
    size_t weights_size;
    filter weights_layout;
    tensor input_layout;
};

// Each gives an argument for maths/recurrent.py.
char *network_of(cudnnHandle_t handle, const struct network *network, const void *weights);
char *sequence_of(sequence descriptor, const void *data);
// For a matrix whose first axis has only one element.
char *matrix_of(struct array described);
char *vector_of(struct array described);

#define STATES(h_layout, h, c_layout, c) LIST(TENSOR(h ? h_layout : NULL, h), TENSOR(c ? c_layout : NULL, c))
// maths/ keeps what the backward passes need, under the address of the memory that is reserved for it.
#define RESERVED(address) integer((long long)(address))

#pragma GCC visibility pop
