// The environment's real cuDNN keeps the descriptors, and says where an RNN's weights lie. It needs no card for that,
// and it judges what a bridge passes on better than a stand-in could.

#pragma once

#include <cudnn.h>

#include "maths.h"

#pragma GCC visibility push(hidden)

typedef cudnnTensorDescriptor_t tensor;
typedef cudnnFilterDescriptor_t filter;

// TensorFlow takes a size of zero for a buffer that is missing.
enum { SOME_BYTES = 256 };

// Calls a function of the real cuDNN, and gives whether it succeeded. If not, the card has said that it cannot compute.
#define READ(function, ...)                                                          \
    ({                                                                               \
        static __typeof__(function) *_Atomic real_function;                          \
        if (!real_function) real_function = find_in_real_cudnn(#function);           \
        has_succeeded(#function, real_function ? (int)real_function(__VA_ARGS__) : -1); \
    })

void *find_in_real_cudnn(const char *name);
bool has_succeeded(const char *function, int status);
int cudnn_major(void);
cudnnStatus_t not_supported(void);

cudaDataType number_type(cudnnDataType_t type);
struct array read_tensor(tensor descriptor, const void *address);
struct array read_filter(filter descriptor, const void *address);

#define TENSOR(descriptor, address) array(read_tensor(descriptor, address))
#define FILTER(descriptor, address) array(read_filter(descriptor, address))

// A factor such as alpha, which is a float unless the data is of doubles.
char *factor(const void *value, struct array data);
// A result, with the factors of what is computed and of what was there.
char *blended(const void *alpha, const void *beta, struct array result);
char *activation_of(cudnnActivationDescriptor_t descriptor);

#pragma GCC visibility pop
