// Reads descriptors back from the real cuDNN.

#include "descriptors.h"

#include <dlfcn.h>
#include <stdlib.h>

void *find_in_real_cudnn(const char *name) {
    void *library = *settings.cudnn ? dlopen(settings.cudnn, RTLD_LAZY | RTLD_LOCAL) : NULL;
    return library ? dlsym(library, name) : NULL;
}

bool has_succeeded(const char *function, int status) {
    if (status == CUDNN_STATUS_SUCCESS) return true;
    char *what = text("a call whose descriptor %s does not give back (status %d)", function, status);
    gpuimg_cannot_compute(what);
    free(what);
    return false;
}

int cudnn_major(void) {
    int major = CUDNN_MAJOR;
    READ(cudnnGetProperty, MAJOR_VERSION, &major);
    return major;
}

// cuDNN 9 has renumbered the statuses.
cudnnStatus_t not_supported(void) { return cudnn_major() >= 9 ? CUDNN_STATUS_NOT_SUPPORTED : 9; }

// The real functions for descriptors take zeroed memory as a handle, though NVIDIA does not promise that.
cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) { ANSWER(handle, calloc(1, 1 << 16)); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return free(handle), CUDNN_STATUS_SUCCESS; }

cudaDataType number_type(cudnnDataType_t type) {
    switch (type) {
    case CUDNN_DATA_HALF: return CUDA_R_16F;
    case CUDNN_DATA_FLOAT: return CUDA_R_32F;
    case CUDNN_DATA_DOUBLE: return CUDA_R_64F;
    case CUDNN_DATA_BFLOAT16: return CUDA_R_16BF;
    default: return CUDA_R_8I;  // maths/ refuses it, like any other that it lacks
    }
}

struct array read_tensor(tensor descriptor, const void *address) {
    cudnnDataType_t type;
    int rank, sizes[MOST_AXES], strides[MOST_AXES];
    if (!descriptor || !READ(cudnnGetTensorNdDescriptor, descriptor, MOST_AXES, &type, &rank, sizes, strides))
        return (struct array){0};
    struct array result = {.address = address, .type = number_type(type), .rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        result.sizes[axis] = sizes[axis];
        result.strides[axis] = strides[axis];
    }
    return result;
}

// Its axes are the output's channels, the input's, and then those of space, however they lie in memory.
struct array read_filter(filter descriptor, const void *address) {
    cudnnDataType_t type;
    cudnnTensorFormat_t format;
    int rank, sizes[MOST_AXES];
    if (!READ(cudnnGetFilterNdDescriptor, descriptor, MOST_AXES, &type, &format, &rank, sizes))
        return (struct array){0};
    struct array result = {.address = address, .type = number_type(type), .rank = rank};
    for (int axis = 0; axis < rank; axis++) result.sizes[axis] = sizes[axis];
    result = packed(result);
    if (format == CUDNN_TENSOR_NHWC) {
        result.strides[1] = 1;
        for (int axis = 2; axis < rank; axis++) result.strides[axis] *= sizes[1];
    }
    return result;
}

char *factor(const void *value, struct array data) {
    return number(value, data.type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F);
}

char *blended(const void *alpha, const void *beta, struct array result) {
    return LIST(array(result), factor(alpha, result), factor(beta, result));
}

char *activation_of(cudnnActivationDescriptor_t descriptor) {
    cudnnActivationMode_t mode = CUDNN_ACTIVATION_IDENTITY;
    cudnnNanPropagation_t nan;
    double coefficient = 0;
    if (descriptor) READ(cudnnGetActivationDescriptor, descriptor, &mode, &nan, &coefficient);
    return LIST(integer(mode), real(coefficient));
}
