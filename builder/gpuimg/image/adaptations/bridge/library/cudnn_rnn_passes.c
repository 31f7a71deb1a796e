// An RNN's forward and backward passes, and the memory that they need.
//
// cuDNN 7 had each pass twice. The `Ex` form describes a whole sequence, as cuDNN 9 does. The plain form has a tensor
// descriptor for each step, so it describes the sequence and calls the `Ex` form.
// No lengths are passed on the device: cuDNN 9 copies them there from the sequence's descriptor.

#include <stdlib.h>

#include "cudnn_rnn.h"

typedef cudnnTensorDescriptor_t tensor;
typedef cudnnFilterDescriptor_t filter;
typedef cudnnRNNDataDescriptor_t sequence;

// Sequences. The functions of this part give a status of cuDNN 9.

static void destroy_sequence(sequence *described) {
    if (*described) CALL(cudnnDestroyRNNDataDescriptor, *described);
}

#define TEMPORARY __attribute__((cleanup(destroy_sequence)))

// The batch shrinks from step to step as its shorter sequences end.
static cudnnStatus_t count_lengths(int count, const tensor steps[], struct step first, int lengths[]) {
    struct step step = first;
    for (int number = 0; number < count; number++) {
        int batch_before = step.batch;
        if (number > 0 && steps[number] != steps[number - 1]) TRY(read_step(steps[number], &step));
        if (step.batch > batch_before || step.size != first.size) return CUDNN_STATUS_BAD_PARAM;
        for (int member = 0; member < step.batch; member++) lengths[member]++;
    }
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t describe_as(cudnnRNNDataLayout_t layout, int count, const tensor steps[], sequence *described) {
    if (count <= 0 || !steps) return CUDNN_STATUS_BAD_PARAM;
    struct step first;
    TRY(read_step(steps[0], &first));
    TRY(CALL(cudnnCreateRNNDataDescriptor, described));
    int *lengths = calloc(first.batch, sizeof *lengths);
    if (!lengths) return CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED;
    cudnnStatus_t status = count_lengths(count, steps, first, lengths);
    if (status == CUDNN_STATUS_SUCCESS)
        status = CALL(cudnnSetRNNDataDescriptor, *described, first.type, layout, count, first.batch, first.size,
                      lengths, NULL);
    free(lengths);
    return status;
}

static cudnnStatus_t describe(int count, const tensor steps[], sequence *described) {
    return describe_as(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, count, steps, described);
}

static cudnnStatus_t set_up_for(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, sequence x) {
    cudnnDataType_t type;
    cudnnRNNDataLayout_t layout;
    int longest, batch, size;
    double padding_value;  // cuDNN 9 insists on a place for it
    TRY(CALL(cudnnGetRNNDataDescriptor, x, &type, &layout, &longest, &batch, &size, 0, NULL, &padding_value));
    return set_up_rnn(handle, rnn, size, type);
}

// Memory

struct memory {
    size_t workspace, reserve;
};

static cudnnStatus_t make_room_for(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, cudnnForwardMode_t mode, sequence x,
                                   struct memory *most) {
    struct memory needed = {0};
    TRY(CALL(cudnnGetRNNTempSpaceSizes, handle, rnn->current, mode, x, &needed.workspace, &needed.reserve));
    if (needed.workspace > most->workspace) most->workspace = needed.workspace;
    if (needed.reserve > most->reserve) most->reserve = needed.reserve;
    return CUDNN_STATUS_SUCCESS;
}

// The old question names neither the mode nor the layout, so the answer is enough for any of them.
static cudnnStatus_t measure(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count, const tensor steps[],
                             struct memory *most) {
    const cudnnRNNDataLayout_t layouts[] = {CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                            CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
                                            CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED};
    int possible_layouts = rnn->padding == CUDNN_RNN_PADDED_IO_ENABLED ? 3 : 1;
    for (int number = 0; number < possible_layouts; number++) {
        TEMPORARY sequence x = NULL;
        TRY(describe_as(layouts[number], count, steps, &x));
        TRY(set_up_for(handle, rnn, x));
        TRY(make_room_for(handle, rnn, CUDNN_FWD_MODE_TRAINING, x, most));
        TRY(make_room_for(handle, rnn, CUDNN_FWD_MODE_INFERENCE, x, most));
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t old_cudnnGetRNNWorkspaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count,
                                           const tensor *steps, size_t *size) {
    struct memory most = {0};
    TRY(old_status(measure(handle, rnn, count, steps, &most)));
    *size = most.workspace;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t old_cudnnGetRNNTrainingReserveSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count,
                                                 const tensor *steps, size_t *size) {
    struct memory most = {0};
    TRY(old_status(measure(handle, rnn, count, steps, &most)));
    *size = most.reserve;
    return CUDNN_STATUS_SUCCESS;
}

// The `Ex` passes. cuDNN 9 takes one descriptor for the hidden state (h) and one for the cell state (c), where cuDNN 7
// took one for each of their values. The parameters with no name were reserved, or repeat another.

cudnnStatus_t old_cudnnRNNForwardInferenceEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                             sequence x_layout, const void *x, tensor hx_layout, const void *hx,
                                             tensor cx_layout, const void *cx, filter, const void *weights,
                                             sequence y_layout, void *y, tensor hy_layout, void *hy,
                                             tensor cy_layout, void *cy,
                                             sequence, const void *, sequence, void *, sequence, void *, sequence, void *,
                                             void *workspace, size_t workspace_size) {
    TRY(old_status(set_up_for(handle, rnn, x_layout)));
    return old_status(CALL(cudnnRNNForward, handle, rnn->current, CUDNN_FWD_MODE_INFERENCE, NULL, x_layout, x,
                           y_layout, y, hx_layout ?: hy_layout, hx, hy, cx_layout ?: cy_layout, cx, cy,
                           rnn->weights_size, weights, workspace_size, workspace, 0, NULL));
}

cudnnStatus_t old_cudnnRNNForwardTrainingEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                            sequence x_layout, const void *x, tensor hx_layout, const void *hx,
                                            tensor cx_layout, const void *cx, filter, const void *weights,
                                            sequence y_layout, void *y, tensor hy_layout, void *hy,
                                            tensor cy_layout, void *cy,
                                            sequence, const void *, sequence, void *, sequence, void *, sequence, void *,
                                            void *workspace, size_t workspace_size, void *reserve, size_t reserve_size) {
    TRY(old_status(set_up_for(handle, rnn, x_layout)));
    return old_status(CALL(cudnnRNNForward, handle, rnn->current, CUDNN_FWD_MODE_TRAINING, NULL, x_layout, x,
                           y_layout, y, hx_layout ?: hy_layout, hx, hy, cx_layout ?: cy_layout, cx, cy,
                           rnn->weights_size, weights, workspace_size, workspace, reserve_size, reserve));
}

cudnnStatus_t old_cudnnRNNBackwardDataEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                         sequence y_layout, const void *y, sequence, const void *dy,
                                         sequence, const void *, tensor dhy_layout, const void *dhy,
                                         tensor dcy_layout, const void *dcy, filter, const void *weights,
                                         tensor hx_layout, const void *hx, tensor cx_layout, const void *cx,
                                         sequence x_layout, void *dx, tensor dhx_layout, void *dhx,
                                         tensor dcx_layout, void *dcx, sequence, void *,
                                         void *workspace, size_t workspace_size, void *reserve, size_t reserve_size) {
    TRY(old_status(set_up_for(handle, rnn, x_layout)));
    tensor h_layout = hx_layout ?: dhy_layout ?: dhx_layout;
    tensor c_layout = cx_layout ?: dcy_layout ?: dcx_layout;
    return old_status(CALL(cudnnRNNBackwardData_v8, handle, rnn->current, NULL, y_layout, y, dy, x_layout, dx,
                           h_layout, hx, dhy, dhx, c_layout, cx, dcy, dcx,
                           rnn->weights_size, weights, workspace_size, workspace, reserve_size, reserve));
}

// cuDNN 7 always added to the gradient that was there.
cudnnStatus_t old_cudnnRNNBackwardWeightsEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                            sequence x_layout, const void *x, tensor h_layout, const void *hx,
                                            sequence y_layout, const void *y, void *workspace, size_t workspace_size,
                                            filter, void *gradient, void *reserve, size_t reserve_size) {
    TRY(old_status(set_up_for(handle, rnn, x_layout)));
    return old_status(CALL(cudnnRNNBackwardWeights_v8, handle, rnn->current, CUDNN_WGRAD_MODE_ADD, NULL, x_layout, x,
                           h_layout, hx, y_layout, y, rnn->weights_size, gradient, workspace_size, workspace,
                           reserve_size, reserve));
}

// The plain passes

#define NO_ATTENTION NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL

cudnnStatus_t old_cudnnRNNForwardInference(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count,
                                           const tensor *x_steps, const void *x, tensor hx_layout, const void *hx,
                                           tensor cx_layout, const void *cx, filter w_layout, const void *weights,
                                           const tensor *y_steps, void *y, tensor hy_layout, void *hy,
                                           tensor cy_layout, void *cy, void *workspace, size_t workspace_size) {
    TEMPORARY sequence x_layout = NULL, y_layout = NULL;
    TRY(old_status(describe(count, x_steps, &x_layout)));
    TRY(old_status(describe(count, y_steps, &y_layout)));
    return old_cudnnRNNForwardInferenceEx(handle, rnn, x_layout, x, hx_layout, hx, cx_layout, cx, w_layout, weights,
                                          y_layout, y, hy_layout, hy, cy_layout, cy, NO_ATTENTION,
                                          workspace, workspace_size);
}

cudnnStatus_t old_cudnnRNNForwardTraining(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count,
                                          const tensor *x_steps, const void *x, tensor hx_layout, const void *hx,
                                          tensor cx_layout, const void *cx, filter w_layout, const void *weights,
                                          const tensor *y_steps, void *y, tensor hy_layout, void *hy,
                                          tensor cy_layout, void *cy, void *workspace, size_t workspace_size,
                                          void *reserve, size_t reserve_size) {
    TEMPORARY sequence x_layout = NULL, y_layout = NULL;
    TRY(old_status(describe(count, x_steps, &x_layout)));
    TRY(old_status(describe(count, y_steps, &y_layout)));
    return old_cudnnRNNForwardTrainingEx(handle, rnn, x_layout, x, hx_layout, hx, cx_layout, cx, w_layout, weights,
                                         y_layout, y, hy_layout, hy, cy_layout, cy, NO_ATTENTION,
                                         workspace, workspace_size, reserve, reserve_size);
}

cudnnStatus_t old_cudnnRNNBackwardData(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count,
                                       const tensor *y_steps, const void *y, const tensor *, const void *dy,
                                       tensor dhy_layout, const void *dhy, tensor dcy_layout, const void *dcy,
                                       filter w_layout, const void *weights,
                                       tensor hx_layout, const void *hx, tensor cx_layout, const void *cx,
                                       const tensor *x_steps, void *dx, tensor dhx_layout, void *dhx,
                                       tensor dcx_layout, void *dcx,
                                       void *workspace, size_t workspace_size, void *reserve, size_t reserve_size) {
    TEMPORARY sequence x_layout = NULL, y_layout = NULL;
    TRY(old_status(describe(count, x_steps, &x_layout)));
    TRY(old_status(describe(count, y_steps, &y_layout)));
    return old_cudnnRNNBackwardDataEx(handle, rnn, y_layout, y, y_layout, dy, NULL, NULL, dhy_layout, dhy,
                                      dcy_layout, dcy, w_layout, weights, hx_layout, hx, cx_layout, cx, x_layout, dx,
                                      dhx_layout, dhx, dcx_layout, dcx, NULL, NULL,
                                      workspace, workspace_size, reserve, reserve_size);
}

cudnnStatus_t old_cudnnRNNBackwardWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int count,
                                          const tensor *x_steps, const void *x, tensor h_layout, const void *hx,
                                          const tensor *y_steps, const void *y,
                                          const void *workspace, size_t workspace_size, filter w_layout, void *gradient,
                                          const void *reserve, size_t reserve_size) {
    TEMPORARY sequence x_layout = NULL, y_layout = NULL;
    TRY(old_status(describe(count, x_steps, &x_layout)));
    TRY(old_status(describe(count, y_steps, &y_layout)));
    return old_cudnnRNNBackwardWeightsEx(handle, rnn, x_layout, x, h_layout, hx, y_layout, y,
                                         (void *)workspace, workspace_size, w_layout, gradient,
                                         (void *)reserve, reserve_size);
}
