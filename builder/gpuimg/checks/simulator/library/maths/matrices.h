// The matrices of cuBLAS and cuSOLVER, which lie column by column.

#pragma once

#include <cublas_v2.h>

#include "maths.h"

#define FOR_EACH_TYPE(define)          \
    define(S, float, CUDA_R_32F)       \
    define(D, double, CUDA_R_64F)      \
    define(C, cuComplex, CUDA_C_32F)   \
    define(Z, cuDoubleComplex, CUDA_C_64F)

// The rows and columns are those that it has once the operation is applied.
struct matrices {
    const void *address;
    cudaDataType type;
    long long rows, columns, leading;
    cublasOperation_t operation;
    long long count, stride;
};

static inline bool is_possible(struct matrices given) {
    if (given.rows < 0 || given.columns < 0 || given.count < 0) return false;
    return given.leading >= (given.operation == CUBLAS_OP_N ? given.rows : given.columns);
}

static inline char *matrices(struct matrices given) {
    bool is_plain = given.operation == CUBLAS_OP_N;
    return array((struct array){given.address, given.type, 3, {given.count, given.rows, given.columns},
                                {given.stride, is_plain ? 1 : given.leading, is_plain ? given.leading : 1}});
}

// With whether it is to be conjugated.
static inline char *operand(struct matrices given) {
    return LIST(matrices(given), integer(given.operation == CUBLAS_OP_C));
}
