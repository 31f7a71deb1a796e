// The four private tables of functions that NVIDIA's runtime asks the driver for as it starts.
//
// TensorFlow up to 2.2 has CUDA 10's runtime linked in, so that one cannot be replaced. NVIDIA does not document the
// tables: their layouts are from memory, and the real runtimes 10.0 and 10.1 start on them. Any other table is refused.
// That includes the one by which later runtimes check that the driver is NVIDIA's, which must never be answered.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "simulator.h"

enum { SLOTS = 32 };  // more than any of the tables has

static CUresult succeed(void) { return CUDA_SUCCESS; }

// Modules and the context

static CUresult add_module(CUmodule *module, const void *wrapper) {
    *module = register_module(wrapper);
    return CUDA_SUCCESS;
}

// Buffers in which the runtime looks for profilers. There are none.

static CUresult give_first_buffer(void **buffer, size_t *words) {
    static size_t zeros[1024];
    *buffer = zeros;
    *words = sizeof zeros / sizeof *zeros;
    return CUDA_SUCCESS;
}

static CUresult give_second_buffer(void **buffer, size_t *words) {
    static size_t zeros[14];
    *buffer = zeros;
    *words = sizeof zeros / sizeof *zeros;
    return CUDA_SUCCESS;
}

// What each copy of the runtime keeps with the context, under a key of its own

struct kept {
    const void *key;
    void *value;
    struct kept *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept *newest;

static CUresult keep_value(CUcontext, const void *key, void *value) {
    struct kept *kept = malloc(sizeof *kept);
    pthread_mutex_lock(&lock);
    *kept = (struct kept){key, value, newest};
    newest = kept;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static CUresult fetch_value(void **value, CUcontext, const void *key) {
    pthread_mutex_lock(&lock);
    struct kept *kept = newest;
    pthread_mutex_unlock(&lock);
    while (kept && kept->key != key) kept = kept->next;
    if (!kept) return CUDA_ERROR_INVALID_VALUE;
    *value = kept->value;
    return CUDA_SUCCESS;
}

// All but the last begin with their size in bytes.
static struct {
    unsigned char id_start[4];
    void *slots[SLOTS];
} tables[] = {
    {{0x6b, 0xd5, 0xfb, 0x6c}, {[0] = (void *)80, [1] = add_module, [2] = cuDevicePrimaryCtxRetain, [6] = add_module}},
    {{0xa0, 0x94, 0x79, 0x8c}, {[0] = (void *)56, [2] = give_first_buffer, [6] = give_second_buffer}},
    {{0x42, 0xd8, 0x5a, 0x81}, {[0] = (void *)24}},
    {{0xc6, 0x93, 0x33, 0x6e}, {[0] = keep_value, [2] = fetch_value}},
};

enum { TABLES = sizeof tables / sizeof *tables };

__attribute__((constructor)) static void fill_other_slots(void) {
    for (int table = 0; table < TABLES; table++)
        for (int slot = 0; slot < SLOTS; slot++)
            if (!tables[table].slots[slot]) tables[table].slots[slot] = succeed;
}

CUresult cuGetExportTable(const void **slots, const CUuuid *id) {
    for (int table = 0; id && table < TABLES; table++) {
        if (memcmp(id, tables[table].id_start, sizeof tables[table].id_start) != 0) continue;
        *slots = tables[table].slots;
        return CUDA_SUCCESS;
    }
    record((struct event){
        .kind = "lacking",
        .module = __builtin_return_address(0),
        .detail = "a CUDA runtime that is linked into it asks the driver for a table that NVIDIA does not document",
    });
    return CUDA_ERROR_NOT_SUPPORTED;
}
