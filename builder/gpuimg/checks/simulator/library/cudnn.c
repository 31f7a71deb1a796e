// cuDNN. It states the environment's version, offers one way to do everything, and computes nothing.

#include <cudnn.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

#define ANSWER(place, value) return *(place) = (value), CUDNN_STATUS_SUCCESS

// TensorFlow takes a size of zero for a buffer that is missing.
enum { SOME_BYTES = 256 };

size_t cudnnGetVersion(void) {
    int major = settings.cudnn[0];
    return major * (major >= 9 ? 10000 : 1000) + settings.cudnn[1] * 100 + settings.cudnn[2];
}

size_t cudnnGetCudartVersion(void) { return settings.runtime; }
cudnnStatus_t cudnnGetProperty(libraryPropertyType part, int *value) { ANSWER(value, settings.cudnn[part]); }
const char *cudnnGetErrorString(cudnnStatus_t error) { return error ? "an error of the simulated cuDNN" : "no error"; }
void cudnnGetLastErrorString(char *message, size_t size) { memset(message, 0, size); }

#define CREATES(function, type) \
    cudnnStatus_t function(type *handle) { ANSWER(handle, new_handle()); }

CREATES(cudnnCreate, cudnnHandle_t)
CREATES(cudnnCreateActivationDescriptor, cudnnActivationDescriptor_t)
CREATES(cudnnCreateDropoutDescriptor, cudnnDropoutDescriptor_t)
CREATES(cudnnCreateFilterDescriptor, cudnnFilterDescriptor_t)
CREATES(cudnnCreatePoolingDescriptor, cudnnPoolingDescriptor_t)
CREATES(cudnnCreateRNNDataDescriptor, cudnnRNNDataDescriptor_t)
CREATES(cudnnCreateRNNDescriptor, cudnnRNNDescriptor_t)
CREATES(cudnnCreateTensorDescriptor, cudnnTensorDescriptor_t)

// The backend API: one engine with one configuration, and no workspace, knobs or notes.

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t, cudnnBackendDescriptor_t *handle) {
    ANSWER(handle, new_handle());
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t *count, void *values) {
    bool is_number = type == CUDNN_TYPE_INT64;
    if (count) *count = is_number || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    if (count && (name == CUDNN_ATTR_ENGINE_KNOB_INFO || name == CUDNN_ATTR_ENGINECFG_KNOB_CHOICES)) *count = 0;
    if (is_number && room) *(int64_t *)values = name == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT;
    return CUDNN_STATUS_SUCCESS;
}

// The older API for convolutions. TensorFlow reads back the kind of arithmetic that it has set.

struct cudnnConvolutionStruct {
    cudnnMathType_t arithmetic;
};

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *convolution) {
    ANSWER(convolution, calloc(1, sizeof **convolution));
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convolution) {
    free(convolution);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, cudnnMathType_t arithmetic) {
    ANSWER(&convolution->arithmetic, arithmetic);
}

cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, cudnnMathType_t *arithmetic) {
    ANSWER(arithmetic, convolution->arithmetic);
}

#define CONVOLUTION(direction, first, second, result, algorithm, performance)                                        \
    cudnnStatus_t cudnnGetConvolution##direction##WorkspaceSize(                                                     \
        cudnnHandle_t, first, second, cudnnConvolutionDescriptor_t, result, algorithm, size_t *size) {               \
        ANSWER(size, 0);                                                                                             \
    }                                                                                                                \
    cudnnStatus_t cudnnGetConvolution##direction##Algorithm_v7(                                                      \
        cudnnHandle_t, first, second, cudnnConvolutionDescriptor_t, result, int, int *count, performance *choices) { \
        *count = 1;                                                                                                  \
        ANSWER(choices, ((performance){.algo = 1, .status = CUDNN_STATUS_SUCCESS}));                                 \
    }

CONVOLUTION(Forward, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t,
            cudnnConvolutionFwdAlgo_t, cudnnConvolutionFwdAlgoPerf_t)
CONVOLUTION(BackwardData, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
            cudnnConvolutionBwdDataAlgo_t, cudnnConvolutionBwdDataAlgoPerf_t)
CONVOLUTION(BackwardFilter, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
            cudnnConvolutionBwdFilterAlgo_t, cudnnConvolutionBwdFilterAlgoPerf_t)

// An RNN's weights are read back as tensors, and each of these is one number.

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t, int room, cudnnDataType_t *type, int *rank,
                                         int sizes[], int strides[]) {
    for (int i = 0; i < room; i++) sizes[i] = strides[i] = 1;
    *rank = room;
    ANSWER(type, CUDNN_DATA_FLOAT);
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t, int room, cudnnDataType_t *type,
                                         cudnnTensorFormat_t *format, int *rank, int sizes[]) {
    *format = CUDNN_TENSOR_NCHW;
    return cudnnGetTensorNdDescriptor(NULL, room, type, rank, sizes, sizes);
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t, cudnnRNNDescriptor_t, int32_t, size_t, const void *weights, int32_t,
                                      cudnnTensorDescriptor_t, void **matrix, cudnnTensorDescriptor_t, void **bias) {
    if (matrix) *matrix = (void *)weights;
    if (bias) *bias = (void *)weights;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t, cudnnDataType_t *type, cudnnRNNDataLayout_t *layout,
                                        int *longest, int *batch, int *size, int, int[], void *) {
    *layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
    *longest = *batch = *size = 1;
    ANSWER(type, CUDNN_DATA_FLOAT);
}

// The sizes of other buffers

cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t, size_t *size) { ANSWER(size, SOME_BYTES); }
cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t, cudnnRNNDescriptor_t, size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t, cudnnRNNDescriptor_t, cudnnForwardMode_t,
                                        cudnnRNNDataDescriptor_t, size_t *workspace, size_t *reserve) {
    if (workspace) *workspace = SOME_BYTES;
    if (reserve) *reserve = SOME_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

typedef cudnnTensorDescriptor_t tensor;

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(cudnnHandle_t, cudnnBatchNormMode_t,
                                                                       cudnnBatchNormOps_t, tensor, tensor, tensor,
                                                                       tensor, cudnnActivationDescriptor_t,
                                                                       size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(cudnnHandle_t, cudnnBatchNormMode_t,
                                                                cudnnBatchNormOps_t, tensor, tensor, tensor, tensor,
                                                                tensor, tensor, cudnnActivationDescriptor_t,
                                                                size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t, cudnnBatchNormMode_t,
                                                                   cudnnBatchNormOps_t, cudnnActivationDescriptor_t,
                                                                   tensor, size_t *size) {
    ANSWER(size, SOME_BYTES);
}

// cuDNN 9 has dropped these, so their signatures are from the manuals of cuDNN 7 and 8.

#define CHOOSES_ALGORITHM(direction)                                                                              \
    cudnnStatus_t cudnnGetConvolution##direction##Algorithm(cudnnHandle_t, void *, void *, void *, void *, int, \
                                                            size_t, int *algorithm) {                             \
        ANSWER(algorithm, 1);                                                                                     \
    }

CHOOSES_ALGORITHM(Forward)
CHOOSES_ALGORITHM(BackwardData)
CHOOSES_ALGORITHM(BackwardFilter)

cudnnStatus_t cudnnGetRNNParamsSize(cudnnHandle_t, cudnnRNNDescriptor_t, tensor, size_t *size, cudnnDataType_t) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetRNNWorkspaceSize(cudnnHandle_t, cudnnRNNDescriptor_t, int, const tensor *, size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetRNNTrainingReserveSize(cudnnHandle_t, cudnnRNNDescriptor_t, int, const tensor *, size_t *size) {
    ANSWER(size, SOME_BYTES);
}
