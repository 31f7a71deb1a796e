// cuDNN's RNNs, by the API that version 9 has dropped. The signatures are from the manuals of cuDNN 7 and 8.

#include "rnn.h"

typedef cudnnStatus_t get_settings(cudnnHandle_t, rnn, int *hidden_size, int *layers, cudnnDropoutDescriptor_t *,
                                   cudnnRNNInputMode_t *, cudnnDirectionMode_t *, cudnnRNNMode_t *, cudnnRNNAlgo_t *,
                                   cudnnDataType_t *);
typedef cudnnStatus_t get_part(cudnnHandle_t, rnn, int layer, tensor, filter, const void *, int gate, filter, void **);

get_settings cudnnGetRNNDescriptor, cudnnGetRNNDescriptor_v6;
get_part cudnnGetRNNLinLayerMatrixParams, cudnnGetRNNLinLayerBiasParams;

// Arguments

static char *find_gate(cudnnHandle_t handle, const struct network *network, int layer, int gate, const void *weights) {
    filter layout = NULL;
    void *address = NULL;
#define FIND(function)                                                                                                 \
    READ(function, handle, network->descriptor, layer, network->input_layout, network->weights_layout, weights, gate, \
         layout, &address)
    READ(cudnnCreateFilterDescriptor, &layout);
    FIND(cudnnGetRNNLinLayerMatrixParams);
    char *matrix = matrix_of(read_filter(layout, address));
    FIND(cudnnGetRNNLinLayerBiasParams);
    char *bias = vector_of(read_filter(layout, address));
    READ(cudnnDestroyFilterDescriptor, layout);
    return LIST(matrix, bias);
}

static char *read_network(cudnnHandle_t handle, rnn descriptor, tensor input, filter layout, const void *weights) {
    struct network network = {
        .descriptor = descriptor, .find_gate = find_gate, .weights_layout = layout, .input_layout = input};
    int hidden_size;
    cudnnRNNInputMode_t input_mode;
    cudnnRNNAlgo_t algorithm;
    cudnnDataType_t precision;
#define GET_SETTINGS(function)                                                                       \
    READ(function, handle, descriptor, &hidden_size, &network.layers, &network.dropout, &input_mode, \
         &network.direction, &network.cell, &algorithm, &precision)
    if (cudnn_major() >= 8)
        GET_SETTINGS(cudnnGetRNNDescriptor_v6);
    else
        GET_SETTINGS(cudnnGetRNNDescriptor);
    return network_of(handle, &network, weights);
}

// The same for the `Ex` calls, which have no tensor for one step of the input.
static char *read_network_for(cudnnHandle_t handle, rnn descriptor, sequence x, filter layout, const void *weights) {
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    cudnnRNNDataLayout_t order;
    int longest, batch, size = 1;
    double padding;
    tensor input = NULL;
    READ(cudnnGetRNNDataDescriptor, x, &type, &order, &longest, &batch, &size, 0, NULL, &padding);
    READ(cudnnCreateTensorDescriptor, &input);
    READ(cudnnSetTensorNdDescriptor, input, type, 3, (int[]){1, size, 1}, (int[]){size, 1, 1});
    char *result = read_network(handle, descriptor, input, layout, weights);
    READ(cudnnDestroyTensorDescriptor, input);
    return result;
}

// The batch shrinks from step to step as its shorter sequences end.
static char *steps_of(int count, const tensor steps[], const void *data) {
    struct array first = read_tensor(steps[0], data);
    int batch = first.sizes[0], lengths[batch + 1];
    long long rows = 0;
    for (int step = 0; step < count; step++) {
        int members = read_tensor(steps[step], data).sizes[0];
        for (int member = 0; member < members && member < batch; member++) lengths[member] = step + 1;
        rows += members;
    }
    return LIST(array(packed((struct array){data, first.type, 2, {rows, first.sizes[1]}, {0}})),
                integer(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED), integers(batch, lengths), integer(count), real(0));
}

// Passes

cudnnStatus_t cudnnCreatePersistentRNNPlan(rnn, int, cudnnDataType_t, void **plan) { ANSWER(plan, new_handle()); }
cudnnStatus_t cudnnGetRNNWorkspaceSize(cudnnHandle_t, rnn, int, const tensor *, size_t *size) {
    ANSWER(size, SOME_BYTES);
}
cudnnStatus_t cudnnGetRNNTrainingReserveSize(cudnnHandle_t, rnn, int, const tensor *, size_t *size) {
    ANSWER(size, SOME_BYTES);
}

#define FIRST_STATES tensor hx_layout, const void *hx, tensor cx_layout, const void *cx
#define LAST_STATES tensor hy_layout, void *hy, tensor cy_layout, void *cy
#define WEIGHTS filter w_layout, void *weights
#define FOR_ATTENTION sequence, const void *, sequence, void *, sequence, void *, sequence, void *  // never used
#define WORKSPACE void *, size_t
#define FORWARD(network, x, y, reserve)                                                                          \
    COMPUTE(run_rnn, network, x, STATES(hx_layout, hx, cx_layout, cx), y, STATES(hy_layout, hy, cy_layout, cy), \
            RESERVED(reserve))
#define BACKWARD(network, dy, dx)                                                \
    COMPUTE(run_rnn_back, network, dy, STATES(hy_layout, hy, cy_layout, cy), dx, \
            STATES(dhx_layout, dhx, dcx_layout, dcx), RESERVED(reserve))
#define NETWORK read_network(handle, rnn, x_steps[0], w_layout, weights)
#define NETWORK_EX read_network_for(handle, rnn, x_layout, w_layout, weights)

cudnnStatus_t cudnnRNNForwardInference(cudnnHandle_t handle, rnn rnn, int count, const tensor *x_steps, const void *x,
                                       FIRST_STATES, WEIGHTS, const tensor *y_steps, void *y, LAST_STATES, WORKSPACE) {
    return FORWARD(NETWORK, steps_of(count, x_steps, x), steps_of(count, y_steps, y), NULL);
}

cudnnStatus_t cudnnRNNForwardTraining(cudnnHandle_t handle, rnn rnn, int count, const tensor *x_steps, const void *x,
                                      FIRST_STATES, WEIGHTS, const tensor *y_steps, void *y, LAST_STATES, WORKSPACE,
                                      void *reserve, size_t) {
    return FORWARD(NETWORK, steps_of(count, x_steps, x), steps_of(count, y_steps, y), reserve);
}

// In a backward pass, the last states are their gradients.
cudnnStatus_t cudnnRNNBackwardData(cudnnHandle_t handle, rnn rnn, int count, const tensor *, const void *,
                                   const tensor *dy_steps, const void *dy, LAST_STATES, WEIGHTS, tensor, const void *,
                                   tensor, const void *, const tensor *x_steps, void *dx, tensor dhx_layout, void *dhx,
                                   tensor dcx_layout, void *dcx, WORKSPACE, void *reserve, size_t) {
    return BACKWARD(NETWORK, steps_of(count, dy_steps, dy), steps_of(count, x_steps, dx));
}

cudnnStatus_t cudnnRNNBackwardWeights(cudnnHandle_t handle, rnn rnn, int, const tensor *x_steps, const void *, tensor,
                                      const void *, const tensor *, const void *, WORKSPACE, WEIGHTS, void *reserve,
                                      size_t) {
    return COMPUTE(add_rnn_gradients, NETWORK, RESERVED(reserve));
}

cudnnStatus_t cudnnRNNForwardInferenceEx(cudnnHandle_t handle, rnn rnn, sequence x_layout, const void *x, FIRST_STATES,
                                         WEIGHTS, sequence y_layout, void *y, LAST_STATES, FOR_ATTENTION, WORKSPACE) {
    return FORWARD(NETWORK_EX, sequence_of(x_layout, x), sequence_of(y_layout, y), NULL);
}

cudnnStatus_t cudnnRNNForwardTrainingEx(cudnnHandle_t handle, rnn rnn, sequence x_layout, const void *x, FIRST_STATES,
                                        WEIGHTS, sequence y_layout, void *y, LAST_STATES, FOR_ATTENTION, WORKSPACE,
                                        void *reserve, size_t) {
    return FORWARD(NETWORK_EX, sequence_of(x_layout, x), sequence_of(y_layout, y), reserve);
}

cudnnStatus_t cudnnRNNBackwardDataEx(cudnnHandle_t handle, rnn rnn, sequence, const void *, sequence dy_layout,
                                     const void *dy, sequence, const void *, LAST_STATES, WEIGHTS, tensor, const void *,
                                     tensor, const void *, sequence x_layout, void *dx, tensor dhx_layout, void *dhx,
                                     tensor dcx_layout, void *dcx, sequence, void *, WORKSPACE, void *reserve, size_t) {
    return BACKWARD(NETWORK_EX, sequence_of(dy_layout, dy), sequence_of(x_layout, dx));
}

cudnnStatus_t cudnnRNNBackwardWeightsEx(cudnnHandle_t handle, rnn rnn, sequence x_layout, const void *, tensor,
                                        const void *, sequence, const void *, WORKSPACE, WEIGHTS, void *reserve,
                                        size_t) {
    return COMPUTE(add_rnn_gradients, NETWORK_EX, RESERVED(reserve));
}
