// cuFFT. Its manual describes the layouts under "Advanced Data Layout".

#include <cufft.h>
#include <pthread.h>
#include <stdlib.h>

#include "maths.h"

struct plan {
    struct array input, output;  // with the batch as their first axis
    bool is_created, has_layout;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct plan *plans;  // a handle is one more than its index
static int plan_count;

// Replaces the plan with another, if one is given, and returns what it is then.
static struct plan plan_of(cufftHandle handle, const struct plan *other) {
    pthread_mutex_lock(&lock);
    bool is_known = handle > 0 && handle <= plan_count;
    if (is_known && other) plans[handle - 1] = *other;
    struct plan plan = is_known ? plans[handle - 1] : (struct plan){0};
    pthread_mutex_unlock(&lock);
    return plan;
}

cufftResult cufftCreate(cufftHandle *handle) {
    pthread_mutex_lock(&lock);
    int index = 0;
    while (index < plan_count && plans[index].is_created) index++;
    if (index == plan_count) plans = realloc(plans, ++plan_count * sizeof *plans);
    plans[index] = (struct plan){.is_created = true};
    pthread_mutex_unlock(&lock);
    ANSWER(handle, index + 1);
}

cufftResult cufftDestroy(cufftHandle handle) { return plan_of(handle, &(struct plan){0}), CUFFT_SUCCESS; }

// Plans

// Of a real signal's spectrum, the last axis holds only half.
static struct array layout(int rank, const long long sizes[], bool is_half, const long long embedding[],
                           long long stride, long long distance, long long batch) {
    struct array result = {.rank = rank + 1, .sizes = {batch}};
    for (int axis = 0; axis < rank; axis++) result.sizes[axis + 1] = sizes[axis];
    if (is_half) result.sizes[rank] = result.sizes[rank] / 2 + 1;
    if (!embedding) return packed(result);
    result.strides[0] = distance;
    for (int axis = rank; axis > 0; axis--) {
        result.strides[axis] = stride;
        stride *= embedding[axis - 1];
    }
    return result;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *sizes, long long *in_embedding,
                                long long in_stride, long long in_distance, long long *out_embedding,
                                long long out_stride, long long out_distance, cufftType type, long long batch,
                                size_t *work_size) {
    if (rank < 1 || rank > 3) return CUFFT_INVALID_SIZE;
    if (!in_embedding || !out_embedding) in_embedding = out_embedding = NULL;
    struct plan plan = {
        layout(rank, sizes, type == CUFFT_C2R || type == CUFFT_Z2D, in_embedding, in_stride, in_distance, batch),
        layout(rank, sizes, type == CUFFT_R2C || type == CUFFT_D2Z, out_embedding, out_stride, out_distance, batch),
        .is_created = true,
        .has_layout = in_embedding,
    };
    if (!plan_of(handle, &plan).is_created) return CUFFT_INVALID_PLAN;
    ANSWER(work_size, 0);
}

static long long *widened(int rank, const int *values, long long wide[3]) {
    for (int axis = 0; values && axis < rank && axis < 3; axis++) wide[axis] = values[axis];
    return values ? wide : NULL;
}

cufftResult cufftMakePlanMany(cufftHandle handle, int rank, int *sizes, int *in_embedding, int in_stride,
                              int in_distance, int *out_embedding, int out_stride, int out_distance, cufftType type,
                              int batch, size_t *work_size) {
#define WIDE(values) widened(rank, values, (long long[3]){0})
    return cufftMakePlanMany64(handle, rank, WIDE(sizes), WIDE(in_embedding), in_stride, in_distance,
                               WIDE(out_embedding), out_stride, out_distance, type, batch, work_size);
}

cufftResult cufftMakePlan1d(cufftHandle handle, int size, cufftType type, int batch, size_t *work_size) {
    return cufftMakePlanMany(handle, 1, &size, NULL, 0, 0, NULL, 0, 0, type, batch, work_size);
}

cufftResult cufftMakePlan2d(cufftHandle handle, int x, int y, cufftType type, size_t *work_size) {
    return cufftMakePlanMany(handle, 2, (int[]){x, y}, NULL, 0, 0, NULL, 0, 0, type, 1, work_size);
}

cufftResult cufftMakePlan3d(cufftHandle handle, int x, int y, int z, cufftType type, size_t *work_size) {
    return cufftMakePlanMany(handle, 3, (int[]){x, y, z}, NULL, 0, 0, NULL, 0, 0, type, 1, work_size);
}

// Transforms

static cufftResult transform(cufftHandle handle, void *input, cudaDataType input_type, void *output,
                             cudaDataType output_type, int direction) {
    struct plan plan = plan_of(handle, NULL);
    if (!plan.input.rank) return CUFFT_INVALID_PLAN;
    if (input == output && input_type != output_type && !plan.has_layout)
        return gpuimg_unanswered("cuFFT for a real transform in place");
    plan.input.address = input;
    plan.input.type = input_type;
    plan.output.address = output;
    plan.output.type = output_type;
    // cuFFT may overwrite the input of a complex-to-real transform. Here it always does, from CUDA 11 on. That of
    // CUDA 10.1 does so for some sizes, which the card does not know.
    bool spoils_input = settings.maths >= 11000;
    return COMPUTE(transform, array(plan.input), array(plan.output), integer(direction == CUFFT_INVERSE),
                   integer(spoils_input));
}

#define TRANSFORMS(both_complex, from_real, to_real, Real, real, Complex, complex)                     \
    cufftResult both_complex(cufftHandle handle, Complex *input, Complex *output, int direction) {     \
        return transform(handle, input, complex, output, complex, direction);                          \
    }                                                                                                  \
    cufftResult from_real(cufftHandle handle, Real *input, Complex *output) {                          \
        return transform(handle, input, real, output, complex, CUFFT_FORWARD);                         \
    }                                                                                                  \
    cufftResult to_real(cufftHandle handle, Complex *input, Real *output) {                            \
        return transform(handle, input, complex, output, real, CUFFT_INVERSE);                         \
    }

TRANSFORMS(cufftExecC2C, cufftExecR2C, cufftExecC2R, cufftReal, CUDA_R_32F, cufftComplex, CUDA_C_32F)
TRANSFORMS(cufftExecZ2Z, cufftExecD2Z, cufftExecZ2D, cufftDoubleReal, CUDA_R_64F, cufftDoubleComplex, CUDA_C_64F)
