// cuDNN's functions for tensors, activations, pooling and normalisation.

#include "descriptors.h"

#define RESULT(descriptor, address) blended(alpha, beta, read_tensor(descriptor, address))

cudnnStatus_t cudnnAddTensor(cudnnHandle_t, const void *alpha, tensor x_layout, const void *x, const void *beta,
                             tensor y_layout, void *y) {
    return COMPUTE(activate, activation_of(NULL), TENSOR(x_layout, x), RESULT(y_layout, y));
}

cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void *alpha, tensor x_layout, const void *x,
                                   const void *beta, tensor y_layout, void *y) {
    return cudnnAddTensor(handle, alpha, x_layout, x, beta, y_layout, y);
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t, cudnnActivationDescriptor_t activation, const void *alpha,
                                     tensor x_layout, const void *x, const void *beta, tensor y_layout, void *y) {
    return COMPUTE(activate, activation_of(activation), TENSOR(x_layout, x), RESULT(y_layout, y));
}

// Pooling

static char *pooling_of(cudnnPoolingDescriptor_t descriptor) {
    enum { MOST = MOST_AXES - 2 };
    cudnnPoolingMode_t mode = CUDNN_POOLING_MAX;
    cudnnNanPropagation_t nan = CUDNN_PROPAGATE_NAN;
    int rank = 0, window[MOST], padding[MOST], strides[MOST];
    READ(cudnnGetPoolingNdDescriptor, descriptor, MOST, &mode, &nan, &rank, window, padding, strides);
    return LIST(integer(mode), integer(nan == CUDNN_PROPAGATE_NAN), integers(rank, window), integers(rank, padding),
                integers(rank, strides));
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t, cudnnPoolingDescriptor_t pooling, const void *alpha, tensor x_layout,
                                  const void *x, const void *beta, tensor y_layout, void *y) {
    return COMPUTE(pool, pooling_of(pooling), TENSOR(x_layout, x), RESULT(y_layout, y));
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t, cudnnPoolingDescriptor_t pooling, const void *alpha, tensor,
                                   const void *, tensor dy_layout, const void *dy, tensor x_layout, const void *x,
                                   const void *beta, tensor dx_layout, void *dx) {
    return COMPUTE(pool_back, pooling_of(pooling), TENSOR(x_layout, x), TENSOR(dy_layout, dy), RESULT(dx_layout, dx));
}

// Local response normalisation

static char *response_of(cudnnLRNDescriptor_t descriptor) {
    unsigned width = 1;
    double alpha = 0, beta = 0, bias = 0;
    READ(cudnnGetLRNDescriptor, descriptor, &width, &alpha, &beta, &bias);
    return LIST(integer(width), real(alpha), real(beta), real(bias));
}

cudnnStatus_t cudnnLRNCrossChannelForward(cudnnHandle_t, cudnnLRNDescriptor_t response, cudnnLRNMode_t,
                                          const void *alpha, tensor x_layout, const void *x, const void *beta,
                                          tensor y_layout, void *y) {
    return COMPUTE(normalise_response, response_of(response), TENSOR(x_layout, x), RESULT(y_layout, y));
}

cudnnStatus_t cudnnLRNCrossChannelBackward(cudnnHandle_t, cudnnLRNDescriptor_t response, cudnnLRNMode_t,
                                           const void *alpha, tensor, const void *, tensor dy_layout, const void *dy,
                                           tensor x_layout, const void *x, const void *beta, tensor dx_layout,
                                           void *dx) {
    return COMPUTE(normalise_response_back, response_of(response), TENSOR(x_layout, x), TENSOR(dy_layout, dy),
                   RESULT(dx_layout, dx));
}

// Batch normalisation. The shape of its weights says along which axes it works, so the mode does not matter.

typedef cudnnBatchNormMode_t mode;
typedef cudnnBatchNormOps_t steps;
typedef cudnnActivationDescriptor_t activation;

#define WEIGHTS(address) TENSOR(weights_layout, address)

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(cudnnHandle_t, mode, steps, tensor, tensor,
                                                                       tensor, tensor, activation, size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(cudnnHandle_t, mode, steps, tensor, tensor, tensor,
                                                                tensor, tensor, tensor, activation, size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t, mode, steps, activation, tensor,
                                                                   size_t *size) {
    ANSWER(size, SOME_BYTES);
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(cudnnHandle_t, mode, const void *alpha, const void *beta,
                                                      tensor x_layout, const void *x, tensor y_layout, void *y,
                                                      tensor weights_layout, const void *scale, const void *offset,
                                                      const void *mean, const void *variance, double epsilon) {
    return COMPUTE(normalise_by, TENSOR(x_layout, x), WEIGHTS(scale), WEIGHTS(offset), WEIGHTS(mean), WEIGHTS(variance),
                   real(epsilon), RESULT(y_layout, y));
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t, mode, steps steps, const void *alpha, const void *beta, tensor x_layout, const void *x,
    tensor z_layout, const void *z, tensor y_layout, void *y, tensor weights_layout, const void *scale,
    const void *offset, double share, void *running_mean, void *running_variance, double epsilon, void *saved_mean,
    void *saved_factor, activation activation, void *, size_t, void *, size_t) {
    bool adds = steps == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    return COMPUTE(normalise_batch, TENSOR(x_layout, x), WEIGHTS(scale), WEIGHTS(offset), real(epsilon),
                   TENSOR(adds ? z_layout : NULL, z),
                   activation_of(steps == CUDNN_BATCHNORM_OPS_BN ? NULL : activation),
                   LIST(real(share), WEIGHTS(running_mean), WEIGHTS(running_variance)),
                   LIST(WEIGHTS(saved_mean), WEIGHTS(saved_factor)), RESULT(y_layout, y));
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(cudnnHandle_t handle, mode mode, const void *alpha,
                                                     const void *beta, tensor x_layout, const void *x, tensor y_layout,
                                                     void *y, tensor weights_layout, const void *scale,
                                                     const void *offset, double share, void *running_mean,
                                                     void *running_variance, double epsilon, void *saved_mean,
                                                     void *saved_factor) {
    return cudnnBatchNormalizationForwardTrainingEx(
        handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, x_layout, x, NULL, NULL, y_layout, y, weights_layout, scale,
        offset, share, running_mean, running_variance, epsilon, saved_mean, saved_factor, NULL, NULL, 0, NULL, 0);
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t, mode, steps steps, const void *alpha, const void *beta, const void *weights_alpha,
    const void *weights_beta, tensor x_layout, const void *x, tensor y_layout, const void *y, tensor dy_layout,
    const void *dy, tensor dz_layout, void *dz, tensor dx_layout, void *dx, tensor weights_layout, const void *scale,
    const void *, void *d_scale, void *d_offset, double epsilon, const void *saved_mean, const void *saved_factor,
    activation, void *, size_t, void *, size_t) {
    bool has_relu = steps != CUDNN_BATCHNORM_OPS_BN, adds = steps == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    return COMPUTE(normalise_batch_back, TENSOR(x_layout, x), TENSOR(dy_layout, dy), WEIGHTS(scale), real(epsilon),
                   LIST(WEIGHTS(saved_mean), WEIGHTS(saved_factor)), TENSOR(has_relu ? y_layout : NULL, y),
                   TENSOR(adds ? dz_layout : NULL, dz), RESULT(dx_layout, dx),
                   blended(weights_alpha, weights_beta, read_tensor(weights_layout, d_scale)),
                   blended(weights_alpha, weights_beta, read_tensor(weights_layout, d_offset)));
}

cudnnStatus_t cudnnBatchNormalizationBackward(cudnnHandle_t handle, mode mode, const void *alpha, const void *beta,
                                              const void *weights_alpha, const void *weights_beta, tensor x_layout,
                                              const void *x, tensor dy_layout, const void *dy, tensor dx_layout,
                                              void *dx, tensor weights_layout, const void *scale, void *d_scale,
                                              void *d_offset, double epsilon, const void *saved_mean,
                                              const void *saved_factor) {
    return cudnnBatchNormalizationBackwardEx(handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, weights_alpha,
                                             weights_beta, x_layout, x, NULL, NULL, dy_layout, dy, NULL, NULL,
                                             dx_layout, dx, weights_layout, scale, NULL, d_scale, d_offset, epsilon,
                                             saved_mean, saved_factor, NULL, NULL, 0, NULL, 0);
}
