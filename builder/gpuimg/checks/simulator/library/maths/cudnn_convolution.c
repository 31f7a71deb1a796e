// cuDNN's older API for convolutions.

#include "descriptors.h"

typedef cudnnConvolutionDescriptor_t convolution;

// TensorFlow times every algorithm that is offered, and here they are all the same. Programs ask for these two by name.
enum { PLAIN_ALGORITHM = 0, DETERMINISTIC_ALGORITHM = 1 };

static bool is_offered(int algorithm) { return algorithm == PLAIN_ALGORITHM || algorithm == DETERMINISTIC_ALGORITHM; }

static char *geometry_of(convolution descriptor) {
    enum { MOST = MOST_AXES - 2 };
    int rank = 0, padding[MOST], strides[MOST], dilations[MOST], groups = 1;
    cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    cudnnDataType_t type;
    READ(cudnnGetConvolutionNdDescriptor, descriptor, MOST, &rank, padding, strides, dilations, &mode, &type);
    READ(cudnnGetConvolutionGroupCount, descriptor, &groups);
    return LIST(integers(rank, padding), integers(rank, padding), integers(rank, strides), integers(rank, dilations),
                integer(mode == CUDNN_CONVOLUTION), integer(groups));
}

// cuDNN 8 has dropped the last of each three, so its signature is from the manual of cuDNN 7.
#define ALGORITHMS(Direction, First, Second, Result, Algorithm, Performance)                                           \
    cudnnStatus_t cudnnGetConvolution##Direction##WorkspaceSize(cudnnHandle_t, First, Second, convolution, Result,     \
                                                                Algorithm algorithm, size_t *size) {                   \
        if (!is_offered(algorithm)) return not_supported();                                                            \
        ANSWER(size, 0);                                                                                               \
    }                                                                                                                  \
    cudnnStatus_t cudnnGetConvolution##Direction##Algorithm_v7(cudnnHandle_t, First, Second, convolution, Result, int, \
                                                               int *count, Performance *choices) {                     \
        *count = 1;                                                                                                    \
        ANSWER(choices, ((Performance){.algo = (int)DETERMINISTIC_ALGORITHM, .status = CUDNN_STATUS_SUCCESS}));        \
    }                                                                                                                  \
    cudnnStatus_t cudnnGetConvolution##Direction##Algorithm(cudnnHandle_t, First, Second, convolution, Result, int,    \
                                                            size_t, int *algorithm) {                                  \
        ANSWER(algorithm, DETERMINISTIC_ALGORITHM);                                                                    \
    }

ALGORITHMS(Forward, tensor, filter, tensor, cudnnConvolutionFwdAlgo_t, cudnnConvolutionFwdAlgoPerf_t)
ALGORITHMS(BackwardData, filter, tensor, tensor, cudnnConvolutionBwdDataAlgo_t, cudnnConvolutionBwdDataAlgoPerf_t)
ALGORITHMS(BackwardFilter, tensor, tensor, filter, cudnnConvolutionBwdFilterAlgo_t, cudnnConvolutionBwdFilterAlgoPerf_t)

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void *alpha, tensor x_layout, const void *x,
                                      filter w_layout, const void *w, convolution geometry,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *, size_t, const void *beta,
                                      tensor y_layout, void *y) {
    if (!is_offered(algorithm)) return not_supported();
    return COMPUTE(convolve, TENSOR(x_layout, x), FILTER(w_layout, w), geometry_of(geometry),
                   blended(alpha, beta, read_tensor(y_layout, y)));
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t, const void *alpha, filter w_layout, const void *w,
                                           tensor dy_layout, const void *dy, convolution geometry,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *, size_t, const void *beta,
                                           tensor dx_layout, void *dx) {
    if (!is_offered(algorithm)) return not_supported();
    return COMPUTE(convolve_back_to_input, FILTER(w_layout, w), TENSOR(dy_layout, dy), geometry_of(geometry),
                   blended(alpha, beta, read_tensor(dx_layout, dx)));
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t, const void *alpha, tensor x_layout, const void *x,
                                             tensor dy_layout, const void *dy, convolution geometry,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void *, size_t,
                                             const void *beta, filter dw_layout, void *dw) {
    if (!is_offered(algorithm)) return not_supported();
    return COMPUTE(convolve_back_to_filter, TENSOR(x_layout, x), TENSOR(dy_layout, dy), geometry_of(geometry),
                   blended(alpha, beta, read_filter(dw_layout, dw)));
}

cudnnStatus_t cudnnConvolutionBiasActivationForward(cudnnHandle_t, const void *alpha, tensor x_layout, const void *x,
                                                    filter w_layout, const void *w, convolution geometry,
                                                    cudnnConvolutionFwdAlgo_t algorithm, void *, size_t,
                                                    const void *z_factor, tensor z_layout, const void *z,
                                                    tensor bias_layout, const void *bias,
                                                    cudnnActivationDescriptor_t activation, tensor y_layout, void *y) {
    if (!is_offered(algorithm)) return not_supported();
    return COMPUTE(convolve_and_finish, TENSOR(x_layout, x), FILTER(w_layout, w), geometry_of(geometry),
                   blended(alpha, z_factor, read_tensor(z_layout, z ?: y)), TENSOR(bias_layout, bias),
                   activation_of(activation), TENSOR(y_layout, y));
}
