// cuSOLVER, of which the card knows only Cholesky's factorisation.

#include <cusolverDn.h>

#include "matrices.h"

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) { ANSWER(handle, new_handle()); }

// The upper half of a matrix is the lower half of its transpose.
static cusolverStatus_t factorise(cublasFillMode_t half, int size, void *a, cudaDataType type, int lda, int *failure) {
    struct matrices lower = {a, type, size, size, lda, half == CUBLAS_FILL_MODE_LOWER ? CUBLAS_OP_N : CUBLAS_OP_T,
                             1, 0};
    if (!is_possible(lower)) return CUSOLVER_STATUS_INVALID_VALUE;
    return COMPUTE(factorise, matrices(lower), array((struct array){failure, CUDA_R_32I, 1, {1}, {1}}));
}

#define CHOLESKY(letter, T, type)                                                                                      \
    cusolverStatus_t cusolverDn##letter##potrf_bufferSize(cusolverDnHandle_t, cublasFillMode_t, int, T *, int,         \
                                                          int *size) {                                                 \
        ANSWER(size, 1);                                                                                               \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##letter##potrf(cusolverDnHandle_t, cublasFillMode_t half, int size, T *a, int lda,     \
                                               T *, int, int *failure) {                                               \
        return factorise(half, size, a, type, lda, failure);                                                           \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##letter##potrfBatched(cusolverDnHandle_t, cublasFillMode_t half, int size, T *a[],     \
                                                      int lda, int *failures, int count) {                             \
        cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;                                                             \
        for (int i = 0; i < count && !status; i++) status = factorise(half, size, a[i], type, lda, &failures[i]);      \
        return status;                                                                                                 \
    }

FOR_EACH_TYPE(CHOLESKY)
