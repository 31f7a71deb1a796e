// cuBLAS. Its matrices lie column by column.

#include <cublas_v2.h>

#include "matrices.h"

cublasStatus_t cublasCreate(cublasHandle_t *handle) { ANSWER(handle, new_handle()); }
cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t *mode) { ANSWER(mode, CUBLAS_DEFAULT_MATH); }

// The card's memory is the host's, so a number can be read wherever it is.
cublasStatus_t cublasGetPointerMode(cublasHandle_t, cublasPointerMode_t *mode) {
    ANSWER(mode, CUBLAS_POINTER_MODE_HOST);
}

cublasStatus_t cublasGetVersion(cublasHandle_t, int *version) {
    ANSWER(version, settings.runtime / 1000 * 10000 + settings.runtime % 1000 * 10);
}

// Products of matrices

// cuBLAS 10 names a data type to compute in, and later ones a compute type. Their numbers do not overlap.
static cudaDataType type_of_factors(int compute_type, cudaDataType result) {
    bool is_half = compute_type == CUDA_R_16F || compute_type == CUBLAS_COMPUTE_16F ||
                   compute_type == CUBLAS_COMPUTE_16F_PEDANTIC;
    if (is_half) return CUDA_R_16F;
    return result == CUDA_R_16F || result == CUDA_R_16BF ? CUDA_R_32F : result;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t, cublasOperation_t a_operation, cublasOperation_t b_operation,
                                          int m, int n, int k, const void *alpha,
                                          const void *a, cudaDataType a_type, int lda, long long a_stride,
                                          const void *b, cudaDataType b_type, int ldb, long long b_stride,
                                          const void *beta, void *c, cudaDataType c_type, int ldc, long long c_stride,
                                          int batch, cublasComputeType_t compute_type, cublasGemmAlgo_t) {
    struct matrices on_a = {a, a_type, m, k, lda, a_operation, batch, a_stride};
    struct matrices on_b = {b, b_type, k, n, ldb, b_operation, batch, b_stride};
    struct matrices on_c = {c, c_type, m, n, ldc, CUBLAS_OP_N, batch, c_stride};
    if (!is_possible(on_a) || !is_possible(on_b) || !is_possible(on_c)) return CUBLAS_STATUS_INVALID_VALUE;
    cudaDataType factors = type_of_factors(compute_type, c_type);
    return COMPUTE(multiply, number(alpha, factors), operand(on_a), operand(on_b), number(beta, factors),
                   matrices(on_c));
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation,
                            int m, int n, int k, const void *alpha, const void *a, cudaDataType a_type, int lda,
                            const void *b, cudaDataType b_type, int ldb, const void *beta,
                            void *c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute_type, cublasGemmAlgo_t algorithm) {
    return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type, lda, 0, b, b_type,
                                      ldb, 0, beta, c, c_type, ldc, 0, 1, compute_type, algorithm);
}

cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation,
                                   int m, int n, int k, const void *alpha,
                                   const void *const a[], cudaDataType a_type, int lda,
                                   const void *const b[], cudaDataType b_type, int ldb, const void *beta,
                                   void *const c[], cudaDataType c_type, int ldc,
                                   int batch, cublasComputeType_t compute_type, cublasGemmAlgo_t algorithm) {
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
    for (int i = 0; i < batch && status == CUBLAS_STATUS_SUCCESS; i++)
        status = cublasGemmEx(handle, a_operation, b_operation, m, n, k, alpha, a[i], a_type, lda, b[i], b_type, ldb,
                              beta, c[i], c_type, ldc, compute_type, algorithm);
    return status;
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation,
                             int m, int n, int k, const float *alpha, const void *a, cudaDataType a_type, int lda,
                             const void *b, cudaDataType b_type, int ldb, const float *beta,
                             void *c, cudaDataType c_type, int ldc) {
    return cublasGemmEx(handle, a_operation, b_operation, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta,
                        c, c_type, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

// The functions that have a letter for their type

#define PRODUCTS(letter, T, type)                                                                                      \
    cublasStatus_t cublas##letter##gemm_v2(cublasHandle_t handle, cublasOperation_t a_operation,                       \
                                           cublasOperation_t b_operation, int m, int n, int k, const T *alpha,         \
                                           const T *a, int lda, const T *b, int ldb, const T *beta, T *c, int ldc) {   \
        return cublasGemmEx(handle, a_operation, b_operation, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c,     \
                            type, ldc, (int)type, CUBLAS_GEMM_DEFAULT);                                                \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##gemmBatched(cublasHandle_t handle, cublasOperation_t a_operation,                   \
                                               cublasOperation_t b_operation, int m, int n, int k, const T *alpha,     \
                                               const T *const a[], int lda, const T *const b[], int ldb,               \
                                               const T *beta, T *const c[], int ldc, int batch) {                      \
        return cublasGemmBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, (void *)a, type, lda, (void *)b,  \
                                   type, ldb, beta, (void *)c, type, ldc, batch, (int)type, CUBLAS_GEMM_DEFAULT);      \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##gemmStridedBatched(                                                                 \
        cublasHandle_t handle, cublasOperation_t a_operation, cublasOperation_t b_operation, int m, int n, int k,      \
        const T *alpha, const T *a, int lda, long long a_stride, const T *b, int ldb, long long b_stride,              \
        const T *beta, T *c, int ldc, long long c_stride, int batch) {                                                 \
        return cublasGemmStridedBatchedEx(handle, a_operation, b_operation, m, n, k, alpha, a, type, lda, a_stride, b, \
                                          type, ldb, b_stride, beta, c, type, ldc, c_stride, batch, (int)type,         \
                                          CUBLAS_GEMM_DEFAULT);                                                        \
    }                                                                                                                  \
    cublasStatus_t cublas##letter##gemv_v2(cublasHandle_t, cublasOperation_t operation, int m, int n, const T *alpha,  \
                                           const T *a, int lda, const T *x, int x_step, const T *beta, T *y,           \
                                           int y_step) {                                                               \
        int rows = operation == CUBLAS_OP_N ? m : n, columns = m + n - rows;                                           \
        struct matrices on_a = {a, type, rows, columns, lda, operation, 1, 0};                                         \
        if (!is_possible(on_a)) return CUBLAS_STATUS_INVALID_VALUE;                                                    \
        return COMPUTE(multiply, number(alpha, type), operand(on_a),                                                   \
                       LIST(COLUMN(x, type, columns, x_step), integer(0)), number(beta, type),                         \
                       COLUMN(y, type, rows, y_step));                                                                 \
    }

// A vector with a negative step starts at its far end.
#define COLUMN(start, type, length, step) \
    array((struct array){start - (step < 0 ? (length - 1l) * step : 0), type, 3, {1, length, 1}, {0, step, 0}})

#define SCALING(name, Factor, factor_type, T, type)                                                 \
    cublasStatus_t name(cublasHandle_t, int length, const Factor *factor, T *x, int step) {         \
        if (length <= 0 || step <= 0) return CUBLAS_STATUS_SUCCESS;                                 \
        return COMPUTE(scale, number(factor, factor_type), COLUMN(x, type, length, step));          \
    }

#define TRIANGULAR_SYSTEMS(letter, T, type)                                                                          \
    cublasStatus_t cublas##letter##trsm_v2(cublasHandle_t, cublasSideMode_t side, cublasFillMode_t half,             \
                                           cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n,     \
                                           const T *alpha, const T *a, int lda, T *b, int ldb) {                     \
        int size = side == CUBLAS_SIDE_LEFT ? m : n;                                                                 \
        struct matrices on_a = {a, type, size, size, lda, operation, 1, 0};                                          \
        struct matrices on_b = {b, type, m, n, ldb, CUBLAS_OP_N, 1, 0};                                              \
        if (!is_possible(on_a) || !is_possible(on_b)) return CUBLAS_STATUS_INVALID_VALUE;                            \
        bool is_lower = (half == CUBLAS_FILL_MODE_LOWER) == (operation == CUBLAS_OP_N);                              \
        return COMPUTE(solve_triangular, operand(on_a), integer(is_lower), integer(diagonal == CUBLAS_DIAG_UNIT),    \
                       integer(side == CUBLAS_SIDE_LEFT), number(alpha, type), matrices(on_b));                      \
    }                                                                                                                \
    cublasStatus_t cublas##letter##trsmBatched(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t half,  \
                                               cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n, \
                                               const T *alpha, const T *const a[], int lda, T *const b[], int ldb,   \
                                               int batch) {                                                          \
        cublasStatus_t status = CUBLAS_STATUS_SUCCESS;                                                               \
        for (int i = 0; i < batch && status == CUBLAS_STATUS_SUCCESS; i++)                                           \
            status =                                                                                                 \
                cublas##letter##trsm_v2(handle, side, half, operation, diagonal, m, n, alpha, a[i], lda, b[i], ldb); \
        return status;                                                                                               \
    }

#define SCALING_BY_OWN_TYPE(letter, T, type) SCALING(cublas##letter##scal_v2, T, type, T, type)

FOR_EACH_TYPE(PRODUCTS)
FOR_EACH_TYPE(TRIANGULAR_SYSTEMS)
FOR_EACH_TYPE(SCALING_BY_OWN_TYPE)
SCALING(cublasCsscal_v2, float, CUDA_R_32F, cuComplex, CUDA_C_32F)
SCALING(cublasZdscal_v2, double, CUDA_R_64F, cuDoubleComplex, CUDA_C_64F)
