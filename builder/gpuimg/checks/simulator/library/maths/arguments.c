// Writes the arguments of a call as JSON.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "maths.h"

struct number_type {
    const char *name;  // NumPy's
    size_t size;
};

static struct number_type describe(cudaDataType type) {
    switch (type) {
    case CUDA_R_16F: return (struct number_type){"float16", 2};
    case CUDA_R_32F: return (struct number_type){"float32", 4};
    case CUDA_R_64F: return (struct number_type){"float64", 8};
    case CUDA_C_32F: return (struct number_type){"complex64", 8};
    case CUDA_C_64F: return (struct number_type){"complex128", 16};
    case CUDA_R_32I: return (struct number_type){"int32", 4};
    case CUDA_R_16BF: return (struct number_type){"bfloat16", 2};
    default: return (struct number_type){"another type", 0};
    }
}

struct array packed(struct array array) {
    long long stride = 1;
    for (int axis = array.rank - 1; axis >= 0; axis--) {
        array.strides[axis] = stride;
        stride *= array.sizes[axis];
    }
    return array;
}

char *integer(long long value) { return text("%lld", value); }

char *list(int count, char *items[]) {
    char *result;
    size_t size;
    FILE *stream = open_memstream(&result, &size);
    fputc('[', stream);
    for (int i = 0; i < count; i++) {
        fprintf(stream, i ? ",%s" : "%s", items[i]);
        free(items[i]);
    }
    fputc(']', stream);
    fclose(stream);
    return result;
}

char *integers(int count, const int values[]) {
    char *items[count + 1];
    for (int i = 0; i < count; i++) items[i] = integer(values[i]);
    return list(count, items);
}

char *array(struct array array) {
    bool is_empty = false;
    for (int axis = 0; axis < array.rank; axis++) is_empty |= array.sizes[axis] == 0;
    if (!array.address && !is_empty) return text("null");
    char *axes[MOST_AXES];
    for (int axis = 0; axis < array.rank; axis++)
        axes[axis] = text("[%lld,%lld]", array.sizes[axis], array.strides[axis]);
    char *joined = list(array.rank, axes);
    char *result = text("{\"type\":\"%s\",\"address\":%zu,\"axes\":%s}", describe(array.type).name,
                        (uintptr_t)array.address, joined);
    free(joined);
    return result;
}

// As its bytes, since JSON has no NaN, and printf follows the locale.
char *number(const void *value, cudaDataType type) {
    char digits[33] = "";
    for (size_t i = 0; i < describe(type).size; i++) sprintf(digits + 2 * i, "%02x", ((const unsigned char *)value)[i]);
    return text("{\"type\":\"%s\",\"bytes\":\"%s\"}", describe(type).name, digits);
}

char *real(double value) { return number(&value, CUDA_R_64F); }

// The data is the function's name and then its arguments, each with a zero at its end.
static CUresult ask(const void *data) {
    const char *function = data;
    note_work();
    char *answer = gpuimg_ask(function, function + strlen(function) + 1, NULL, 0);
    bool is_refused = answer && *answer;
    free(answer);
    return is_refused ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

int compute(const char *function, char *arguments) {
    // The libraries number their errors differently, but to each the driver's numbers are errors too.
    int status = gpuimg_submit((struct work){ask, text("%s%c%s", function, '\0', arguments)});
    free(arguments);
    return status;
}
