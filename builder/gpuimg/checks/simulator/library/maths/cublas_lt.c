// cuBLASLt, through which XLA adds a bias and an activation to a product.

#include <cublasLt.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "matrices.h"

// A descriptor keeps each attribute in the low bytes of a word. All of those that matter here start as zero.
enum { ATTRIBUTES = 64 };

static void *new_descriptor(void) { return calloc(ATTRIBUTES, sizeof(int64_t)); }
static int64_t *attributes_of(const void *descriptor) { return (int64_t *)descriptor; }

static cublasStatus_t set_attribute(void *descriptor, unsigned attribute, const void *value, size_t size) {
    if (attribute >= ATTRIBUTES || size > sizeof(int64_t)) return gpuimg_unanswered("cublasLt with a new attribute");
    attributes_of(descriptor)[attribute] = 0;
    memcpy(&attributes_of(descriptor)[attribute], value, size);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t get_attribute(void *descriptor, unsigned attribute, void *value, size_t size, size_t *written) {
    if (attribute >= ATTRIBUTES || size > sizeof(int64_t)) return gpuimg_unanswered("cublasLt with a new attribute");
    if (value) memcpy(value, &attributes_of(descriptor)[attribute], size);
    if (written) *written = size;
    return CUBLAS_STATUS_SUCCESS;
}

#define DESCRIPTOR(Name, Attribute)                                                                                   \
    cublasStatus_t Name##SetAttribute(Name##_t descriptor, Attribute attribute, const void *value, size_t size) {     \
        return set_attribute(descriptor, attribute, value, size);                                                     \
    }                                                                                                                 \
    cublasStatus_t Name##GetAttribute(Name##_t descriptor, Attribute attribute, void *value, size_t size,             \
                                      size_t *written) {                                                              \
        return get_attribute(descriptor, attribute, value, size, written);                                            \
    }                                                                                                                 \
    cublasStatus_t Name##Destroy(Name##_t descriptor) { return free(descriptor), CUBLAS_STATUS_SUCCESS; }

DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

typedef cublasLtMatrixLayout_t layout;

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) { ANSWER(handle, new_handle()); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *wishes) { ANSWER(wishes, new_descriptor()); }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *product, cublasComputeType_t compute_type,
                                        cudaDataType_t factors) {
    int64_t *attributes = new_descriptor();
    attributes[CUBLASLT_MATMUL_DESC_COMPUTE_TYPE] = compute_type;
    attributes[CUBLASLT_MATMUL_DESC_SCALE_TYPE] = factors;
    attributes[CUBLASLT_MATMUL_DESC_EPILOGUE] = CUBLASLT_EPILOGUE_DEFAULT;
    ANSWER(product, (void *)attributes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(layout *created, cudaDataType type, uint64_t rows, uint64_t columns,
                                          int64_t leading) {
    int64_t *attributes = new_descriptor();
    attributes[CUBLASLT_MATRIX_LAYOUT_TYPE] = type;
    attributes[CUBLASLT_MATRIX_LAYOUT_ROWS] = rows;
    attributes[CUBLASLT_MATRIX_LAYOUT_COLS] = columns;
    attributes[CUBLASLT_MATRIX_LAYOUT_LD] = leading;
    attributes[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT] = 1;
    ANSWER(created, (void *)attributes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, layout, layout, layout, layout,
                                              cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t choices[], int *count) {
    choices[0] = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_SUCCESS};
    ANSWER(count, 1);
}

static char *described(const void *address, layout descriptor, cublasOperation_t operation) {
#define OF(name) attributes_of(descriptor)[CUBLASLT_MATRIX_LAYOUT_##name]
    bool is_plain = operation == CUBLAS_OP_N, is_by_rows = OF(ORDER) == CUBLASLT_ORDER_ROW;
    if (!is_by_rows && OF(ORDER) != CUBLASLT_ORDER_COL) gpuimg_cannot_compute("a matrix in tiles");
    struct matrices given = {address,
                             OF(TYPE),
                             is_plain ? OF(ROWS) : OF(COLS),
                             is_plain ? OF(COLS) : OF(ROWS),
                             OF(LD),
                             is_plain == is_by_rows ? CUBLAS_OP_T : CUBLAS_OP_N,
                             OF(BATCH_COUNT),
                             OF(STRIDED_BATCH_OFFSET)};
    return LIST(matrices(given), integer(operation == CUBLAS_OP_C));
#undef OF
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t product, const void *alpha,
                              const void *a, layout a_layout, const void *b, layout b_layout, const void *beta,
                              const void *c, layout c_layout, void *d, layout d_layout,
                              const cublasLtMatmulAlgo_t *, void *, size_t, cudaStream_t) {
#define OF(name) attributes_of(product)[CUBLASLT_MATMUL_DESC_##name]
    const int known = CUBLASLT_EPILOGUE_DEFAULT | CUBLASLT_EPILOGUE_RELU_BIAS;
    bool is_scaled = OF(A_SCALE_POINTER) || OF(B_SCALE_POINTER) || OF(C_SCALE_POINTER) || OF(D_SCALE_POINTER);
    if (OF(EPILOGUE) & ~known || is_scaled || OF(POINTER_MODE) > CUBLASLT_POINTER_MODE_DEVICE)
        return gpuimg_unanswered("cublasLtMatmul with such an epilogue or scaling");
    const int64_t *result = attributes_of(d_layout);
    struct array bias = {OF(EPILOGUE) & CUBLASLT_EPILOGUE_BIAS ? (void *)OF(BIAS_POINTER) : NULL,
                         result[CUBLASLT_MATRIX_LAYOUT_TYPE], 2, {result[CUBLASLT_MATRIX_LAYOUT_ROWS], 1}, {1, 0}};
    return COMPUTE(multiply_and_finish, number(alpha, OF(SCALE_TYPE)), described(a, a_layout, OF(TRANSA)),
                   described(b, b_layout, OF(TRANSB)), number(beta, OF(SCALE_TYPE)), described(c ?: d, c_layout, OF(TRANSC)),
                   array(bias), integer(OF(EPILOGUE) & CUBLASLT_EPILOGUE_RELU), described(d, d_layout, CUBLAS_OP_N));
}
