// cuBLAS, cuDNN, cuFFT and cuSOLVER. These files only describe each call. The package maths/ computes it, with NumPy.

#pragma once

#include <library_types.h>

#include "../simulator.h"

#pragma GCC visibility push(hidden)

enum { MOST_AXES = 8 };

// Numbers in the card's memory. The strides count elements.
struct array {
    const void *address;  // NULL for one that is not given
    cudaDataType type;
    int rank;
    long long sizes[MOST_AXES], strides[MOST_AXES];
};

// Makes the strides those of a packed array whose last axis runs fastest.
struct array packed(struct array array);

// Each gives one argument as JSON, which `compute` or `list` frees.
char *array(struct array array);
char *number(const void *value, cudaDataType type);
char *real(double value);
char *integer(long long value);
char *integers(int count, const int values[]);
char *list(int count, char *items[]);

#define LIST(...) list(sizeof((char *[]){__VA_ARGS__}) / sizeof(char *), (char *[]){__VA_ARGS__})

// Calls a function of maths/. What cannot be computed succeeds, since it must fail nothing.
#define COMPUTE(function, ...) compute(#function, LIST(__VA_ARGS__))
int compute(const char *function, char *arguments);

#pragma GCC visibility pop
