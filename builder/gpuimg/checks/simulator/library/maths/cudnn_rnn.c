// cuDNN's RNNs, by the API of version 8 and later.

#include <stdlib.h>

#include "rnn.h"

// Dropout. Given no memory for its states, the real cuDNN launches nothing.

cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t, size_t *size) { ANSWER(size, SOME_BYTES); }

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropout, cudnnHandle_t handle, float rate, void *,
                                        size_t, unsigned long long seed) {
    READ(cudnnSetDropoutDescriptor, dropout, handle, rate, NULL, 0, seed);
    return CUDNN_STATUS_SUCCESS;
}

static float dropout_rate(cudnnHandle_t handle, const struct network *network) {
    float rate = 0;
    void *states;
    unsigned long long seed;
    // It lies only between layers.
    if (network->dropout && network->layers > 1)
        READ(cudnnGetDropoutDescriptor, network->dropout, handle, &rate, &states, &seed);
    return rate;
}

// Arguments

char *network_of(cudnnHandle_t handle, const struct network *network, const void *weights) {
    int directions = network->direction == CUDNN_BIDIRECTIONAL ? 2 : 1, count = network->layers * directions;
    int gate_count = network->cell == CUDNN_LSTM ? 8 : network->cell == CUDNN_GRU ? 6 : 2;
    char *layers[count + 1], *gates[gate_count];
    for (int layer = 0; layer < count; layer++) {
        for (int gate = 0; gate < gate_count; gate++)
            gates[gate] = network->find_gate(handle, network, layer, gate, weights);
        layers[layer] = list(gate_count, gates);
    }
    return LIST(integer(network->cell), integer(directions), real(dropout_rate(handle, network)), list(count, layers));
}

char *matrix_of(struct array described) {
    if (described.rank != 3 || described.sizes[0] != 1 || !described.address) return array((struct array){0});
    return array(
        packed((struct array){described.address, described.type, 2, {described.sizes[1], described.sizes[2]}, {0}}));
}

char *vector_of(struct array described) {
    long long length = described.rank ? 1 : 0;
    for (int axis = 0; axis < described.rank; axis++) length *= described.sizes[axis];
    return array(length ? (struct array){described.address, described.type, 1, {length}, {1}} : (struct array){0});
}

char *sequence_of(sequence descriptor, const void *data) {
    cudnnDataType_t type;
    cudnnRNNDataLayout_t layout;
    int longest, batch, size;
    double padding = 0;  // holds a number of the data's type
#define READ_SEQUENCE(room, lengths) \
    READ(cudnnGetRNNDataDescriptor, descriptor, &type, &layout, &longest, &batch, &size, room, lengths, &padding)
    if (!READ_SEQUENCE(0, NULL)) return array((struct array){0});
    int lengths[batch + 1];
    READ_SEQUENCE(batch, lengths);
    long long rows = (long long)longest * batch;
    for (int i = 0; i < batch && layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED; i++) rows -= longest - lengths[i];
    return LIST(array(packed((struct array){data, number_type(type), 2, {rows, size}, {0}})), integer(layout),
                integers(batch, lengths), integer(longest), number(&padding, number_type(type)));
}

static char *find_gate(cudnnHandle_t handle, const struct network *network, int layer, int gate, const void *weights) {
    tensor matrix_layout = NULL, bias_layout = NULL;
    void *matrix = NULL, *bias = NULL;
    READ(cudnnCreateTensorDescriptor, &matrix_layout);
    READ(cudnnCreateTensorDescriptor, &bias_layout);
    READ(cudnnGetRNNWeightParams, handle, network->descriptor, layer, network->weights_size, weights, gate,
         matrix_layout, &matrix, bias_layout, &bias);
    char *result = LIST(matrix_of(read_tensor(matrix ? matrix_layout : NULL, matrix)),
                        vector_of(read_tensor(bias ? bias_layout : NULL, bias)));
    READ(cudnnDestroyTensorDescriptor, matrix_layout);
    READ(cudnnDestroyTensorDescriptor, bias_layout);
    return result;
}

static char *read_network(cudnnHandle_t handle, rnn descriptor, size_t weights_size, const void *weights) {
    struct network network = {.descriptor = descriptor, .find_gate = find_gate, .weights_size = weights_size};
    cudnnRNNAlgo_t algorithm;
    cudnnRNNBiasMode_t biases;
    cudnnRNNInputMode_t input_mode;
    cudnnDataType_t type, precision;
    cudnnMathType_t arithmetic;
    int input_size, hidden_size, projection_size;
    uint32_t flags;
    READ(cudnnGetRNNDescriptor_v8, descriptor, &algorithm, &network.cell, &biases, &network.direction, &input_mode,
         &type, &precision, &arithmetic, &input_size, &hidden_size, &projection_size, &network.layers, &network.dropout,
         &flags);
    return network_of(handle, &network, weights);
}

// Passes

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t, rnn, cudnnForwardMode_t, sequence, size_t *workspace,
                                        size_t *reserve) {
    if (workspace) *workspace = SOME_BYTES;
    if (reserve) *reserve = SOME_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, rnn rnn, cudnnForwardMode_t mode, const int32_t[],
                              sequence x_layout, const void *x, sequence y_layout, void *y,
                              tensor h_layout, const void *hx, void *hy, tensor c_layout, const void *cx, void *cy,
                              size_t weights_size, const void *weights, size_t, void *, size_t, void *reserve) {
    return COMPUTE(run_rnn, read_network(handle, rnn, weights_size, weights), sequence_of(x_layout, x),
                   STATES(h_layout, hx, c_layout, cx), sequence_of(y_layout, y), STATES(h_layout, hy, c_layout, cy),
                   RESERVED(mode == CUDNN_FWD_MODE_TRAINING ? reserve : NULL));
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, rnn rnn, const int32_t[], sequence y_layout, const void *,
                                      const void *dy, sequence x_layout, void *dx,
                                      tensor h_layout, const void *, const void *dhy, void *dhx,
                                      tensor c_layout, const void *, const void *dcy, void *dcx,
                                      size_t weights_size, const void *weights, size_t, void *, size_t, void *reserve) {
    return COMPUTE(run_rnn_back, read_network(handle, rnn, weights_size, weights), sequence_of(y_layout, dy),
                   STATES(h_layout, dhy, c_layout, dcy), sequence_of(x_layout, dx),
                   STATES(h_layout, dhx, c_layout, dcx), RESERVED(reserve));
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, rnn rnn, cudnnWgradMode_t mode, const int32_t[],
                                         sequence, const void *, tensor, const void *, sequence, const void *,
                                         size_t weights_size, void *gradient, size_t, void *, size_t, void *reserve) {
    if (mode != CUDNN_WGRAD_MODE_ADD) return not_supported();
    return COMPUTE(add_rnn_gradients, read_network(handle, rnn, weights_size, gradient), RESERVED(reserve));
}
